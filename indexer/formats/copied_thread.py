"""Parses a thread copied from a browser as plain text, with page boilerplate and no post delimiters."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from dateutil import parser as date_parser

from indexer.formats.copied_thread_patterns import (
    ACCEPTED_BADGE_PATTERN,
    BOILERPLATE_LINE_PATTERN,
    BYLINE_PATTERNS,
    COMMENT_SIGNATURE_PATTERN,
    CONVERSATION_CUE_PATTERN,
    ISSUE_STATE_PATTERN,
    MAINTAINER_BADGE_PATTERN,
    MISSING_LINE_BREAK_PATTERN,
    MONTH_AND_YEAR_PATTERN,
    NUMBERED_TITLE_PATTERN,
    PAGE_FOOTER_PATTERN,
    PAGE_HEADER_PATTERN,
    POST_SIGNATURE_PATTERN,
    REPORT_HEADING_PATTERN,
    REPOSITORY_NAME_PATTERN,
    TIMELINE_EVENT_PATTERN,
)
from kb.entries import Comment, Entry, Role, State
from kb.paste import extract_error_lines

_REPLY_VERB_PATTERN = re.compile(r"\s(?:commented|replied|added a comment|»)\s")
_BREAK_BEFORE_MENTION_PATTERN = re.compile(
    r"\n(?=(?:(?:Hi|Hello|Hey|Thanks),? )?@[\w-]+[,:]?(?:\n| [A-Za-z]))"
)
_VIEW_COUNT_PATTERN = re.compile(r"^Viewed .{1,20} times$", re.MULTILINE)
_LEADING_SCORE_PATTERN = re.compile(r"\A(?:-?\d{1,5}\n+)+")
_QUESTION_METADATA_PATTERN = re.compile(r"\n(?:Ask Question|Asked )")
_YEAR_PATTERN = re.compile(r"\d{4}|/\d\d$|\d '\d\d")
_BOT_NAME_SUFFIXES = ("[bot]", "-bot", "github-actions")
# How far above a byline its author's badge may be.
_MAX_BADGE_LOOKBEHIND_CHARS = 60
_MAX_BADGE_LOOKBEHIND_LINES = 2
# Without a numbered title, the title is the longest of this many lines at the end of the header.
_MAX_TITLE_CANDIDATE_LINES = 3
_MAX_GENERATED_TITLE_CHARS = 120


@dataclass(slots=True)
class _Post:
    text: str
    author: str | None = None
    date: str | None = None
    is_bot: bool = False
    badges: list[str] = field(default_factory=list)


def parse_copied_thread(text: str, key: str, fallback_url: str) -> Entry | None:
    """Return the thread in `text` as an entry with `key`, or None if `text` is not a copied thread.

    The entry is cited to `fallback_url` unless the page shows a GitHub repository and an issue number.
    """
    page = "\n".join(line.rstrip() for line in text.replace("\xa0", " ").splitlines())
    header, posts = _split_at_signatures(page) or _split_at_bylines(page)
    if not posts:
        return None
    state_match = ISSUE_STATE_PATTERN.search(header)
    state: State | None = None
    if state_match:
        state = "open" if state_match["state"] == "Open" else "closed"
    report = posts[0]
    if trailing_report := _detach_trailing_report(posts):
        reporter = state_match["name"] if state_match else None
        report = _Post(trailing_report, reporter or posts[0].author)
    replies = [post for post in posts if post is not report and post.text]
    return Entry(
        key=key,
        kind="thread",
        title=_extract_title(header, report.text),
        url=_build_issue_url(header) or fallback_url,
        text=report.text,
        author=report.author,
        date=report.date,
        comments=tuple(_build_comment(post, report.author) for post in replies),
        state=state,
    )


def _split_at_bylines(page: str) -> tuple[str, list[_Post]]:
    """Return the header and the posts of `page`, in a layout that has a byline above each post."""
    bylines = _find_bylines(page)
    if not bylines or not _is_thread(page, bylines):
        return "", []
    end_offsets = [byline.start() for byline in bylines[1:]]
    end_offsets.append(_find_footer_offset(page, bylines[-1].end()))
    author_names = {byline["name"] for byline in bylines}
    posts: list[_Post] = []
    for byline, end_offset in zip(bylines, end_offsets, strict=True):
        body = _strip_timeline_events(page[byline.end() : end_offset], author_names)
        if "\ncommented\n" in byline[0]:
            body = MISSING_LINE_BREAK_PATTERN.sub("\n", body)
        post = _build_post(body, byline, author_names)
        post.badges += _find_badges_above(page, byline.start())
        # GitHub's new layout repeats each byline, which produces an empty post by the same author.
        if posts and not posts[-1].text and posts[-1].author == post.author:
            post.badges += posts.pop().badges
        posts.append(post)
    first_byline = bylines[0]
    if len(posts) == 1 and "opened this issue" in first_byline[0]:
        posts = _split_at_mentions(page[first_byline.end() : end_offsets[0]], posts[0])
    return page[: first_byline.start()], posts


def _find_bylines(page: str) -> list[re.Match[str]]:
    """Return the bylines in `page` in order, without any that overlaps the preceding match."""
    matches = [match for pattern in BYLINE_PATTERNS for match in pattern.finditer(page)]
    matches.sort(key=re.Match.start)
    return matches[:1] + [match for previous, match in pairwise(matches) if match.start() >= previous.end()]


def _find_footer_offset(page: str, start_offset: int) -> int:
    """Return the offset of the first footer line in `page` from `start_offset`, or the page's length."""
    footer = PAGE_FOOTER_PATTERN.search(page, start_offset)
    return footer.start() if footer else len(page)


