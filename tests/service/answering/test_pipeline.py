"""Verdicts, duplicates, versions, tied matches and scopes, on small synthetic knowledge bases."""

import json

import pytest

from indexer.models.scope import Scope
from indexer.models.source_events import Source
from kb.paste import parse_paste
from service.answering.pipeline import AnswerPipeline

ERROR = "FeederError: envelope feeder reported a skewed sheet during duplex alignment"
ISSUES_URL = "https://git.example/tarnwick/tarnwick/issues/"
FIX_COMMENTS = (
    ("maintainer-a", "Run `tarnwick feeder recalibrate`."),
    ("reporter-a", "That fixed it, thanks."),
)
REPORT = f"Printing stops.\n\n```\n{ERROR}\n```"


def build_case(title, fix, symptom=ERROR, **front_matter):
    fields = "".join(
        f"{name}: {json.dumps(value)}\n" for name, value in {"title": title, **front_matter}.items()
    )
    return f"---\n{fields}---\n## Symptom\n\n```\n{symptom}\n```\n\n## Fix\n\n{fix}\n"


def build_issue_line(number, title, body, *comments):
    """Return a closed GitHub issue as a JSON line. Each of `comments` is an (author, text) pair."""
    replies = [
        {
            "author": {"login": author},
            "body": text,
            "url": f"{ISSUES_URL}{number}#issuecomment-{comment_index}",
        }
        for comment_index, (author, text) in enumerate(comments)
    ]
    row = {"number": number, "title": title, "body": body, "url": f"{ISSUES_URL}{number}", "state": "CLOSED"}
    return json.dumps(row | {"author": {"login": "reporter-a"}, "comments": replies}) + "\n"


@pytest.fixture
def index_sources(knowledge_base, tmp_path):
    """A function that indexes each keyword's {file name: text} as a source, and returns a query function."""

    def add_sources(**sources):
        for name, files in sources.items():
            (tmp_path / name).mkdir()
            for file_name, text in files.items():
                (tmp_path / name / file_name).write_text(text, encoding="utf-8")
            knowledge_base.add_sources([Source(name, str(tmp_path / name))])
        return lambda text, **options: AnswerPipeline(knowledge_base).answer_query(
            parse_paste(text), **options
        )

    return add_sources


def join_step_texts(answer):
    return " ".join(step.text for step in answer.matches[0].resolution.steps)


def test_single_entry_does_not_match_an_unrelated_error(index_sources):
    answer_query = index_sources(
        tracker={"i.jsonl": build_issue_line(1, "Envelopes jam", REPORT, *FIX_COMMENTS)}
    )
    assert answer_query(ERROR).verdict == "known"
    assert answer_query("OrchardError: quince harvest overflowed its basket").verdict == "unknown"


@pytest.mark.parametrize(
    "query",
    [
        "SpoolError: cannot load driver libtray.so for the envelope feeder, status=7",
        "SpoolError: cannot load driver libink.so for the envelope feeder, status=5",
    ],
)
def test_different_status_code_or_identifier_is_only_related(index_sources, query):
    symptom = "SpoolError: cannot load driver libtray.so for the envelope feeder, status=5"
    answer_query = index_sources(cases={"a.md": build_case("Tray driver is missing", "Install it.", symptom)})
    assert (answer_query(symptom).verdict, answer_query(query).verdict) == ("known", "related")


def test_duplicate_returns_the_fix_of_its_original(index_sources):
    export = build_issue_line(1, "Sheets go in crooked", "Every second one.", *FIX_COMMENTS)
    export += build_issue_line(2, "Envelopes jam", REPORT, ("maintainer-a", "Duplicate of #1"))
    answer = index_sources(tracker={"i.jsonl": export})(ERROR)
    assert [(match.url, match.duplicates) for match in answer.matches] == [
        (f"{ISSUES_URL}1", (f"{ISSUES_URL}2",))
    ]
    assert "recalibrate" in join_step_texts(answer)


def test_thread_is_collapsed_into_its_case_only_within_the_scope(index_sources):
    answer_query = index_sources(
        tracker={"i.jsonl": build_issue_line(1, "Envelopes jam", REPORT, *FIX_COMMENTS)},
        cases={"a.md": build_case("Skewed sheet", "Clean the rollers.", url=f"{ISSUES_URL}1")},
    )
    assert [match.kind for match in answer_query(ERROR).matches] == ["case"]
    assert [match.kind for match in answer_query(ERROR, scope=Scope(frozenset({"tracker"}))).matches] == [
        "thread"
    ]
    assert answer_query(ERROR, scope=Scope(frozenset())).matches == ()


