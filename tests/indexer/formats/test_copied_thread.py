"""Parsing of threads that were copied from a web page as plain text."""

import pytest

from indexer.formats.copied_thread import parse_copied_thread
from kb.threads import parse_thread

TITLE = "Export stops at the last page"
REPORT = "The export dies with:\nOSError: spool directory is full"
ADVICE = "Set SPOOL_DIR to a larger disk."
CONFIRMATION = "That worked, thanks!"
LAYOUTS = {
    "old github": f"""Skip to content
acme / tool Public
{TITLE} #41
Closed
reporter-a opened this issue on Jan 5, 2024 · 2 comments
Comments
@reporter-a
reporter-a commented on Jan 5, 2024 • edited
{REPORT}
@maintainer-a
Member
maintainer-a commented on Jan 6, 2024
{ADVICE}
👍 2
@reporter-a
Author
reporter-a commented on Jan 7, 2024
{CONFIRMATION}
@reporter-a reporter-a closed this as completed on Jan 7, 2024
Sign up for free to join this conversation on GitHub.
Assignees""",
    "new github": f"""acme
/
tool
Public
{TITLE}
#41
Closed
Description
@reporter-a
reporter-a
opened on Jan 5, 2024
{REPORT}
Activity
maintainer-a commented on Jan 6, 2024
@maintainer-a
maintainer-a
on Jan 6, 2024
Member
{ADVICE}
reporter-a commented on Jan 7, 2024
@reporter-a
reporter-a
on Jan 7, 2024
Author
{CONFIRMATION}
reporter-a
closed this as completedon Jan 7, 2024
Sign up for free
 to join this conversation on GitHub.""",
    "mirror": f"""search

acme / tool

12 stars 3 forks source link

{TITLE} #41

Closed reporter-a closed 2 years ago

reporter-a commented 2 years ago

{REPORT}
maintainer-a commented 2 years ago

{ADVICE}

reporter-a commented 2 years ago

{CONFIRMATION}""",
    "forum": f"""{TITLE}
reporter-a January 5, 2024, 3:12pm 1
{REPORT}
maintainer-a January 6, 2024, 9:00am 2
{ADVICE}
1 Like
reporter-a January 7, 2024, 9:30am 3
{CONFIRMATION}
Powered by Discourse""",
    "bulletin board": f"""{TITLE}
by reporter-a » Fri Jan 05, 2024 3:12 pm
{REPORT}
Top
Re: {TITLE}
by maintainer-a » Sat Jan 06, 2024 9:00 am
{ADVICE}
Top
Re: {TITLE}
by reporter-a » Sun Jan 07, 2024 9:30 am
{CONFIRMATION}""",
    "questions and answers": f"""{TITLE}
Asked 2 years ago
Modified 1 year ago
Viewed 3k times
4
{REPORT}
Share
Follow
asked Jan 5, 2024 at 15:12
reporter-a
111 bronze badge
Add a comment
1 Answer
Sorted by:
7
{ADVICE}
Share
Improve this answer
answered Jan 6, 2024 at 9:00
maintainer-a
{CONFIRMATION} –
reporter-a
Commented Jan 7, 2024 at 9:30
Your Answer""",
}


def parse_page(text):
    return parse_copied_thread(text, "copy.txt", "file:///copy.txt")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_layout_parses_to_the_same_thread(layout, newline):
    entry = parse_page(LAYOUTS[layout].replace("\n", newline))
    assert (entry.title, entry.text, entry.author) == (TITLE, REPORT, "reporter-a")
    assert [(comment.author, comment.text) for comment in entry.comments] == [
        ("maintainer-a", ADVICE),
        ("reporter-a", CONFIRMATION),
    ]
    assert parse_thread(entry).problems[0].resolution.status == "confirmed"


@pytest.mark.parametrize("layout", ["old github", "new github"])
def test_github_page_provides_url_state_roles_and_dates(layout):
    entry = parse_page(LAYOUTS[layout])
    assert (entry.url, entry.state) == ("https://github.com/acme/tool/issues/41", "closed")
    assert [(comment.role, comment.date) for comment in entry.comments] == [
        ("maintainer", "2024-01-06"),
        ("reporter", "2024-01-07"),
    ]


def test_relative_date_is_none_and_url_defaults_to_the_file_url():
    assert parse_page(LAYOUTS["mirror"]).comments[0].date is None
    assert parse_page(LAYOUTS["forum"]).url == "file:///copy.txt"


def test_report_after_the_comments_is_found_and_concatenated_lines_are_split():
    entry = parse_page(f"""Closed reporter-a closed 3 months ago
maintainer-a
commented
4 months ago You need to pass the folder:
tool export --to /data/outThen check the result
reporter-a
commented
3 months ago {CONFIRMATION}
System Info
Linux
Expected behavior
OSError: spool directory is full""")
    assert (entry.title, entry.author) == ("OSError: spool directory is full", "reporter-a")
    assert entry.text.startswith("System Info")
    assert "--to /data/out\nThen" in entry.comments[0].text
    assert entry.comments[1].text == CONFIRMATION


def test_unfenced_command_includes_its_continuation_lines():
    command = "docker run -p 80:80 \\\nimages.example/tarnwick:latest \\\n--spool /data/spool"
    page = (
        "Spool is locked #7\nreporter-a commented 2 days ago\nIt stops.\n"
        f"maintainer-a commented 2 days ago\nYou need to pass the spool folder instead:\n{command}"
    )
    assert parse_thread(parse_page(page)).problems[0].resolution.steps[0].text.endswith(command)


def test_comments_without_author_lines_are_split_at_mentions():
    entry = parse_page(
        f"{TITLE}\nreporter-a opened this issue · 2 comments\n{REPORT}\n"
        f"@reporter-a\nWhich disk?\n@reporter-a\n{ADVICE}"
    )
    assert entry.text == REPORT
    assert [comment.text for comment in entry.comments] == [
        "@reporter-a\nWhich disk?",
        f"@reporter-a\n{ADVICE}",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Installing\n\nRun the installer.\nWhat if it fails?\nSee issue #4.",
        "2024-01-05 10:00:01 INFO started\nworker on 2024-01-05\nbackup on 2024-01-06\n",
        "Changes\n\nReleased on Jan 5, 2024\nFaster.\nUpdated on Jan 9, 2024\nThanks to all testers.",
    ],
)
def test_manuals_logs_and_changelogs_are_not_threads(text):
    assert parse_page(text) is None
