"""Lookup of the release that contains a fix, in version tags and release notes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cmp_to_key
from typing import NamedTuple

from indexer.search.hashing import hash_url
from indexer.search.snapshot import ScopedIndex
from indexer.store.entries import StoredEntry
from kb.entries import (
    FIX_VERSION_TAG_PREFIX,
    ISO_DATE_CHARS,
    Citation,
    Entry,
    Problem,
    Release,
    Remedy,
    Step,
)
from kb.text.cautions import build_caution
from kb.text.environment import compare_versions
from kb.text.links import canonicalize_url, find_mentions
from service.models.entry_reader import EntryReader

# Release notes also mention issues that they do not fix: "Revert the fix for #12".
_UNFIXED_ISSUE_PATTERN = re.compile(
    r"\b(?:revert|known (?:issue|problem|bug)|not (?:yet )?fixed|partial)", re.IGNORECASE
)


class _IndexedRelease(NamedTuple):
    release: Release
    # The revision of the entry that contains the release notes.
    revision_id: int


def infer_fix_version(
    stored: StoredEntry, problem: Problem, index: ScopedIndex, entry_reader: EntryReader
) -> Problem:
    """Return `problem` of the entry `stored`, with `fixed_in` inferred if it is empty.

    The version comes from the entry's fix version tag, or else from the oldest release in `index` whose
    notes mention the fix.
    """
    entry = stored.entry
    if problem.fixed_in:
        return problem
    if problem.resolution.status not in ("fixed", "confirmed"):
        return _resolve_from_release_notes(stored, problem, index, entry_reader)
    fix_versions = [
        tag.removeprefix(FIX_VERSION_TAG_PREFIX)
        for tag in entry.tags
        if tag.startswith(FIX_VERSION_TAG_PREFIX)
    ]
    # Several tags mean several release branches, and then no single version separates fixed from unfixed.
    if len(fix_versions) == 1 and entry.state_reason == "completed":
        return replace(problem, fixed_in={"": fix_versions[0]})
    releases = _find_releases(problem.fixed_by or (entry.url,), stored.source, index, entry_reader)
    if not releases:
        return problem
    oldest_release = releases[0].release
    return replace(problem, fixed_in={oldest_release.product: oldest_release.version})


def _resolve_from_release_notes(
    stored: StoredEntry, problem: Problem, index: ScopedIndex, entry_reader: EntryReader
) -> Problem:
    """Return `problem` with a release note as its fix, if the thread `stored` is closed and one mentions it.

    This covers threads that were closed without a comment. Existing steps become an alternative.
    """
    entry = stored.entry
    resolution = problem.resolution
    is_completed = entry.state == "closed" and entry.state_reason in (None, "completed")
    if not is_completed or resolution.status == "duplicate" or problem in entry.problems[1:]:
        return problem
    for release, revision_id in _find_releases((entry.url,), stored.source, index, entry_reader):
        for release_notes in entry_reader.iter_with_body([revision_id]):
            step = _find_release_note_step(entry.url, release_notes.entry)
            if step is None:
                continue
            alternatives = resolution.alternatives
            if resolution.steps:
                alternatives = (Remedy(resolution.status, resolution.steps), *alternatives)
            resolution = replace(resolution, status="fixed", steps=(step,), alternatives=alternatives)
            return replace(problem, resolution=resolution, fixed_in={release.product: release.version})
    return problem


def _find_release_note_step(issue_url: str, release_notes: Entry) -> Step | None:
    """Return the first item of `release_notes` that reports `issue_url` as fixed, as a step, or None."""
    # Imported here to keep markdown_it off the start-up path of `casebook ask`.
    from kb.text.markdown import parse_blocks

    for block in parse_blocks(release_notes.text):
        mentioned_urls = {canonicalize_url(url) for _, url in find_mentions(block.text, issue_url)}
        if canonicalize_url(issue_url) in mentioned_urls and not _UNFIXED_ISSUE_PATTERN.search(block.text):
            citation = Citation(
                release_notes.url, date=release_notes.date and release_notes.date[:ISO_DATE_CHARS]
            )
            return Step(block.content, citation, build_caution(block.content))
    return None


def _find_releases(
    change_urls: Sequence[str], source_name: str, index: ScopedIndex, entry_reader: EntryReader
) -> list[_IndexedRelease]:
    """Return the releases in `index` whose notes mention any of `change_urls`, oldest first.

    A changelog from a local directory has only references such as `#12`. These count if the changelog
    belongs to the source `source_name`, or if its product or source name occurs in the change's URL.
    """
    releases = []
    for url in change_urls:
        short_reference = f"#{url.rpartition('/')[2]}"
        for reference, is_full_url in ((url, True), (short_reference, False)):
            doc_indexes = index.find_release_notes(hash_url(reference))
            if len(doc_indexes) == 0:
                continue
            for release_notes in entry_reader.get_without_body(
                index.metadata.revision_ids[doc_indexes].tolist()
            ).values():
                release = release_notes.entry.release
                if release is None:
                    continue
                is_same_product = f"/{release.product or release_notes.source}/".lower() in url.lower()
                if is_full_url or is_same_product or release_notes.source == source_name:
                    releases.append(_IndexedRelease(release, release_notes.revision_id))
    return sorted(releases, key=cmp_to_key(_compare_releases))


def _compare_releases(left: _IndexedRelease, right: _IndexedRelease) -> int:
    """Order `left` and `right` by version, treating an invalid version as equal to any other."""
    return compare_versions(left.release.version, right.release.version) or 0
