"""Request models of the push API, and their conversion to entries."""

from collections import Counter
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from indexer.formats.document import Document
from indexer.formats.markdown import parse_markdown
from kb.entries import Comment, Entry, Role
from kb.errors import CasebookError
from kb.text.markdown import normalize_newlines
from kb.text.redaction import redact_secrets

# The limit applies to documents and to threads separately.
MAX_PUSHED_ITEMS = 500
MAX_TEXT_CHARS = 1_000_000


def _reject_credentials(key: str) -> str:
    """Return `key`, or raise ValueError if it contains a credential."""
    if redact_secrets(key) != key:
        raise ValueError("it looks like a credential, so it cannot be stored")
    return key


ItemKey = Annotated[
    str,
    Field(pattern=r"^[^#\x00-\x1f]+$", max_length=300, description="Yours, and the same after an edit."),
    AfterValidator(_reject_credentials),
]
CitationUrl = Annotated[
    str,
    Field(
        pattern=r"^https?://[\w.:-]+(?:[/?#][^\x00-\x20]*)?$",
        max_length=2000,
        description="Where people read it. It is cited, and never fetched.",
    ),
]
SingleLineText = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=1000)]
MarkdownText = Annotated[
    str, Field(pattern=r"^[^\x00]*$", max_length=MAX_TEXT_CHARS, description="Markdown.")
]


class PushedDocument(BaseModel, extra="forbid"):
    """A curated case or a page of a manual, read as a Markdown file would be."""

    key: ItemKey
    url: CitationUrl
    text: MarkdownText

    def to_entries(self) -> list[Entry]:
        """Parse the document into entries. Raises CasebookError if it has no indexable text."""
        entries = parse_markdown(Document(self.key, self.text.encode(), self.url))
        if not entries:
            raise CasebookError(f"{self.key}: holds too little text to index, beyond headings and links")
        return entries


# One reply in a PushedThread.
class PushedComment(BaseModel, extra="forbid"):
    text: MarkdownText
    author: SingleLineText | None = None
    role: Role | None = Field(None, description="By default `reporter` for the thread's author, else `user`.")
    date: datetime | None = None
    url: CitationUrl | None = None
    accepted: bool = False

    def to_comment(self, reporter: str | None) -> Comment:
        """Convert to a Comment. The default role is "reporter" if the author is `reporter`, else "user"."""
        role = self.role or ("reporter" if reporter and self.author == reporter else "user")
        return Comment(
            normalize_newlines(self.text),
            self.author,
            role,
            _format_timestamp(self.date),
            self.url or "",
            self.accepted,
        )


class PushedThread(BaseModel, extra="forbid"):
    """A ticket with its replies, the oldest first. Casebook finds the fix in them."""

    key: ItemKey
    url: CitationUrl
    title: SingleLineText
    text: MarkdownText = ""
    author: SingleLineText | None = None
    date: datetime | None = None
    state: Literal["open", "closed"] | None = None
    tags: list[SingleLineText] = Field([], max_length=100)
    comments: list[PushedComment] = Field([], max_length=5000)

    def to_entries(self) -> list[Entry]:
        """Return a list that contains the thread as its only entry."""
        thread = Entry(
            key=self.key,
            kind="thread",
            title=self.title,
            url=self.url,
            text=normalize_newlines(self.text),
            author=self.author,
            date=_format_timestamp(self.date),
            tags=tuple(self.tags),
            comments=tuple(comment.to_comment(self.author) for comment in self.comments),
            state=self.state,
        )
        return [thread]


_EXAMPLE_PUSH = {
    "documents": [
        {
            "key": "toner-profile",
            "url": "https://wiki.example/toner-profile",
            "text": "# Toner profile is missing\n## Symptom\n```\nTonerError: no profile for <*>\n```\n"
            "## Resolution\nRun `toner import --all`.",
        }
    ],
    "threads": [
        {
            "key": "4711",
            "url": "https://helpdesk.example/tickets/4711",
            "title": "Printing stops",
            "text": "SpoolLockError: spool directory is locked by a stale worker",
            "author": "reporter-a",
            "comments": [
                {"text": "Run `spool unlock`.", "author": "maintainer-a", "role": "maintainer"},
                {"text": "That fixed it, thanks!", "author": "reporter-a"},
            ],
        }
    ],
}


# The request body of `push_entries`.
class Push(BaseModel, extra="forbid", json_schema_extra={"examples": [_EXAMPLE_PUSH]}):
    documents: list[PushedDocument] = Field([], max_length=MAX_PUSHED_ITEMS)
    threads: list[PushedThread] = Field([], max_length=MAX_PUSHED_ITEMS)

    def to_entries_by_key(self) -> dict[str, list[Entry]]:
        """Return the entries of each pushed item by its key. Raises CasebookError if a key is repeated."""
        items: list[PushedDocument | PushedThread] = [*self.documents, *self.threads]
        for key, count in Counter(item.key for item in items).items():
            if count > 1:
                raise CasebookError(f'The key "{key}" is given {count} times. Each entry needs its own.')
        return {item.key: item.to_entries() for item in items}


def _format_timestamp(timestamp: datetime | None) -> str | None:
    """Return `timestamp` in ISO 8601 format, assuming UTC if it has no time zone. None stays None."""
    if timestamp is None:
        return None
    return timestamp.replace(tzinfo=timestamp.tzinfo or UTC).isoformat(timespec="seconds")
