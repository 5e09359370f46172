"""The domain model: knowledge base entries and their problems, remedies and citations.

These dataclasses are stored as JSON, so renaming a field requires a migration. The docstrings of those that
the API returns are also their OpenAPI descriptions.
"""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["case", "thread", "doc"]
Role = Literal["reporter", "maintainer", "user", "bot"]
Status = Literal["confirmed", "fixed", "proposed", "documented", "duplicate", "unresolved"]
State = Literal["open", "closed"]
StateReason = Literal["completed", "not_planned", "duplicate", "reopened"]
# The prefix of the tag that records the release in which a tracker marks a thread as fixed.
FIX_VERSION_TAG_PREFIX = "fix version: "
# The length of the date at the start of an ISO 8601 timestamp: `2024-01-19`.
ISO_DATE_CHARS = 10


@dataclass(frozen=True, slots=True)
class Citation:
    """Where some words stand, and who wrote them on which day (`2024-01-19`)."""

    url: str
    author: str | None = None
    role: Role | None = None
    date: str | None = None


@dataclass(frozen=True, slots=True)
class Quote:
    """A verbatim span of an entry, in Markdown."""

    text: str
    citation: Citation


@dataclass(frozen=True, slots=True)
class Step:
    """A verbatim span that says what to do. `caution` says what harm doing it can cause."""

    text: str
    citation: Citation
    caution: str | None = None


@dataclass(frozen=True, slots=True)
class Remedy:
    """One way to fix a problem."""

    status: Status
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Resolution:
    """The best remedy, the other remedies, and what was tried in vain."""

    status: Status = "unresolved"
    steps: tuple[Step, ...] = ()
    alternatives: tuple[Remedy, ...] = ()
    did_not_work: tuple[Quote, ...] = ()


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing that goes wrong. A thread may hold several."""

    # Each symptom is program output that identifies the problem, with `<*>` in place of variable values.
    symptoms: tuple[str, ...] = ()
    cause: Quote | None = None
    resolution: Resolution = Resolution()
    # The first release with the fix, by product. The product is "" when the text names none.
    fixed_in: dict[str, str] = field(default_factory=dict)
    # The URLs of the pull requests or commits that reportedly fix the problem.
    fixed_by: tuple[str, ...] = ()
    # The URL of a comment in another thread that the remedy refers to.
    refers_to: str | None = None


@dataclass(frozen=True, slots=True)
class Comment:
    """A reply in a thread, in Markdown. `date` is ISO 8601; `url` is "" when it has no address of its own."""

    text: str
    author: str | None = None
    role: Role = "user"
    date: str | None = None
    url: str = ""
    accepted: bool = False
    upvotes: int = 0
    # Hidden by a moderator as spam, off-topic or outdated.
    minimized: bool = False


@dataclass(frozen=True, slots=True)
class Release:
    """The version and product of a release notes entry. The listed changes are in the entry's `links`."""

    version: str
    product: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    """A curated case, an issue thread or a section of a manual."""

    # Unique within the source, and stable across edits.
    key: str
    kind: Kind
    title: str
    url: str
    # Markdown: the whole case, the opening report or the section.
    text: str
    author: str | None = None
    date: str | None = None
    tags: tuple[str, ...] = ()
    # The main problem comes first. Format parsers leave this empty for a thread, and `kb.threads` fills it.
    problems: tuple[Problem, ...] = ()
    # The URLs of the issues and pull requests that the text mentions, without fragments.
    links: tuple[str, ...] = ()

    # Only for threads.
    comments: tuple[Comment, ...] = ()
    state: State | None = None
    state_reason: StateReason | None = None
    closed: str | None = None
    duplicate_of: str | None = None

    # Only for cases.
    seen_on: dict[str, str] = field(default_factory=dict)
    superseded_by: str | None = None

    # Only for docs. `trail` is the breadcrumbs: the ancestor headings, starting with the page's title.
    trail: tuple[str, ...] = ()
    release: Release | None = None

    @property
    def status(self) -> Status:
        """Return the resolution status of the main problem, or "unresolved" if there are no problems."""
        return self.problems[0].resolution.status if self.problems else "unresolved"
