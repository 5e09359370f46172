"""Benchmarks of incremental syncs, and of the delay until a new source is searchable."""

import shutil
from pathlib import Path
from statistics import median
from subprocess import Popen
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from eval.benchmarks.speed.installation import HttpClient, Installation
from eval.benchmarks.speed.issues import EXPORT_FILE_NAME, Issue, read_issues, write_export
from eval.benchmarks.speed.timing import format_table

ROUND_COUNT = 3
POLL_INTERVAL_SECONDS = 0.25
MAX_QUERY_BODY_CHARS = 500


def benchmark_syncs(tracker_directory: Path, round_count: int = ROUND_COUNT) -> str:
    """Return a table that compares syncs with the initial indexing of the export in `tracker_directory`."""
    with TemporaryDirectory() as temp_directory:
        installation = Installation(Path(temp_directory) / "data")
        export_path = Path(shutil.copy(tracker_directory / EXPORT_FILE_NAME, temp_directory))
        add_seconds = installation.run_command("add", export_path).seconds
        no_op_seconds = installation.measure_median_seconds(round_count, "sync")
        edit_seconds = median(time_sync_after_edit(installation, export_path) for _ in range(round_count))
    return format_table(
        (f"`{tracker_directory.name}`", "Seconds", "Share", "Target"),
        (
            ("First indexing", add_seconds, "", ""),
            ("Sync, nothing changed", no_op_seconds, f"{no_op_seconds / add_seconds:.1%}", "3%"),
            ("Sync, one thread changed", edit_seconds, f"{edit_seconds / add_seconds:.1%}", "5%"),
        ),
    )


def time_sync_after_edit(installation: Installation, export_path: Path) -> float:
    """Edit one issue in `export_path`, and return the seconds that the next sync takes.

    The edit changes the title, so the sync must also compute a new vector.
    """
    issues = list(read_issues(export_path.parent))
    edited_issue = issues[len(issues) // 2]
    edited_issue["title"] = f"Again: {edited_issue['title']}"
    write_export(export_path, issues)
    return installation.run_command("sync").seconds


def benchmark_first_add(tracker_directory: Path) -> str:
    """Return a table of how soon a running server finds the issues that `casebook add` is indexing.

    The server is polled for the first and the last issue of the export in `tracker_directory`.
    """
    first_issue, *_, last_issue = read_issues(tracker_directory)
    issues_by_label = {"Its first thread is found": first_issue, "Its last thread is found": last_issue}
    elapsed_seconds: dict[str, float | str] = {}
    with TemporaryDirectory() as temp_directory:
        installation = Installation(Path(temp_directory))
        with installation.start_server() as server, server.open_client() as client:
            start_time = perf_counter()
            with installation.start_command("add", tracker_directory / EXPORT_FILE_NAME) as add_process:
                for label, issue in issues_by_label.items():
                    if _wait_until_searchable(client, issue, add_process):
                        elapsed_seconds[label] = perf_counter() - start_time
                    else:
                        elapsed_seconds[label] = "not before the end"
                add_process.wait()
                elapsed_seconds["Every vector is stored"] = perf_counter() - start_time
    headings = (f"Adding `{tracker_directory.name}` to a running server", "After seconds")
    return format_table(headings, elapsed_seconds.items())


def _wait_until_searchable(client: HttpClient, issue: Issue, add_process: Popen[bytes]) -> bool:
    """Poll until `issue` is searchable and return True, or return False if `add_process` exits first."""
    while not _is_searchable(client, issue):
        if add_process.poll() is not None:
            return False
        sleep(POLL_INTERVAL_SECONDS)
    return True


def _is_searchable(client: HttpClient, issue: Issue) -> bool:
    """Return whether a query made of the text of `issue` retrieves it, as a match or as a duplicate."""
    answer = client.ask_question(f"{issue['title']}\n{issue['body'][:MAX_QUERY_BODY_CHARS]}")
    return any(issue["url"] in (match["url"], *match["duplicates"]) for match in answer["matches"])
