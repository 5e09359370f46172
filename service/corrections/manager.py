"""Creation, listing and undoing of corrections."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, insert, select, update

from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import Scope
from indexer.search.hashing import hash_url
from indexer.store.entries import StoredEntry
from indexer.store.schema import corrections
from kb.entries import Entry
from kb.errors import CasebookError, NotFoundError
from kb.paste import parse_paste
from kb.paste.cleaning import clean_text
from kb.text.redaction import redact_secrets
from kb.text.tokenization import mask_variable_values, tokenize_text
from service.corrections.entry_store import CorrectedEntryStore, get_comment_url
from service.models.correction import Correction, CorrectionKind, get_utc_timestamp
from service.models.entry_reader import EntryReader
from service.models.principal import Principal
from service.models.remedies import collapse_whitespace, list_remedies
from service.store.database import ActivityDatabase

MAX_NOTICE_CHARS = 1000
MAX_NOTICE_HOURS = 24 * 365
MAX_ERROR_LINE_CHARS = 500
# The length at which an error message truncates the argument that it quotes.
MAX_QUOTED_ARGUMENT_CHARS = 200

# Rows are only inserted or marked as undone, so these two counts change with every write by any process.
_SELECT_VERSION = select(func.count(), func.count(corrections.c.undone_at))


class CorrectionManager:
    """Manages corrections. Every method that takes a `principal` requires an administrator."""

    def __init__(self, knowledge_base: KnowledgeBase, database: ActivityDatabase) -> None:
        self._knowledge_base = knowledge_base
        self._store = knowledge_base.store
        self._database = database
        # The version and the store are one tuple, so that threads replace them atomically.
        self._cache = ((0, 0), CorrectedEntryStore(self._store.entries, ()))

    def get_entry_store(self) -> CorrectedEntryStore:
        """Return the entry store with all active corrections applied, including other processes'."""
        cached_version, entry_store = self._cache
        with self._database.engine.connect() as connection:
            total_count, undone_count = connection.execute(_SELECT_VERSION).one()
        version = (total_count, undone_count)
        if version != cached_version:
            active = [correction for correction in self._load_corrections() if correction.state == "active"]
            entry_store = CorrectedEntryStore(self._store.entries, active)
            self._cache = (version, entry_store)
        return entry_store

    def list_corrections(self, principal: Principal) -> list[Correction]:
        """Return all corrections, including undone and expired ones, newest first."""
        principal.require_admin()
        return self._load_corrections()[::-1]

    def hide_entry(self, id_or_url: str, principal: Principal) -> Correction:
        """Hide the entry `id_or_url` from all answers and listings."""
        return self._create_correction("hide-entry", principal, self._get_target_entry(id_or_url, principal))

    def hide_step(self, id_or_url: str, step_text: str, principal: Principal) -> Correction:
        """Hide the step `step_text` of the entry `id_or_url`, or of an entry that it inherits a fix from."""
        target = self._get_target_entry(id_or_url, principal)
        for stored in (target, *self._find_linked_entries(target, principal)):
            for text, url in _iter_quotable_spans(stored.entry):
                if collapse_whitespace(text) == collapse_whitespace(step_text):
                    return self._create_correction("hide-step", principal, stored, url=url, text=text)
        raise NotFoundError(f"{target.entry.url} has no such step. It may have been edited since.")

    def pick_fix(self, id_or_url: str, comment_number_or_url: str | int, principal: Principal) -> Correction:
        """Make a comment the fix of the entry `id_or_url`, overriding any earlier pick.

        `comment_number_or_url` is the comment's URL or its 1-based number.
        """
        stored = self._get_target_entry(id_or_url, principal)
        comments = stored.entry.comments
        reference = str(comment_number_or_url)
        for number, comment in enumerate(comments, 1):
            if reference in (str(number), comment.url or None) and comment.text.strip():
                url = get_comment_url(stored.entry, comment)
                return self._create_correction("pick-fix", principal, stored, url=url, text=comment.text)
        raise NotFoundError(
            f'{stored.entry.url} has no comment "{reference[:MAX_QUOTED_ARGUMENT_CHARS]}". '
            f"It has {len(comments)}: give the number or the address of one."
        )

    def exclude_error(self, id_or_url: str, error: str, principal: Principal) -> Correction:
        """Stop the entry `id_or_url` from matching `error`: a line, or a paste whose primary line is used."""
        stored = self._get_target_entry(id_or_url, principal)
        error_template = _build_error_template(error)
        return self._create_correction("not-this-error", principal, stored, error=error_template)

    def pin_notice(
        self, error: str, text: str, principal: Principal, *, hours: float = 24, internal: bool = False
    ) -> Correction:
        """Show `text` with every answer to `error` for `hours`; if `internal`, not to public principals."""
        principal.require_admin()
        if not 0 < len(text.strip()) <= MAX_NOTICE_CHARS:
            raise CasebookError(f"A notice needs some text, of at most {MAX_NOTICE_CHARS} characters.")
        if not 0 < hours <= MAX_NOTICE_HOURS:
            raise CasebookError(f"A notice lasts more than 0 hours and at most {MAX_NOTICE_HOURS} (a year).")
        until = (datetime.now(UTC) + timedelta(hours=hours)).isoformat(timespec="seconds")
        return self._create_correction(
            "notice",
            principal,
            None,
            text=redact_secrets(clean_text(text.strip())),
            error=_build_error_template(error),
            until=until,
            internal=internal,
        )

    def undo_correction(self, correction_id: int, principal: Principal) -> Correction:
        """Mark `correction_id` as undone by `principal`, unless it already is undone, and return it."""
        principal.require_admin()
        if correction_id not in (correction.id for correction in self._load_corrections()):
            raise NotFoundError(f"There is no correction {correction_id}. `casebook correct log` lists them.")
        statement = (
            update(corrections)
            .where(corrections.c.id == correction_id, corrections.c.undone_at.is_(None))
            .values(undone_by=principal.name, undone_at=get_utc_timestamp())
        )
        with self._database.begin_durable_transaction() as connection:
            connection.execute(statement)
        return next(correction for correction in self._load_corrections() if correction.id == correction_id)

    def _get_target_entry(self, id_or_url: str, principal: Principal) -> StoredEntry:
        """Require `principal` to be an administrator, and return the uncorrected entry `id_or_url`."""
        principal.require_admin()
        return resolve_entry(self._store.entries, id_or_url, principal.scope)

    def _find_linked_entries(self, stored: StoredEntry, principal: Principal) -> list[StoredEntry]:
        """Return the entries that can supply a fix for `stored`: its thread, references and duplicates."""
        entry = stored.entry
        urls = [entry.url, *(problem.refers_to for problem in entry.problems if problem.refers_to)]
        referenced = [
            other for url in urls for other in self._store.entries.find_by_url(url, principal.scope)
        ]
        index = self._knowledge_base.get_snapshot().restrict_to(principal.scope)
        is_duplicate = index.scope_mask & (index.metadata.records["original"] == hash_url(entry.url))
        return [
            *referenced,
            *self._store.entries.iter_with_body(index.metadata.revision_ids[is_duplicate].tolist()),
        ]

    def _create_correction(
        self, kind: CorrectionKind, principal: Principal, stored: StoredEntry | None, **column_values: object
    ) -> Correction:
        """Insert a correction of `stored` with `column_values`, or return an identical active one."""
        values = {
            "kind": kind,
            "entry": stored.id if stored else None,
            "url": stored.entry.url if stored else "",
            "text": "",
            "error": "",
            "internal": False,
        } | column_values
        # Creation is idempotent, so that a repeated submission needs only one undo. A pick is always
        # inserted, because repeating an earlier pick must override a later one.
        if kind != "pick-fix":
            for existing in self._load_corrections():
                is_identical = all(getattr(existing, column) == value for column, value in values.items())
                if is_identical and existing.state == "active":
                    return existing
        values |= {
            "title": stored.entry.title if stored else "",
            "made_by": principal.name,
            "made_at": get_utc_timestamp(),
        }
        with self._database.begin_durable_transaction() as connection:
            result = connection.execute(insert(corrections).values(values).returning(corrections))
            return Correction(**result.mappings().one())

    def _load_corrections(self) -> list[Correction]:
        """Return all corrections, oldest first."""
        with self._database.engine.connect() as connection:
            rows = connection.execute(select(corrections).order_by(corrections.c.id))
            return [Correction(*row) for row in rows]


