"""Load the synthetic case collections on which the match classifiers for curated cases are fitted."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from eval.scoring.queries import LabelledQuery, read_queries
from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source

CALIBRATION_DIRECTORIES = sorted(
    path.parent for path in (Path(__file__).parent / "calibration").glob("*/cases.jsonl")
)
_CASE_BASE_URL = "https://cases.example/"


@contextmanager
def open_calibration_set(set_directory: Path) -> Iterator[tuple[KnowledgeBase, list[LabelledQuery]]]:
    """Yield a temporary knowledge base of the cases in `set_directory`, and its labelled queries."""
    queries = [
        query.model_copy(update={"relevant": [_CASE_BASE_URL + case_id for case_id in query.relevant]})
        for query in read_queries(set_directory / "queries.jsonl")
    ]
    with (
        TemporaryDirectory() as temporary_directory,
        closing(KnowledgeBase(Path(temporary_directory, "data"))) as knowledge_base,
    ):
        cases_directory = Path(temporary_directory, "cases")
        cases_directory.mkdir()
        for case in map(json.loads, (set_directory / "cases.jsonl").read_bytes().splitlines()):
            (cases_directory / f"{case['id']}.md").write_text(_render_case(case), encoding="utf-8")
        knowledge_base.add_sources([Source(set_directory.name, str(cases_directory))])
        yield knowledge_base, queries


def _render_case(case: Mapping[str, Any]) -> str:
    """Return the Markdown case file for `case`, a record of cases.jsonl."""
    symptoms = "\n\n".join(f"````\n{symptom}\n````" for symptom in case["symptoms"])
    return (
        f"---\ntitle: {json.dumps(case['title'])}\nurl: {_CASE_BASE_URL}{case['id']}\n---\n"
        f"## Symptom\n\n{case['description']}\n\n{symptoms}\n\n"
        f"## Cause\n\n{case['cause']}\n\n## Resolution\n\n{case['fix']}\n"
    )
