"""Parses a thread into its problems, each with symptoms and a resolution."""

from dataclasses import replace

from kb.entries import Comment, Entry, Problem
from kb.paste import extract_error_lines
from kb.text.links import find_referenced_urls
from kb.text.tokenization import tokenize_text
from kb.threads.analysis import ThreadAnalysis
from kb.threads.duplicates import DuplicateReference, find_duplicate_reference
from kb.threads.fix_candidates import FixCandidate
from kb.threads.model import ResolutionWeights, load_default_weights
from kb.threads.posts import Post, parse_post
from kb.threads.report import extract_failed_attempts, extract_report_candidates
from kb.threads.resolution import build_problem

# Two errors are the same if this fraction of the words in the first line of one occur in the other.
_SAME_ERROR_THRESHOLD = 0.6
# The number of posts that are tried as the start of a second problem. Each attempt reanalyzes the thread.
_MAX_SPLIT_ATTEMPTS = 3
_MAX_BOT_COMMENT_CHARS = 399


def parse_thread(
    entry: Entry, boilerplate: frozenset[str] = frozenset(), weights: ResolutionWeights | None = None
) -> Entry:
    """Return the thread `entry` with `problems`, `links` and `duplicate_of` extracted from its text.

    Values that `entry` already has are kept. Lines in `boilerplate` are ignored. Fix candidates are scored
    with `weights`, or with the default weights if it is None.
    """
    posts = parse_replies(entry, boilerplate)
    duplicate_reference = find_duplicate_reference(entry, posts)
    problems = entry.problems
    if not problems:
        problems = _extract_problems(
            entry, posts, duplicate_reference, boilerplate, weights or load_default_weights()
        )
    original_url = None
    if duplicate_reference and duplicate_reference.is_definite:
        original_url = duplicate_reference.url
    texts = (entry.text, *(comment.text for comment in entry.comments if _is_visible_human_comment(comment)))
    linked_urls = (url for text in texts for url in find_referenced_urls(text, entry.url))
    return replace(
        entry,
        problems=problems,
        links=tuple(dict.fromkeys((*entry.links, *linked_urls))),
        duplicate_of=entry.duplicate_of or original_url,
    )


def parse_replies(entry: Entry, boilerplate: frozenset[str]) -> list[Post]:
    """Parse the comments of `entry` that can be relevant to its fix, ignoring lines in `boilerplate`.

    A bot's advice is canned, so a bot comment is included only if it names the fixing release or change.
    """
    posts = []
    for comment in entry.comments:
        is_bot = comment.role == "bot"
        if comment.minimized or (is_bot and len(comment.text) > _MAX_BOT_COMMENT_CHARS):
            continue
        post = parse_post(comment, entry.url, boilerplate)
        if not is_bot or _announces_fix(post):
            posts.append(post)
    return posts


def _is_visible_human_comment(comment: Comment) -> bool:
    return comment.role != "bot" and not comment.minimized


def _announces_fix(post: Post) -> bool:
    """Return whether `post` names a version or a change that contains the fix."""
    fix_text = post.join_normalized_text(post.find_segments("fixed"))
    return "VERSION" in fix_text or "CHANGE" in fix_text


def _extract_problems(
    entry: Entry,
    posts: list[Post],
    duplicate_reference: DuplicateReference | None,
    boilerplate: frozenset[str],
    weights: ResolutionWeights,
) -> tuple[Problem, ...]:
    """Return the problem reported in `entry`, followed by a second problem if `posts` resolve one."""
    symptom = _extract_symptom(entry.text) or _extract_symptom(entry.title)
    analysis, second_problem = _split_thread(entry, posts, symptom, weights)
    report_candidates = extract_report_candidates(entry, boilerplate)
    problem = build_problem(entry, analysis, weights, report_candidates, duplicate_reference)
    failed_attempts = extract_failed_attempts(entry, analysis.posts, boilerplate)
    failure_quotes = (*problem.resolution.did_not_work, *failed_attempts)
    resolution = replace(problem.resolution, did_not_work=failure_quotes)
    problem = replace(problem, symptoms=(symptom,) if symptom else (), resolution=resolution)
    return (problem, second_problem) if second_problem else (problem,)