def test_scope_is_applied_during_retrieval_from_a_large_source(index_sources):
    private_issues = "".join(build_issue_line(number, f"Jam {number}", REPORT) for number in range(2, 200))
    public_issues = "".join(
        build_issue_line(number, f"Feeder wish {number}", "A skewed sheet.") for number in range(200, 300)
    )
    answer_query = index_sources(private={"i.jsonl": private_issues}, public={"i.jsonl": public_issues})
    matches = answer_query(ERROR, limit=10, scope=Scope(frozenset({"public"}))).matches
    assert [match.source for match in matches] == ["public"] * 10


def test_link_to_a_comment_in_another_thread_is_followed(index_sources):
    link_comment = ("maintainer-a", f"Use the workaround in {ISSUES_URL}1#issuecomment-0")
    export = build_issue_line(
        1, "Sheets go in crooked", "Every second one.", *FIX_COMMENTS
    ) + build_issue_line(2, "Jam", REPORT, link_comment)
    assert "recalibrate" in join_step_texts(index_sources(tracker={"i.jsonl": export})(ERROR))


def test_tied_matches_produce_a_question_about_the_distinguishing_fact(index_sources):
    answer_query = index_sources(
        cases={
            "a.md": build_case(
                "Skew on the desk model", "Clean the rollers.", seen_on={"printer": "lp2.desk"}
            ),
            "b.md": build_case(
                "Skew on the floor model", "Tighten its belt.", seen_on={"printer": "lp9.floor"}
            ),
        }
    )
    answer = answer_query(ERROR)
    assert (answer.verdict, answer.question.split("?")[0]) == ("related", "Which printer are you on")
    answer = answer_query(f"starting on lp9.floor\n{ERROR}")
    assert (answer.verdict, join_step_texts(answer)) == ("known", "Tighten its belt.")


@pytest.mark.parametrize(
    ("version", "verdict", "note"),
    [
        ("2.3.0", "known", "Upgrade first"),
        ("2.4.1", "related", "regression"),
        ("3.0.0", "related", "regression"),
    ],
)
def test_fix_version_is_compared_with_the_version_in_the_paste(index_sources, version, verdict, note):
    answer_query = index_sources(
        cases={"a.md": build_case("Skewed sheet", "Upgrade to 2.4.1.", fixed_in={"tarnwick": "2.4.1"})}
    )
    answer = answer_query(f"tarnwick {version}\n{ERROR}")
    assert answer.verdict == verdict
    assert note in answer.matches[0].notes[0]


def test_changelog_maps_a_pull_request_to_a_version(index_sources):
    files = {
        "i.jsonl": build_issue_line(1, "Envelopes jam", REPORT, ("maintainer-a", "Fixed in #12.")),
        "CHANGELOG.md": "# Changelog\n\n## 2.5.0\n\n- Theme (#30)\n\n## 2.4.1\n\n- Straighter path (#12)\n",
    }
    assert list(index_sources(project=files)(ERROR).matches[0].fixed_in.values()) == ["2.4.1"]


def test_changelog_is_used_only_from_the_source_named_after_the_repository(index_sources):
    answer_query = index_sources(
        issues={"i.jsonl": build_issue_line(1, "Envelopes jam", REPORT, ("maintainer-a", "Fixed in #12."))},
        tarnwick={"CHANGELOG.md": "# Changelog\n\n## 2.4.1\n\n- Straighter path (#12)\n"},
        inkd={"CHANGELOG.md": "# Changelog\n\n## 1.0.0\n\n- Darker black (#12)\n"},
    )
    assert list(answer_query(ERROR).matches[0].fixed_in.values()) == ["2.4.1"]


def test_superseded_case_is_replaced_by_its_successor(index_sources):
    cases = {
        "old.md": build_case("Skewed sheet", "Use the old tool.", superseded_by="https://wiki.example/new"),
        "new.md": build_case(
            "Feeder tool", "Use the new tool.", "tool: not there", url="https://wiki.example/new"
        ),
    }
    assert join_step_texts(index_sources(cases=cases)(ERROR)) == "Use the new tool."


def test_old_fix_has_an_age_warning(index_sources):
    answer = index_sources(
        cases={"a.md": build_case("Skewed sheet", "Clean the rollers.", date="2019-05-04")}
    )(ERROR)
    assert "years old (2019-05)" in answer.matches[0].notes[0]


