"""Implement `casebook usage`, which reports question counts, ratings and unanswered errors."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click

from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_json, print_text
from service.curation.usage import DailyCounts, EntryUsage, ErrorGroup
from service.models.principal import LOCAL_PRINCIPAL
from service.rendering.control_characters import strip_control_characters

DATE_PARAMETER_TYPE = click.DateTime(["%Y-%m-%d", "%Y/%m/%d"])


@click.command("usage")
@click.option(
    "--from", "start", type=DATE_PARAMETER_TYPE, help="The first day (UTC). By default, 30 days are shown."
)
@click.option("--to", "end", type=DATE_PARAMETER_TYPE, help="The last day. By default today.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the questions a day as CSV.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--draft", "draft_answer_id", metavar="ANSWER", help="Print a case file for the error of this answer."
)
@click.pass_obj
def show_usage(
    data_directory: Path,
    start: datetime | None,
    end: datetime | None,
    as_csv: bool,
    as_json: bool,
    draft_answer_id: str | None,
) -> None:
    """Show what people asked, what helped and what is missing."""
    output_options = [option for option in (as_csv, as_json, draft_answer_id) if option]
    if len(output_options) > 1:
        raise click.UsageError("Give only one of --csv, --json and --draft.")
    reporter = Application(AnswerPipeline(open_knowledge_base(data_directory))).usage
    start_date = start.date() if start else None
    end_date = end.date() if end else None
    if draft_answer_id:
        click.echo(strip_control_characters(reporter.draft_case(draft_answer_id, LOCAL_PRINCIPAL)), nl=False)
        return
    if as_csv:
        click.echo(
            strip_control_characters(reporter.export_csv(LOCAL_PRINCIPAL, start_date, end_date)), nl=False
        )
        return
    daily_counts = reporter.get_daily_counts(LOCAL_PRINCIPAL, start_date, end_date)
    spiking_errors = reporter.list_spiking_errors(LOCAL_PRINCIPAL)
    unanswered_errors = reporter.list_unanswered_errors(LOCAL_PRINCIPAL, start_date, end_date)
    most_hit_entries = reporter.list_most_hit_entries(LOCAL_PRINCIPAL, start_date, end_date)
    downvoted_entries = reporter.list_downvoted_entries(LOCAL_PRINCIPAL, start_date, end_date)
    if as_json:
        print_json(
            {
                "days": daily_counts,
                "spiking": spiking_errors,
                "most_hit": most_hit_entries,
                "voted_down": downvoted_entries,
                "unanswered": unanswered_errors,
            }
        )
        return
    _print_daily_counts(daily_counts)
    _print_error_groups("Spiking in the last 24 hours", spiking_errors)
    _print_entry_usage("Most hit", most_hit_entries)
    _print_entry_usage("Voted down", downvoted_entries)
    _print_error_groups("Unanswered", unanswered_errors)


def _print_daily_counts(daily_counts: Sequence[DailyCounts]) -> None:
    """Print the total of `daily_counts`, then one line for each day that has questions."""
    question_count = sum(counts.questions for counts in daily_counts)
    print_text(f"Questions from {daily_counts[0].day} to {daily_counts[-1].day}: {question_count}", bold=True)
    for counts in daily_counts:
        if counts.questions:
            print_text(
                f"{counts.day} {counts.questions:>5}: {counts.fix_offered} fix offered, "
                f"{counts.confirmed_helpful} confirmed helpful, {counts.known_unfixed} known but unfixed, "
                f"{counts.unknown} unknown",
                indent=2,
            )


def _print_entry_usage(heading: str, entries: Sequence[EntryUsage]) -> None:
    if entries:
        print_text(f"\n{heading}", bold=True)
    for entry in entries:
        print_text(entry.title, indent=2)
        print_text(
            f"{entry.hits} hits, {entry.helped} fixed it, {entry.not_my_problem} not my problem: {entry.url}",
            indent=4,
        )


def _print_error_groups(heading: str, groups: Sequence[ErrorGroup]) -> None:
    if groups:
        print_text(f"\n{heading}", bold=True)
    for group in groups:
        print_text(f"{group.count:>5} × {group.error}")
        print_text(f"casebook usage --draft {group.answer_id}", indent=8, dim=True)


command = show_usage