def _extract_symptom(text: str) -> str:
    """Return the error lines in `text`, or its warnings if it has no error.

    A warning that accompanies an error is usually unrelated to it.
    """
    lines = extract_error_lines(text)
    errors = [line for line in lines if line.role != "warning"]
    return "\n".join(line.text for line in errors or lines)


def _split_thread(
    entry: Entry, posts: list[Post], symptom: str, weights: ResolutionWeights
) -> tuple[ThreadAnalysis, Problem | None]:
    """Return the analysis of the `posts` about the reported `symptom`, and a second problem or None.

    A second problem must have a different error and a separate remedy.
    """
    start_indexes = [index for index, post in enumerate(posts[:-1]) if symptom and _may_start_problem(post)]
    for start_index in start_indexes[:_MAX_SPLIT_ATTEMPTS]:
        start_post = posts[start_index]
        related_posts = _find_related_posts(start_post, posts[start_index + 1 :])
        if not related_posts:
            continue
        second_symptom = _extract_symptom(start_post.text)
        if not second_symptom or _is_same_error(second_symptom, symptom):
            continue
        second_analysis = ThreadAnalysis(entry, related_posts, start_post.author)
        if not any(_is_remedy_for(start_post, candidate) for candidate in second_analysis.fix_candidates):
            continue
        second_problem = build_problem(entry, second_analysis, weights)
        if not second_problem.resolution.steps:
            continue
        excluded_posts = {start_post, *related_posts}
        main_analysis = ThreadAnalysis(entry, [post for post in posts if post not in excluded_posts])
        if start_post.is_by_reporter:
            open_candidates = [
                candidate
                for candidate in main_analysis.fix_candidates
                if not candidate.has_failed and candidate.kind != "explanation"
            ]
            if not open_candidates:
                continue
            if second_problem.resolution.status == "confirmed":
                # The reporter's final success implies that the latest advice resolved the first error.
                open_candidates[-1].confirmed_by.append(start_post)
        return main_analysis, replace(second_problem, symptoms=(second_symptom,))
    return ThreadAnalysis(entry, posts), None


def _may_start_problem(post: Post) -> bool:
    """Return whether `post` may report a second problem.

    Further logs from the reporter usually show the same failure in more detail, so they count only if the
    post states that the error is new.
    """
    if "advice" in post.cues and not post.is_by_reporter:
        return False
    if "new_error" in post.cues:
        return True
    is_other_affected_user = not post.is_by_reporter and "affected" in post.cues
    return is_other_affected_user and "worked" not in post.cues and post.has_code_segment()


def _is_remedy_for(start_post: Post, candidate: FixCandidate) -> bool:
    """Return whether `candidate` is a remedy for the second problem that `start_post` reports.

    An unconfirmed fix by the same author does not count: a maintainer who posts another failing example
    and then fixes it has fixed the originally reported problem.
    """
    if candidate.confirmed_by:
        return True
    return candidate.kind != "explanation" and candidate.post.author != start_post.author


def _find_related_posts(start_post: Post, later_posts: list[Post]) -> list[Post]:
    """Return the `later_posts` that discuss the error in `start_post`.

    A new error from the reporter becomes the subject of the rest of the thread. Another user's error is
    discussed only in that user's posts and in the replies to `start_post`.
    """
    if start_post.is_by_reporter:
        return later_posts
    return [
        post
        for post in later_posts
        if not post.is_by_reporter and (post.author == start_post.author or post.refers_to_post(start_post))
    ]


def _is_same_error(symptom: str, other_symptom: str) -> bool:
    """Return whether most words in the first line of `symptom` occur in `other_symptom`."""
    first_line_words = set(tokenize_text(symptom.partition("\n")[0]))
    shared_words = first_line_words.intersection(tokenize_text(other_symptom))
    return len(shared_words) >= _SAME_ERROR_THRESHOLD * len(first_line_words)