def build_go_panic(*frames):
    stack = "".join(f"{frame}(0x0)\n\t/src/tarnwick/tray.go:88 +0x2c\n" for frame in frames)
    message = "panic: runtime error: invalid memory address or nil pointer dereference"
    return f"{message}\n\ngoroutine 7 [running]:\n{stack}"


@pytest.mark.parametrize("kind", ["case", "thread"])
@pytest.mark.parametrize(
    ("indexed_error", "query"),
    [
        (
            "spoold: [emerg] bind() to the tray socket failed (13: Permission denied)",
            "spoold: [emerg] bind() to the tray socket failed (98: Address already in use)",
        ),
        (
            "error: quota hook declined the toner branch\nerror: failed to push some refs to 'printers'",
            "error: envelope.bin exceeds the size limit\nerror: failed to push some refs to 'printers'",
        ),
        (
            build_go_panic("tray.(*Feeder).Align", "tray.feedLoop"),
            build_go_panic("ink.(*Pump).Prime", "ink.warmUp"),
        ),
        (
            "ImportError: cannot import name 'rasterise' from the tarnwick.duplex package",
            "ImportError: cannot import name 'collate' from the tarnwick.duplex package",
        ),
        (
            "SpoolError: the tray map has no envelope column: *",
            "SpoolError: the tray map has no envelope column: depth",
        ),
    ],
    ids=["another reason", "only the wrapper", "another stack", "another name", "a bare value"],
)
def test_similar_but_different_error_is_not_known(index_sources, kind, indexed_error, query):
    files = {
        "case": {"a.md": build_case("Printing stops", "Restart it.", indexed_error)},
        "thread": {
            "i.jsonl": build_issue_line(1, "Printing stops", f"```\n{indexed_error}\n```", *FIX_COMMENTS)
        },
    }
    answer_query = index_sources(source=files[kind])
    assert answer_query(indexed_error).verdict == "known"
    assert answer_query(query).verdict != "known"


def test_any_error_in_a_report_retrieves_its_thread(index_sources):
    second_error = "TrayError: the lower cassette reports a missing paper gauge"
    answer_query = index_sources(
        tracker={
            "i.jsonl": build_issue_line(
                1, "Printing stops", f"```\n{ERROR}\n{second_error}\n```", *FIX_COMMENTS
            )
        }
    )
    assert (answer_query(ERROR).verdict, answer_query(second_error).verdict) == ("known", "known")


def test_manual_that_repeats_an_error_does_not_outrank_its_case(index_sources):
    sections = "".join(
        f"## Feeder model {number}\n\nIt may say:\n\n```\n{ERROR}\n```\n\n" for number in range(150)
    )
    answer_query = index_sources(
        manual={"m.md": f"# Manual\n\n{sections}"}, cases={"a.md": build_case("Jam", "Clean the rollers.")}
    )
    assert (answer_query(ERROR).verdict, join_step_texts(answer_query(ERROR))) == (
        "known",
        "Clean the rollers.",
    )


def test_successor_can_be_referenced_by_file_name(index_sources):
    cases = {
        "old.md": build_case("Skewed sheet", "Use the old tool.", superseded_by="new.md"),
        "new.md": build_case("Feeder tool", "Use the new tool.", "tool: not there"),
    }
    assert join_step_texts(index_sources(cases=cases)(ERROR)) == "Use the new tool."


@pytest.mark.parametrize("other_case_count", [0, 40])
def test_thread_is_not_collapsed_into_a_case_about_a_different_error(index_sources, other_case_count):
    cases = {
        f"{number}.md": build_case(f"Feeder {number}", "Wait.", f"feeder sheet {number} is late")
        for number in range(other_case_count)
    }
    cases["a.md"] = build_case(
        "Blurry fonts", "Hint them.", "FontWarning: no hinting table", url=f"{ISSUES_URL}1"
    )
    answer_query = index_sources(
        tracker={"i.jsonl": build_issue_line(1, "Envelopes jam", REPORT, *FIX_COMMENTS)}, cases=cases
    )
    assert {join_step_texts(answer_query(ERROR, limit=limit)) for limit in (1, 10, 50)} == {
        FIX_COMMENTS[0][1]
    }


def test_fixes_that_differ_only_in_inline_code_are_tied_matches(index_sources):
    fixes = {
        name: f"Set `{name}` in feeder.yaml and restart the feeder." for name in ("tray_size", "no_duplex")
    }
    answer = index_sources(cases={f"{name}.md": build_case(name, fix) for name, fix in fixes.items()})(ERROR)
    assert (answer.verdict, answer.question is not None) == ("related", True)
    assert all(match.confidence < 0.6 for match in answer.matches)
