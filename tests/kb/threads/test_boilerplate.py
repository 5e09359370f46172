from kb.entries import Comment, Entry
from kb.threads import learn_boilerplate, parse_thread, strip_boilerplate

CANNED_REPLY = "Thanks for writing in, a member of our team will be with you shortly."


def build_threads(report="", reply="", author_count=8):
    """Return eight threads with the same `report` and `reply`, from `author_count` distinct reporters."""
    comments = (Comment(reply),)
    return [
        Entry(
            f"k{index}",
            "thread",
            "Title",
            f"u{index}",
            report,
            f"reporter-{index % author_count}",
            comments=comments,
        )
        for index in range(8)
    ]


def test_template_lines_and_canned_replies_are_learned():
    boilerplate = learn_boilerplate(
        build_threads("### What happened\n- [x] I searched the tracker\n", CANNED_REPLY)
    )
    text = f"### What happened\nIt hangs.\n- [x] I searched the tracker\n{CANNED_REPLY}"
    assert strip_boilerplate(text, boilerplate) == "It hangs."


def test_line_repeated_by_a_single_author_is_not_boilerplate():
    assert learn_boilerplate(build_threads("### My setup", author_count=1)) == frozenset()


def test_frequent_error_or_fix_is_not_boilerplate():
    report = "Could not find a matching version for this platform.\n**Error: no space left on device**"
    assert (
        learn_boilerplate(build_threads(report, "Please clear the cache and run the installer again."))
        == frozenset()
    )


def test_html_comments_and_quoted_replies_are_stripped_outside_code_blocks():
    text = "<!-- Describe\nthe bug -->\n> Did you restart?\n\nYes.\n```\n> prompt <!-- x -->\n```"
    assert strip_boilerplate(text, frozenset()) == "Yes.\n```\n> prompt <!-- x -->\n```"


def test_program_output_in_a_block_quote_is_preserved():
    assert "OSError: disk quota exceeded" in strip_boilerplate(
        "I get:\n> OSError: disk quota exceeded\n", frozenset()
    )


def test_boilerplate_is_not_extracted_as_a_step():
    entry = build_threads(reply="Use the search before filing.")[0]
    assert parse_thread(entry).problems[0].resolution.steps
    assert not parse_thread(entry, frozenset({"use the search before filing."})).problems[0].resolution.steps
