"""Measure how often the key lines of a build log are in the chunk that is labelled as its failure."""

import gzip
import json
import re
from collections.abc import Sequence
from pathlib import Path

import click

from eval.scoring.metrics import compute_wilson_interval
from kb.paste import parse_paste

_ANSI_ESCAPE_PATTERN = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NON_ALPHANUMERIC_PATTERN = re.compile(r"[^A-Za-z0-9]")
# A shorter line could occur in the failure chunk by chance.
_MIN_LINE_CHARS = 8
_RANK_CUTOFFS = {"first line": 1, "first five": 5}


def find_first_hit_rank(log: str, failure_chunk: str) -> int | None:
    """Return the 1-based rank of the first key line of `log` that occurs in `failure_chunk`, or None.

    Only letters and digits are compared.
    """
    normalized_chunk = _normalize_text(failure_chunk)
    for rank, line in enumerate(parse_paste(log).lines, 1):
        normalized_line = _normalize_text(line.text)
        if len(normalized_line) >= _MIN_LINE_CHARS and normalized_line in normalized_chunk:
            return rank
    return None


def _normalize_text(text: str) -> str:
    """Return the ASCII letters and digits of `text`, excluding those in ANSI escape sequences."""
    return _NON_ALPHANUMERIC_PATTERN.sub("", _ANSI_ESCAPE_PATTERN.sub("", text))


def _print_hit_rates(split_name: str, ranks: Sequence[int | None]) -> None:
    """Print the proportion of `ranks` that is within each cutoff, with its 95% confidence interval."""
    log_count = len(ranks)
    for label, max_rank in _RANK_CUTOFFS.items():
        hit_count = sum(rank is not None and rank <= max_rank for rank in ranks)
        low, high = compute_wilson_interval(hit_count, log_count)
        hit_rate = f"{hit_count / log_count:.2f} [{low:.2f}, {high:.2f}]"
        click.echo(f"{split_name:12}{label:12}{hit_rate}  {hit_count}/{log_count}")


@click.command()
@click.argument("logs", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(logs: Path) -> None:
    """Score LOGS, gzipped JSON Lines with `log` and `failure_chunk`. Even rows are held out."""
    with gzip.open(logs, "rt", encoding="utf-8") as lines:
        records = map(json.loads, lines)
        ranks = [find_first_hit_rank(record["log"], record["failure_chunk"]) for record in records]
    ranks_by_split = {"development": ranks[::2], "held out": ranks[1::2], "all": ranks}
    for split_name, split_ranks in ranks_by_split.items():
        if split_ranks:
            _print_hit_rates(split_name, split_ranks)


if __name__ == "__main__":
    main()
