"""The public JSON representation of an entry, returned by the API and by `show --json`."""

from dataclasses import dataclass

from indexer.store.entries import StoredEntry
from kb.entries import Comment, Kind, Problem, Quote, Resolution


@dataclass(frozen=True, slots=True)
class EntryView:
    """`cause` and `resolution` are those of the main problem, which is the first of `problems`."""

    id: str
    kind: Kind
    source: str
    title: str
    url: str
    author: str | None
    date: str | None
    state: str | None
    tags: tuple[str, ...]
    seen_on: dict[str, str]
    duplicate_of: str | None
    cause: Quote | None
    resolution: Resolution
    problems: tuple[Problem, ...]
    text: str
    comments: tuple[Comment, ...]


def build_entry_view(stored: StoredEntry) -> EntryView:
    """Return the public representation of `stored`."""
    entry = stored.entry
    main_problem = entry.problems[0] if entry.problems else Problem()
    return EntryView(
        id=stored.id,
        kind=entry.kind,
        source=stored.source,
        title=entry.title,
        url=entry.url,
        author=entry.author,
        date=entry.date,
        state=entry.state,
        tags=entry.tags,
        seen_on=entry.seen_on,
        duplicate_of=entry.duplicate_of,
        cause=main_problem.cause,
        resolution=main_problem.resolution,
        problems=entry.problems,
        text=entry.text,
        comments=entry.comments,
    )
