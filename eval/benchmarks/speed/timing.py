"""Latency measurement, and formatting of the results as Markdown tables."""

from collections.abc import Callable, Iterable, Sequence
from math import floor, log10
from time import perf_counter


def measure_latencies_ms[T](operation: Callable[[T], object], arguments: Iterable[T]) -> list[float]:
    """Call `operation` once with each of `arguments`, and return the duration of each call in ms."""
    latencies_ms = []
    for argument in arguments:
        start_time = perf_counter()
        operation(argument)
        latencies_ms.append((perf_counter() - start_time) * 1000)
    return latencies_ms


def format_table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    """Return `headings` and `rows` as a Markdown table that ends with a newline."""
    separator = "|---" * len(headings) + "|"
    return "\n".join((_format_row(headings), separator, *map(_format_row, rows), ""))


def format_ratio(ratio: float) -> str:
    """Return `ratio` followed by a multiplication sign."""
    return f"{_format_cell(ratio)}×"


def _format_row(cells: Sequence[str | float]) -> str:
    return f"| {' | '.join(map(_format_cell, cells))} |"


def _format_cell(cell: str | float) -> str:
    """Return `cell` unchanged if it is a string, otherwise with at least two significant digits."""
    if isinstance(cell, str):
        return cell
    decimal_count = max(0, 1 - floor(log10(cell))) if cell else 0
    return f"{cell:,.{decimal_count}f}"
