"""A view of the entry store that applies curators' corrections on read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from indexer.models.scope import Scope
from indexer.store.entries import EntryStore, StoredEntry
from kb.entries import ISO_DATE_CHARS, Citation, Comment, Entry, Problem, Remedy, Step
from kb.paste import Paste
from kb.text.cautions import build_caution
from kb.text.links import canonicalize_url
from kb.text.tokenization import WILDCARD, tokenize_text
from service.models.answer import Notice
from service.models.correction import Correction
from service.models.remedies import collapse_whitespace, list_remedies, replace_remedies

# The normalized literal fragments between the wildcards of an error template, in order.
type _ErrorPattern = list[str]


class CorrectedEntryStore:
    """An `EntryReader` that applies `active_corrections` to `entry_store`. A hidden entry appears deleted."""

    def __init__(self, entry_store: EntryStore, active_corrections: Sequence[Correction]) -> None:
        self._entry_store = entry_store
        self.hidden_entry_ids = frozenset(
            correction.entry for correction in active_corrections if correction.kind == "hide-entry"
        )
        self._picked_fixes: dict[str | None, Correction] = {}
        self._notices: list[tuple[Correction, _ErrorPattern]] = []
        # Keyed both by entry id and by the canonical URL of the step.
        self._hidden_steps: dict[str | None, list[Correction]] = {}
        self._excluded_errors: dict[str | None, list[_ErrorPattern]] = {}
        for correction in active_corrections:
            match correction.kind:
                case "pick-fix":
                    self._picked_fixes[correction.entry] = correction
                case "notice":
                    self._notices.append((correction, _parse_error_pattern(correction.error)))
                case "hide-step":
                    self._hidden_steps.setdefault(correction.entry, []).append(correction)
                    self._hidden_steps.setdefault(canonicalize_url(correction.url), []).append(correction)
                case "not-this-error":
                    pattern = _parse_error_pattern(correction.error)
                    self._excluded_errors.setdefault(correction.entry, []).append(pattern)

    @property
    def can_exclude_entries(self) -> bool:
        """Return whether any correction can remove an entry from search results."""
        return bool(self.hidden_entry_ids or self._excluded_errors)

    def has_hidden_steps(self, entry_id: str) -> bool:
        """Return whether a curator has hidden a step of `entry_id`."""
        return entry_id in self._hidden_steps

    def is_entry_excluded(self, entry_id: str, lines: Iterable[str]) -> bool:
        """Return whether a `not-this-error` correction excludes `entry_id` for any of `lines`."""
        if entry_id not in self._excluded_errors:
            return False
        normalized_lines = list(map(_normalize_line, lines))
        return any(
            _matches_any_line(pattern, normalized_lines) for pattern in self._excluded_errors[entry_id]
        )

    def find_notices(self, paste: Paste, *, is_internal: bool) -> tuple[Notice, ...]:
        """Return the active notices whose error pattern matches a key line of `paste`, newest first.

        Internal notices are included only if `is_internal` is true.
        """
        if not self._notices:
            return ()
        normalized_lines = [_normalize_line(line.text) for failure in paste.failures for line in failure]
        notice_ids = [
            notice.id for notice, pattern in self._notices if _matches_any_line(pattern, normalized_lines)
        ]
        return self.get_notices(notice_ids, is_internal)

    def get_notices(self, notice_ids: Sequence[int], is_internal: bool) -> tuple[Notice, ...]:
        """Return the active notices among `notice_ids`, newest first; internal ones only if `is_internal`."""
        return tuple(
            Notice(notice.id, notice.text, notice.until or "")
            for notice, _ in reversed(self._notices)
            if notice.id in notice_ids and notice.state == "active" and (is_internal or not notice.internal)
        )

    def get_picked_fix_url(self, entry_id: str) -> str | None:
        """Return the URL of the comment that a curator picked as the fix of `entry_id`, or None."""
        correction = self._picked_fixes.get(entry_id)
        return correction.url if correction else None

    def get_without_body(self, revision_ids: Sequence[int]) -> dict[int, StoredEntry]:
        """Return the corrected entries of `revision_ids` by revision id, without bodies where possible."""
        without_body = self._entry_store.get_without_body(revision_ids)
        # A picked fix is quoted from the comments, which are in the body, so those entries are loaded fully.
        ids_with_picked_fix = [
            revision_id for revision_id, stored in without_body.items() if stored.id in self._picked_fixes
        ]
        corrected = self._correct_entries(
            stored for revision_id, stored in without_body.items() if revision_id not in ids_with_picked_fix
        )
        return {
            stored.revision_id: stored for stored in (*corrected, *self.iter_with_body(ids_with_picked_fix))
        }

    def iter_with_body(self, revision_ids: Sequence[int]) -> Iterator[StoredEntry]:
        """Yield the corrected entries of `revision_ids`, with their text and comments."""
        return self._correct_entries(self._entry_store.iter_with_body(revision_ids))

    def find_by_id(self, entry_id: str, scope: Scope) -> StoredEntry | None:
        """Return the corrected entry `entry_id`, or None if it is hidden or not in `scope`."""
        stored = self._entry_store.find_by_id(entry_id, scope)
        return next(self._correct_entries([stored]), None) if stored else None

    def find_by_url(self, url: str, scope: Scope) -> list[StoredEntry]:
        """Return the corrected entries in `scope` at `url`: exact matches first, then cases."""
        return list(self._correct_entries(self._entry_store.find_by_url(url, scope)))

    def get_page(self, scope: Scope, after: int, limit: int) -> list[StoredEntry]:
        """Return up to `limit` visible entries in `scope` whose revision ids are greater than `after`."""
        # Fetch extra rows so that the page is still full after hidden entries are removed.
        page = self._entry_store.get_page(scope, after, limit + len(self.hidden_entry_ids))
        return list(self._correct_entries(page))[:limit]

    def _correct_entries(self, stored_entries: Iterable[StoredEntry]) -> Iterator[StoredEntry]:
        """Yield the `stored_entries` that are not hidden, with picked fixes and without hidden steps."""
        for stored in stored_entries:
            if stored.id in self.hidden_entry_ids:
                continue
            entry = stored.entry
            if stored.id in self._picked_fixes:
                entry = _apply_picked_fix(entry, self._picked_fixes[stored.id])
            step_corrections = self._hidden_steps.get(stored.id, [])
            if self._hidden_steps and entry.kind == "thread":
                # A case whose steps are all hidden inherits its thread's fix, which may be the same text.
                step_corrections = step_corrections + self._hidden_steps.get(canonicalize_url(entry.url), [])
            for correction in step_corrections:
                entry = _remove_hidden_step(entry, correction)
            yield stored if entry is stored.entry else replace(stored, entry=entry)


def get_comment_url(entry: Entry, comment: Comment) -> str:
    """Return the URL of `comment`, or that of `entry` if the comment has none."""
    return comment.url or entry.url


def _find_picked_comment(entry: Entry, correction: Correction) -> Comment | None:
    """Return the comment of `entry` that `correction` picked, or None if it has been deleted.

    A comment with its own URL is identified by that URL, so it may be edited. Any other must match by text.
    """
    for comment in entry.comments:
        has_same_url = get_comment_url(entry, comment) == correction.url
        if has_same_url and (correction.url != entry.url or comment.text == correction.text):
            return comment
    return None


def _apply_picked_fix(entry: Entry, correction: Correction) -> Entry:
    """Return `entry` with the comment that `correction` picked as the primary remedy of its main problem."""
    comment = _find_picked_comment(entry, correction)
    if comment is None:
        return entry
    citation = Citation(
        correction.url, comment.author, comment.role, comment.date and comment.date[:ISO_DATE_CHARS]
    )
    fix = Remedy("confirmed", (Step(comment.text, citation, build_caution(comment.text)),))
    main_problem, *other_problems = entry.problems or (Problem(),)
    resolution = main_problem.resolution
    alternatives = [
        remedy
        for remedy in list_remedies(resolution)
        if any(step.text not in comment.text for step in remedy.steps)
    ]
    did_not_work = tuple(quote for quote in resolution.did_not_work if quote.text not in comment.text)
    resolution = replace_remedies(replace(resolution, did_not_work=did_not_work), [fix, *alternatives])
    main_problem = replace(main_problem, resolution=resolution, refers_to=None)
    return replace(entry, problems=(main_problem, *other_problems))


def _remove_hidden_step(entry: Entry, correction: Correction) -> Entry:
    """Return `entry` without the step that `correction` hides, and with the step's comment minimized."""
    problems = []
    for problem in entry.problems:
        remaining_remedies = []
        for remedy in list_remedies(problem.resolution):
            if steps := tuple(step for step in remedy.steps if not _is_step_hidden(step, entry, correction)):
                remaining_remedies.append(Remedy(remedy.status, steps))
        problems.append(replace(problem, resolution=replace_remedies(problem.resolution, remaining_remedies)))

    # Another thread may link to the comment. Minimizing it prevents it from being quoted there.
    hidden_text = collapse_whitespace(correction.text)
    comments = tuple(
        replace(comment, minimized=True)
        if get_comment_url(entry, comment) == correction.url
        and hidden_text in collapse_whitespace(comment.text)
        else comment
        for comment in entry.comments
    )
    return replace(entry, problems=tuple(problems), comments=comments)