def resolve_entry(entry_reader: EntryReader, id_or_url: str, scope: Scope) -> StoredEntry:
    """Return the full entry `id_or_url` within `scope`, or raise `NotFoundError`.

    If several entries have that URL, the case is preferred.
    """
    stored = entry_reader.find_by_id(id_or_url, scope) or next(
        iter(entry_reader.find_by_url(id_or_url, scope)), None
    )
    if stored is None:
        raise NotFoundError(f'No entry has the id or address "{id_or_url[:MAX_QUOTED_ARGUMENT_CHARS]}".')
    return stored


def _iter_quotable_spans(entry: Entry) -> Iterator[tuple[str, str]]:
    """Yield the text and URL of each step of `entry`, then of each comment."""
    for problem in entry.problems:
        for remedy in list_remedies(problem.resolution):
            for step in remedy.steps:
                yield step.text, step.citation.url
    for comment in entry.comments:
        yield comment.text, get_comment_url(entry, comment)


def _build_error_template(error: str) -> str:
    """Return the primary line of `error` with its variable parts replaced by wildcards."""
    error_template = (
        mask_variable_values(parse_paste(error).lines[0].text[:MAX_ERROR_LINE_CHARS]) if error.strip() else ""
    )
    if not tokenize_text(error_template):
        raise CasebookError("Give the error's line, or a part of it, with <*> for what varies.")
    return error_template