def _find_badges_above(page: str, byline_offset: int) -> list[str]:
    """Return the maintainer badges just before `byline_offset`, where GitHub's old layout puts them."""
    preceding_text = page[max(0, byline_offset - _MAX_BADGE_LOOKBEHIND_CHARS) : byline_offset]
    preceding_lines = preceding_text.split("\n")[:-1]
    return [
        line
        for line in preceding_lines[-_MAX_BADGE_LOOKBEHIND_LINES:]
        if MAINTAINER_BADGE_PATTERN.match(line)
    ]


def _strip_timeline_events(body: str, author_names: set[str]) -> str:
    """Return `body` up to its first timeline event, such as a label change, an assignment or a closing.

    A line counts as an event only if it begins with an avatar or with one of `author_names`.
    """
    for event in TIMELINE_EVENT_PATTERN.finditer(body):
        if event["avatar"] or event["name"] in author_names:
            return body[: event.start()]
    return body


def _is_thread(page: str, bylines: list[re.Match[str]]) -> bool:
    """Return whether `page` is a thread. Logs and changelogs also have lines that match as `bylines`."""
    header = page[: bylines[0].start()]
    if any("opened this issue" in byline[0] for byline in bylines) or ISSUE_STATE_PATTERN.search(header):
        return True
    if len(bylines) == 1:
        return "commented" in bylines[0][0] and bool(NUMBERED_TITLE_PATTERN.search(header))
    reply_count = sum(1 for byline in bylines if _REPLY_VERB_PATTERN.search(byline[0]))
    if reply_count >= 2:
        return True
    author_names = {byline["name"] for byline in bylines}
    return len(author_names) > 1 and bool(CONVERSATION_CUE_PATTERN.search(page))


def _split_at_mentions(body: str, report: _Post) -> list[_Post]:
    """Split `body`, which has no bylines, into posts at each line that begins with an @mention.

    The first post has the author and date of `report`.
    """
    first_body, *reply_bodies = _BREAK_BEFORE_MENTION_PATTERN.split(body)
    report_text, _ = _strip_boilerplate(first_body, set())
    posts = [_Post(report_text, report.author, report.date)]
    for reply_body in reply_bodies:
        mentioned_name = reply_body.partition("@")[2].split()[0].rstrip(",:")
        # A reply that mentions someone other than the reporter was most likely written by the reporter.
        author = None if mentioned_name == report.author else report.author
        posts.append(_Post(reply_body.strip(), author))
    return posts


def _split_at_signatures(page: str) -> tuple[str, list[_Post]] | None:
    """Return the header and the posts of `page` if it has a signature below each post, otherwise None."""
    post_signatures = list(POST_SIGNATURE_PATTERN.finditer(page))
    if not post_signatures or post_signatures[0]["verb"] != "asked":
        return None
    question_signature = post_signatures[0]
    view_count = _VIEW_COUNT_PATTERN.search(page[: question_signature.start()])
    header = page[: view_count.end()] if view_count else page.lstrip().partition("\n")[0]
    footer_offset = _find_footer_offset(page, post_signatures[-1].end())
    comment_signatures = COMMENT_SIGNATURE_PATTERN.finditer(page, question_signature.end(), footer_offset)
    posts = []
    offset = page.index(header) + len(header)
    for signature in sorted([*post_signatures, *comment_signatures], key=re.Match.start):
        post = _build_post(page[offset : signature.start()], signature, set())
        # The site renders each post's score above its text.
        post.text = _LEADING_SCORE_PATTERN.sub("", post.text)
        posts.append(post)
        offset = signature.end()
    return _QUESTION_METADATA_PATTERN.split(header)[0], posts


