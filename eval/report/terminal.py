"""Print an evaluation, and its comparison with a previous run, in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eval.comparison import Change, Comparison
from eval.report.evaluation import Evaluation
from eval.scoring.tables import MAX_TABLE_WIDTH_CHARS, print_scores
from service.cli.terminal.output import print_text
from service.rendering.control_characters import strip_control_characters

CHANGE_HEADINGS = ("n", "old", "new", "change (95% interval)", "")


def print_evaluation(evaluation: Evaluation) -> None:
    """Print the scores, the comparison and the notes of `evaluation`."""
    print_scores(evaluation.scores)
    if evaluation.comparison:
        print_comparison(evaluation.comparison, "Against the old run")
    for note in evaluation.notes:
        print_text(note)


def print_comparison(comparison: Comparison, title: str) -> None:
    """Print a table named `title` with a row for each query kind and metric in `comparison`."""
    table = Table("", "", *CHANGE_HEADINGS, box=box.SIMPLE_HEAD, title=title, title_justify="left")
    for kind, changes in comparison.items():
        for metric_name, change in changes.items():
            table.add_row(Text(strip_control_characters(kind)), metric_name, *format_change_cells(change))
    Console(width=MAX_TABLE_WIDTH_CHARS).print(table)


def format_change_cells(change: Change) -> tuple[str, ...]:
    """Return the table cells for `change`, one for each of CHANGE_HEADINGS."""
    if change.better:
        direction = "better"
    elif change.worse:
        direction = "worse"
    else:
        direction = ""
    return (
        str(change.n),
        f"{change.old:.3f}",
        f"{change.new:.3f}",
        f"{change.new - change.old:+.3f} ({change.low:+.3f} to {change.high:+.3f})",
        direction,
    )
