"""Ranks the fix candidates of a thread and builds its resolution from the best ones."""

import math
import re
from collections.abc import Sequence

from kb.entries import Entry, Problem, Quote, Remedy, Resolution, Status, Step
from kb.text.links import canonicalize_url, find_mentions
from kb.threads.analysis import ThreadAnalysis
from kb.threads.changes import extract_fix_urls, extract_fix_versions
from kb.threads.duplicates import DuplicateReference
from kb.threads.features import extract_candidate_features
from kb.threads.fix_candidates import FixCandidate
from kb.threads.model import ResolutionWeights
from kb.threads.posts import Post
from kb.threads.spans import extract_span

# An unconfirmed candidate must score above this to be listed as an alternative.
_ALTERNATIVE_SCORE_THRESHOLD = -0.25
# Thresholds on the odds that the thread has a fix. They are lower if the best candidate is definite, and
# higher in an open thread, where most replies are still discussion.
_DEFINITE_ODDS_THRESHOLD = 0.45
_DEFINITE_OPEN_ODDS_THRESHOLD = 1.3
_TENTATIVE_ODDS_THRESHOLD = 1.0
_TENTATIVE_OPEN_ODDS_THRESHOLD = 3.0
# Returning an opinion as the fix is worse than returning none, so a tentative best candidate must also
# reach this score.
_TENTATIVE_SCORE_THRESHOLD = -0.5
# The training labels count every valid remedy as correct, but among candidates with similar scores a
# confirmed one is more useful to the reader.
_CONFIRMATION_BONUS = 2.0
# This weight is not fitted, because too few labelled threads have votes.
_UPVOTE_WEIGHT = 0.2
_MAX_UPVOTES = 10
_MAX_ALTERNATIVES = 3
_MAX_FAILED_CANDIDATES = 6
_MIN_CAUSE_TOKENS = 6

_COMMENT_URL_SUFFIX = re.compile(r"#(?:issuecomment|discussioncomment|comment)-\d|focusedCommentId=")
_SPECULATION_PHRASE = re.compile(
    r"\b(?:maybe|perhaps|might|could be|may be|if|not (?:sure|thin[gk]|know)|guess)\b"
)


def build_problem(
    entry: Entry,
    analysis: ThreadAnalysis,
    weights: ResolutionWeights,
    report_candidates: Sequence[FixCandidate] = (),
    duplicate_reference: DuplicateReference | None = None,
) -> Problem:
    """Return the problem that `analysis` covers in the thread `entry`. The caller sets its symptoms.

    The candidates in the replies are scored with `weights` and merged with `report_candidates`, which come
    from the opening report. A definite `duplicate_reference` outranks a remedy that is only proposed.
    """
    reply_candidates = _rank_candidates(entry, analysis, weights, duplicate_reference)
    ranked_candidates = _merge_report_candidates(reply_candidates, report_candidates)
    if ranked_candidates and not ranked_candidates[0].confirmed_by:
        analysis.add_weak_confirmation(ranked_candidates[0])
    remedies = _build_remedies(entry, ranked_candidates, duplicate_reference)
    best_remedy = remedies[0] if remedies else Remedy("unresolved", ())
    alternatives = tuple(remedies[1 : _MAX_ALTERNATIVES + 1])
    failed_candidates = [candidate for candidate in analysis.fix_candidates if candidate.has_failed]
    failure_quotes = tuple(
        _build_quote(candidate.post, candidate.segment_indexes)
        for candidate in failed_candidates[-_MAX_FAILED_CANDIDATES:]
    )
    change_posts = [
        candidate.post
        for candidate in ranked_candidates
        if candidate.kind == "change" or "fixed" in candidate.post.cues
    ]
    # The order is reversed so that a higher-ranked post overwrites the version from a lower-ranked one.
    fix_versions: dict[str, str] = {}
    for post in reversed(change_posts):
        fix_versions.update(extract_fix_versions(post))
    fix_urls = dict.fromkeys(url for post in change_posts for url in extract_fix_urls(post, entry.url))
    return Problem(
        cause=_find_cause(analysis.posts, ranked_candidates),
        resolution=Resolution(best_remedy.status, best_remedy.steps, alternatives, failure_quotes),
        fixed_in=fix_versions,
        fixed_by=tuple(fix_urls),
        refers_to=_find_external_comment_url(best_remedy, entry.url),
    )


