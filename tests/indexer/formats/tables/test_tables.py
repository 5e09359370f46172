"""Parsing of cases and Jira issues from CSV and TSV files."""

import pytest

from tests.support.exports import parse_export_files

CASES_CSV = "Title,Problem,Solution\nGrey,PreviewTimeout,Reopen it.\nJam,FeedError,Clear tray 2.\n"


@pytest.mark.parametrize(
    "text",
    [
        CASES_CSV.replace(",", ";"),
        CASES_CSV.replace(",", "\t"),
        CASES_CSV.replace(",", ", ").replace("\n", "\r"),
        "sep=,\nKnown problems,,\n,,\n" + CASES_CSV.replace("\n", "\n,,\n\n"),
        CASES_CSV.replace("Title,Problem,Solution", " SUBJECT,error_message,Fix:"),
        CASES_CSV.replace("Title,Problem,Solution", "Summary,Description,Resolution"),
        CASES_CSV.replace("Jam", "Title,Problem,Solution\nJam"),
    ],
)
def test_every_csv_dialect_parses_to_the_same_entries(text):
    entries, skipped = parse_export_files({"a.csv": text})
    assert (entries, skipped) == parse_export_files({"a.csv": CASES_CSV})
    problem = entries[1].problems[0]
    assert (problem.symptoms, problem.resolution.steps[0].text) == (("FeedError",), "Clear tray 2.")


@pytest.mark.parametrize("invalid_row", ['Bad,"open quote,Fix it.', "Bad,Error,First this, then that."])
def test_invalid_line_is_reported_and_other_rows_are_kept(invalid_row):
    entries, skipped = parse_export_files({"a.csv": CASES_CSV.replace("Jam", f"{invalid_row}\nJam")})
    assert ([entry.title for entry in entries], [item.location for item in skipped]) == (
        ["Grey", "Jam"],
        ["a.csv:3"],
    )


def test_rows_with_one_title_have_distinct_keys_and_a_missing_solution_is_unresolved():
    entries, _ = parse_export_files({"a.csv": CASES_CSV + "Jam,RollError,n/a\n"})
    assert (len({entry.key for entry in entries}), entries[2].status) == (3, "unresolved")


def test_jira_csv_reads_repeated_columns_and_does_not_use_the_resolution_as_a_step():
    text = (
        "Summary,Issue key,Resolution,Reporter,Reporter Id,Security Level,Description,Comment,Comment\n"
        "Jam,TARN-1,Won't Fix,reporter-a,71:a,,It stops.,3/Mar/25 1:05 PM;71:a;a; b,No date; here; at all\n"
        "Secret,TARN-2,,,,Staff,,,\n"
    )
    (entry,), _ = parse_export_files({"a.csv": text}, "https://jira.example")
    assert (entry.url, entry.state_reason, entry.problems) == (
        "https://jira.example/browse/TARN-1",
        "not_planned",
        (),
    )
    assert [(comment.text, comment.author, comment.role, comment.date) for comment in entry.comments] == [
        ("a; b", "reporter-a", "reporter", "2025-03-03T13:05:00"),
        ("No date; here; at all", None, "user", None),
    ]


@pytest.mark.parametrize(
    "dates",
    [
        ("2025-03-04", ""),
        ("04/Mar/25", ""),
        ("4.3.2025", ""),
        ("45720", ""),
        ("4/3/25", "25/3/25"),
        ("3/4/25", "3/25/25"),
    ],
)
def test_day_and_month_order_is_inferred_from_the_column(dates):
    entries, _ = parse_export_files(
        {"a.csv": "Problem,Fix,Date\n" + "".join(f"E,F,{date}\n" for date in dates)}
    )
    assert entries[0].date == "2025-03-04"


def test_ambiguous_date_is_reported_and_left_unset():
    (entry,), (skipped,) = parse_export_files({"a.csv": "Problem,Fix,Date\nE,F,03/04/2025\n"})
    assert (entry.date, skipped.location) == (None, "a.csv:2")
    assert '"03/04/2025" could be day/month or month/day' in skipped.reason


def test_status_value_is_not_used_as_a_step():
    entries, _ = parse_export_files(
        {"a.csv": "Title,Description,Resolution\nA,FeedError,Fixed.\nB,RollError,Reload\n"}
    )
    assert [entry.status for entry in entries] == ["unresolved", "proposed"]


def test_jira_csv_needs_no_summary_column_and_no_column_order():
    text = "Comment,Comment,Description,Issue key\n05/Mar/25;a;Worked,04/Mar/25;b;Reload,It\xa0stops.,TARN-1"
    (entry,), _ = parse_export_files({"a.csv": text})
    assert (entry.title, [comment.text for comment in entry.comments]) == ("It stops.", ["Reload", "Worked"])
