"""Selects the passages of an entry that are embedded."""

from collections.abc import Iterator

from indexer.encoders.text import MAX_POST_CHARS, TITLE_REPEAT_COUNT, remove_non_prose
from kb.entries import Entry
from kb.text.markdown import parse_blocks
from kb.text.tokenization import WILDCARD
from kb.threads import strip_boilerplate

# A thread is one passage. Reading more of it than this does not improve the ranking.
MAX_THREAD_CHARS = 3000
MAX_SYMPTOM_CHARS = 400
MAX_CHUNK_CHARS = 800
MAX_DOCUMENT_CHARS = 50_000


def select_passages(entry: Entry, boilerplate: frozenset[str]) -> list[str]:
    """Return the texts to embed for `entry`, without the lines in `boilerplate`.

    A thread gives one text. A case or a doc gives one for each chunk and one for all of them together, and a
    case also gives its title and the first line of each symptom.
    """
    if entry.kind == "thread":
        title = f"{entry.title}. " * TITLE_REPEAT_COUNT
        return [_collapse_whitespace(title + extract_thread_body(entry, boilerplate))]
    heading = " › ".join((*entry.trail[-1:], entry.title))
    chunks = list(_split_into_chunks(entry.text[:MAX_DOCUMENT_CHARS]))
    if len(chunks) > 1:
        chunks.append(" ".join(chunks))
    texts = [f"{heading}. {chunk}" for chunk in chunks] or [heading]
    if entry.kind == "case":
        first_lines = [symptom.partition("\n")[0].replace(WILDCARD, "") for symptom in _list_symptoms(entry)]
        texts = [*first_lines, entry.title, *texts]
    return [_collapse_whitespace(text) for text in texts]


def extract_thread_body(thread: Entry, boilerplate: frozenset[str]) -> str:
    """Return the error lines of `thread`, then the prose of its posts without the lines in `boilerplate`."""
    body = " ".join(_list_symptoms(thread))[:MAX_SYMPTOM_CHARS]
    for post in (thread.text, *(comment.text for comment in thread.comments if comment.role != "bot")):
        if len(body) >= MAX_THREAD_CHARS:
            break
        prose = remove_non_prose(strip_boilerplate(post[:MAX_POST_CHARS], boilerplate))
        body = f"{body} {_collapse_whitespace(prose)}"
    return body[:MAX_THREAD_CHARS].strip()


def _list_symptoms(entry: Entry) -> list[str]:
    return [symptom for problem in entry.problems for symptom in problem.symptoms]


def _split_into_chunks(text: str) -> Iterator[str]:
    """Yield runs of whole blocks. Prose that is longer than a chunk is cut, and code never is."""
    chunk = ""
    for block in parse_blocks(text):
        body = _collapse_whitespace(block.text)
        size = len(body) if block.kind == "code" else MAX_CHUNK_CHARS
        for piece in (body[start : start + size] for start in range(0, len(body), size or 1)):
            if chunk and len(chunk) + len(piece) > MAX_CHUNK_CHARS:
                yield chunk
                chunk = ""
            chunk = f"{chunk} {piece}"
    if chunk:
        yield chunk


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