def _score_candidates(
    entry: Entry,
    analysis: ThreadAnalysis,
    weights: ResolutionWeights,
    duplicate_reference: DuplicateReference | None,
) -> dict[FixCandidate, float]:
    """Return the log odds of each eligible candidate in `analysis`, from `weights` and from its upvotes."""
    off_topic_posts = analysis.find_off_topic_posts()
    scores: dict[FixCandidate, float] = {}
    for model_input in extract_candidate_features(entry, analysis, duplicate_reference):
        candidate = model_input.fix_candidate
        if candidate.post in off_topic_posts:
            continue
        # A reopened thread shows that the change did not fix the problem.
        if candidate.kind == "change" and entry.state_reason == "reopened":
            continue
        upvote_score = _UPVOTE_WEIGHT * min(candidate.post.comment.upvotes, _MAX_UPVOTES)
        scores[candidate] = weights.score_candidate(model_input) + upvote_score
    return scores


def _rank_candidates(
    entry: Entry,
    analysis: ThreadAnalysis,
    weights: ResolutionWeights,
    duplicate_reference: DuplicateReference | None,
) -> list[FixCandidate]:
    """Return the best candidate in `analysis` and then its alternatives, or [] if a fix is unlikely."""
    scores = _score_candidates(entry, analysis, weights, duplicate_reference)
    if not scores:
        return []
    best_candidate, *other_candidates = sorted(
        scores, key=lambda candidate: _get_sort_key(candidate, scores[candidate])
    )
    if not best_candidate.post.comment.accepted and not _has_likely_fix(entry, best_candidate, scores):
        return []
    alternatives = [
        candidate
        for candidate in other_candidates
        if candidate.confirmed_by
        or candidate.cue == "fixed"
        or (candidate.is_definite and scores[candidate] > _ALTERNATIVE_SCORE_THRESHOLD)
    ]
    return [best_candidate, *alternatives]


def _get_sort_key(candidate: FixCandidate, score: float) -> tuple[bool, float]:
    """Return a key that sorts an accepted `candidate` first, and the others by descending `score`."""
    if candidate.confirmed_by:
        score += _CONFIRMATION_BONUS
    return not candidate.post.comment.accepted, -score


def _has_likely_fix(entry: Entry, best_candidate: FixCandidate, scores: dict[FixCandidate, float]) -> bool:
    """Return whether `scores` reach the thresholds for `best_candidate` and for the state of `entry`."""
    odds = sum(map(math.exp, scores.values()))
    is_open = entry.state == "open"
    if best_candidate.is_definite:
        return odds >= (_DEFINITE_OPEN_ODDS_THRESHOLD if is_open else _DEFINITE_ODDS_THRESHOLD)
    odds_threshold = _TENTATIVE_OPEN_ODDS_THRESHOLD if is_open else _TENTATIVE_ODDS_THRESHOLD
    return odds >= odds_threshold and scores[best_candidate] >= _TENTATIVE_SCORE_THRESHOLD


def _merge_report_candidates(
    reply_candidates: list[FixCandidate], report_candidates: Sequence[FixCandidate]
) -> list[FixCandidate]:
    """Return the ranked `reply_candidates` merged with `report_candidates`, best first.

    A fix that was edited into the report is the reporter's final statement, so it ranks first. A workaround
    in the report ranks below the replies if the best reply is definite.
    """
    workarounds = [candidate for candidate in report_candidates if candidate.cue == "advice"]
    fixes = [candidate for candidate in report_candidates if candidate.cue != "advice"]
    if reply_candidates and reply_candidates[0].is_definite:
        return [*fixes, *reply_candidates, *workarounds]
    return [*fixes, *workarounds, *reply_candidates]


