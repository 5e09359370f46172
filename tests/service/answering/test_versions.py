"""Fixes from a changelog for an issue that was closed without comments."""

import json

import pytest

ERROR = "FeederError: envelope feeder reported a skewed sheet during duplex alignment"
ISSUE = {
    "number": 7,
    "title": "Envelopes jam",
    "body": f"Printing stops.\n\n```\n{ERROR}\n```",
    "url": "https://git.example/tarnwick/tarnwick/issues/7",
    "state": "CLOSED",
    "comments": [],
}
CHANGELOG_ITEM = "Straighten the envelope path (#7)"


@pytest.fixture
def find_top_match(run_cli, tmp_path):
    """A function that indexes ISSUE with `fields` and a changelog with `notes`, and queries ERROR."""

    def index_and_query(notes, **fields):
        project_directory = tmp_path / "project"
        project_directory.mkdir()
        (project_directory / "issues.json").write_text(json.dumps([ISSUE | fields]))
        (project_directory / "CHANGELOG.md").write_text(
            f"# Changelog\n\n## 2.4.1\n\n- A new theme (#70)\n{notes}\n"
        )
        run_cli("add", project_directory)
        return json.loads(run_cli("ask", "--json", ERROR).stdout)["matches"][0]

    return index_and_query


def test_changelog_item_that_references_the_issue_is_quoted_as_the_fix(find_top_match):
    match = find_top_match(f"- {CHANGELOG_ITEM}")
    (step,) = match["resolution"]["steps"]
    assert (match["resolution"]["status"], match["notes"]) == ("fixed", ["Fixed in 2.4.1."])
    assert step["text"] == CHANGELOG_ITEM and "CHANGELOG.md" in step["citation"]["url"]


@pytest.mark.parametrize(
    ("notes", "fields"),
    [
        (f"- {CHANGELOG_ITEM}", {"state": "OPEN"}),
        (f"- {CHANGELOG_ITEM}", {"stateReason": "NOT_PLANNED"}),
        ("- Revert the fix for #7", {}),
        ("\n### Known issues\n\n- Envelopes may jam in the feeder (#7)", {}),
    ],
)
def test_changelog_reference_without_a_completed_fix_is_ignored(find_top_match, notes, fields):
    match = find_top_match(notes, **fields)
    assert (match["url"], match["resolution"]["status"], match["notes"]) == (ISSUE["url"], "unresolved", [])
