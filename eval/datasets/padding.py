"""Prefix short queries with error-free log lines, as real pastes include the output before the error."""

import gzip
import json
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

from eval.scoring.queries import LabelledQuery
from kb.paste import parse_paste

# The lengths of successive log excerpts cycle through these values.
EXCERPT_LINE_COUNTS = (8, 25, 70)


def load_log_excerpts(logs_path: Path) -> list[str]:
    """Return an excerpt from the middle of each build log in `logs_path`, unless blank or with an error."""
    excerpts = []
    with gzip.open(logs_path, "rt", encoding="utf-8") as logs_file:
        for record, line_count in zip(map(json.loads, logs_file), cycle(EXCERPT_LINE_COUNTS)):
            lines = record["log"].split("\n")
            start_index = len(lines) // 2
            excerpt = "\n".join(lines[start_index : start_index + line_count])
            if excerpt.strip() and not _has_error_line(excerpt):
                excerpts.append(excerpt)
    return excerpts


def _has_error_line(text: str) -> bool:
    return any(line.role in ("cause", "wrapper") for line in parse_paste(text).lines)


def pad_queries(queries: Sequence[LabelledQuery], log_excerpts: Sequence[str]) -> Iterator[LabelledQuery]:
    """Yield each of `queries` that contains an error, with one of `log_excerpts` before its text."""
    for query, excerpt in zip(queries, cycle(log_excerpts)):
        if parse_paste(query.text).lines[0].role != "plain":
            yield query.model_copy(update={"text": f"{excerpt}\n{query.text}"})