def _build_remedies(
    entry: Entry, ranked_candidates: list[FixCandidate], duplicate_reference: DuplicateReference | None
) -> list[Remedy]:
    """Return the remedies for the top `ranked_candidates` and for `duplicate_reference`, best first."""
    remedies = []
    for candidate in ranked_candidates[: _MAX_ALTERNATIVES + 1]:
        if duplicate_reference and duplicate_reference.post is candidate.post and not candidate.is_definite:
            remedies.append(_build_duplicate_remedy(duplicate_reference))
        else:
            remedies.append(Remedy(_determine_status(entry, candidate), _build_steps(candidate)))
    is_resolved = bool(remedies) and remedies[0].status in ("confirmed", "fixed")
    if duplicate_reference and duplicate_reference.is_definite and not is_resolved:
        other_remedies = [remedy for remedy in remedies if remedy.status != "duplicate"]
        return [_build_duplicate_remedy(duplicate_reference), *other_remedies]
    return remedies


def _build_duplicate_remedy(reference: DuplicateReference) -> Remedy:
    """Return a remedy that quotes `reference`, from an earlier link if its sentence contains none."""
    post = reference.post
    indexes = [reference.segment_index]
    if "REF" not in post.segments[reference.segment_index].normalized_text:
        earlier_segments = post.segments[: reference.segment_index]
        link_indexes = [
            index for index, segment in enumerate(earlier_segments) if "REF" in segment.normalized_text
        ]
        indexes = link_indexes + indexes
    return Remedy("duplicate", (Step(extract_span(post, indexes), post.citation),))


def _determine_status(entry: Entry, candidate: FixCandidate) -> Status:
    """Return "confirmed", "fixed" or "proposed" for `candidate` in the thread `entry`."""
    if candidate.confirmed_by:
        return "confirmed"
    if candidate.kind != "change":
        return "proposed"
    if candidate.post.has_any_cue("fixed", "implicit_fix"):
        return "fixed"
    # A pending change is assumed to be merged if the post links to it and the thread was then closed.
    is_completed = entry.state == "closed" and entry.state_reason != "not_planned"
    return "fixed" if is_completed and extract_fix_urls(candidate.post, entry.url) else "proposed"


def _build_steps(candidate: FixCandidate) -> tuple[Step, ...]:
    """Return a step for `candidate`, followed by one for its confirmation details if it has any."""
    sources = [candidate]
    if candidate.confirmation_details:
        sources.append(candidate.confirmation_details)
    return tuple(
        Step(extract_span(source.post, source.segment_indexes), source.post.citation) for source in sources
    )


def _build_quote(post: Post, segment_indexes: list[int]) -> Quote:
    return Quote(extract_span(post, segment_indexes), post.citation)


def _find_cause(posts: list[Post], ranked_candidates: list[FixCandidate]) -> Quote | None:
    """Return the cause stated in the best of `ranked_candidates`, otherwise the latest one in `posts`."""
    search_order = list(reversed(posts))
    if ranked_candidates:
        search_order.insert(0, ranked_candidates[0].post)
    for post in search_order:
        for index in post.find_segments("cause"):
            normalized_text = post.segments[index].normalized_text
            token_count = normalized_text.count(" ") + 1
            if token_count < _MIN_CAUSE_TOKENS or _SPECULATION_PHRASE.search(normalized_text):
                continue
            if normalized_text.endswith(":"):
                return _build_quote(post, [index])
            return Quote(post.get_source_text(index), post.citation)
    return None


def _find_external_comment_url(remedy: Remedy, thread_url: str) -> str | None:
    """Return the first URL in `remedy` of a comment outside the thread at `thread_url`, or None."""
    for step in remedy.steps:
        for _, url in find_mentions(step.text, thread_url):
            if _COMMENT_URL_SUFFIX.search(url) and canonicalize_url(url) != canonicalize_url(thread_url):
                return url
    return None
