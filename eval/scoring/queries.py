"""Define labelled queries and read them from JSON Lines files."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from indexer.formats.decoding import decode_text
from kb.errors import CasebookError


class LabelledQuery(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A query with its relevance labels. The field names are the keys of a queries file."""

    id: str
    text: str
    # The URLs of the correct matches. Empty if the query has no answer.
    relevant: list[str]
    # The URLs of matches that were rated as a different problem.
    irrelevant: list[str] = []
    kind: str = "paste"
    # The URL of the thread from which the query was built.
    url: str | None = None
    asked_at: str | None = None
    # A substring that the quoted steps of the correct match must contain.
    fix_contains: str | None = None
    # The expected resolution status of the correct match.
    status: str | None = None
    # The reference answer, against which the quoted steps are scored by token F1.
    answer: str | None = None


def read_queries(path: Path) -> list[LabelledQuery]:
    """Return the queries in the file at `path`. Raise CasebookError if it has an invalid line or none."""
    queries = []
    for line_number, line in enumerate(decode_text(path.read_bytes()).split("\n"), 1):
        if not line.strip():
            continue
        try:
            queries.append(LabelledQuery.model_validate_json(line))
        except ValidationError as error:
            first_error = error.errors()[0]
            description = ": ".join([*map(str, first_error["loc"]), first_error["msg"]])
            raise CasebookError(
                f"{path}:{line_number}: {description}. Each line is a "
                'JSON object with "id", "text" and "relevant".'
            ) from error
    if not queries:
        raise CasebookError(f"{path} holds no queries.")
    return queries
