"""Print evaluation scores as terminal tables."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eval.scoring.scores import Estimate, Scores
from service.rendering.control_characters import strip_control_characters

MAX_TABLE_WIDTH_CHARS = 200


def print_scores(scores: Scores, title: str = "") -> None:
    """Print a table of `scores` for each query kind, with a column for each system and `title` as prefix.

    The first system determines the query kinds, the metrics and the sample sizes.
    """
    first_system_scores = next(iter(scores.values()))
    for kind, estimates in first_system_scores.items():
        table_title = Text(strip_control_characters(f"{title} {kind}".strip()))
        table = Table(box=box.SIMPLE_HEAD, title=table_title, title_justify="left")
        for heading in ("", "n", *scores):
            table.add_column(Text(strip_control_characters(heading)), no_wrap=True)
        for metric_name, estimate in estimates.items():
            cells = [
                format_estimate(system_scores.get(kind, {}).get(metric_name))
                for system_scores in scores.values()
            ]
            table.add_row(metric_name, str(estimate.n), *cells)
        Console(width=MAX_TABLE_WIDTH_CHARS).print(table)


def format_estimate(estimate: Estimate | None) -> str:
    """Return the value and interval of `estimate` without leading zeros, or an empty string for None."""
    if estimate is None:
        return ""
    return f"{estimate.value:.3f} ({estimate.low:.2f}–{estimate.high:.2f})".replace("0.", ".")