def _build_post(body: str, byline: re.Match[str], author_names: set[str]) -> _Post:
    """Return the post in `body`, with the author and date from `byline`, which may also be a signature."""
    text, badges = _strip_boilerplate(body, author_names)
    author = byline["name"]
    is_bot = bool(byline.groupdict().get("bot")) or author.lower().endswith(_BOT_NAME_SUFFIXES)
    return _Post(text, author, _parse_date(byline["date"]), is_bot, badges)


def _is_boilerplate(line: str) -> bool:
    return not line or bool(BOILERPLATE_LINE_PATTERN.match(line) or ACCEPTED_BADGE_PATTERN.match(line))


def _strip_boilerplate(body: str, author_names: set[str]) -> tuple[str, list[str]]:
    """Return `body` without leading and trailing boilerplate, and the removed lines that may be its badges.

    A trailing "@name" line for one of `author_names` is a copied avatar, and is removed. A leading one is
    a mention, and is kept.
    """
    lines = body.split("\n")
    end = len(lines)
    while end > 0 and (_is_boilerplate(lines[end - 1]) or lines[end - 1].lstrip("@") in author_names):
        end -= 1
    start = 0
    while start < end and _is_boilerplate(lines[start]):
        start += 1
    badges = [line for line in lines[:start] if line]
    # A role badge after the text belongs to the next byline, so only an accepted badge counts there.
    badges += [line for line in lines[end:] if ACCEPTED_BADGE_PATTERN.match(line)]
    return "\n".join(lines[start:end]).strip(), badges


def _parse_date(date_text: str | None) -> str | None:
    """Return `date_text` as an ISO 8601 date, or None if it is incomplete, invalid or relative.

    A relative date cannot be resolved, because the date on which the page was copied is unknown.
    """
    if not date_text or not _YEAR_PATTERN.search(date_text) or MONTH_AND_YEAR_PATTERN.fullmatch(date_text):
        return None
    try:
        return date_parser.parse(date_text).date().isoformat()
    except ValueError:
        return None


def _detach_trailing_report(posts: list[_Post]) -> str | None:
    """Remove the report from the end of the last of `posts` and return it. Return None if it is not there."""
    first_post = posts[0]
    last_post = posts[-1]
    headings = list(REPORT_HEADING_PATTERN.finditer(last_post.text))
    if len(posts) < 2 or len(headings) < 2 or headings[0].start() == 0:
        return None
    if REPORT_HEADING_PATTERN.search(first_post.text) or extract_error_lines(first_post.text):
        return None
    report_offset = headings[0].start()
    report_text = last_post.text[report_offset:]
    last_post.text = last_post.text[:report_offset].rstrip()
    return report_text


def _extract_title(header: str, report_text: str) -> str:
    """Return the title in `header` or, if it has none, the first error or first line of `report_text`."""
    if numbered_title := NUMBERED_TITLE_PATTERN.search(header):
        return numbered_title["title"]
    if candidate_lines := [line for line in header.split("\n") if _is_title_candidate(line)]:
        return max(candidate_lines[-_MAX_TITLE_CANDIDATE_LINES:], key=len)
    errors = extract_error_lines(report_text)
    title = errors[0].text if errors else report_text.partition("\n")[0]
    return title[:_MAX_GENERATED_TITLE_CHARS]


def _is_title_candidate(line: str) -> bool:
    return " " in line and not (
        PAGE_HEADER_PATTERN.match(line)
        or ISSUE_STATE_PATTERN.match(line)
        or BOILERPLATE_LINE_PATTERN.match(line)
    )


def _build_issue_url(header: str) -> str | None:
    """Return the GitHub URL for the repository and issue number in `header`, or None if either is absent."""
    numbered_title = NUMBERED_TITLE_PATTERN.search(header)
    if not numbered_title:
        return None
    repository = REPOSITORY_NAME_PATTERN.search(header)
    if not repository:
        return None
    owner, repository_name = repository.groups()
    return f"https://github.com/{owner}/{repository_name}/issues/{numbered_title['number']}"


def _build_comment(post: _Post, reporter: str | None) -> Comment:
    """Return `post` as a comment in a thread that `reporter` opened."""
    role: Role = "user"
    if post.is_bot:
        role = "bot"
    elif post.author and post.author == reporter:
        role = "reporter"
    elif any(MAINTAINER_BADGE_PATTERN.match(badge) for badge in post.badges):
        role = "maintainer"
    is_accepted = any(ACCEPTED_BADGE_PATTERN.match(badge) for badge in post.badges)
    return Comment(post.text, post.author, role, post.date, accepted=is_accepted)