def _is_step_hidden(step: Step, entry: Entry, correction: Correction) -> bool:
    """Return whether `correction` hides `step` of `entry`."""
    hidden_text = collapse_whitespace(correction.text)
    step_text = collapse_whitespace(step.text)
    if step_text == hidden_text:
        return True
    # Parsing the thread again may extract a longer span of the same comment, which contains the hidden text.
    return entry.kind == "thread" and step.citation.url == correction.url and hidden_text in step_text


def _normalize_line(text: str) -> str:
    """Return the words of `text` with a space around each, so that a substring search matches whole words."""
    return f" {' '.join(tokenize_text(text))} "


def _parse_error_pattern(error_template: str) -> _ErrorPattern:
    return [fragment for fragment in map(_normalize_line, error_template.split(WILDCARD)) if fragment.strip()]


def _matches_any_line(pattern: _ErrorPattern, normalized_lines: Sequence[str]) -> bool:
    return any(_matches_line(pattern, line) for line in normalized_lines)


def _matches_line(pattern: _ErrorPattern, normalized_line: str) -> bool:
    """Return whether `normalized_line` contains all fragments of `pattern`, in order."""
    offset = 0
    for fragment in pattern:
        offset = normalized_line.find(fragment, offset)
        if offset < 0:
            return False
        # Adjacent fragments share the space between them.
        offset += len(fragment) - 1
    return True
