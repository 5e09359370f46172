"""Parses a post into segments, which are sentences and code blocks, and detects the cues of each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from kb.entries import Citation, Comment
from kb.threads.boilerplate import normalize_line
from kb.threads.cues import detect_cues, normalize_sentence
from kb.threads.phrases import Cue
from kb.threads.regions import split_regions

# "skipped" is quoted, hidden or boilerplate text, which a step must not include.
SegmentKind = Literal["sentence", "code", "skipped"]

# A line and its continuation lines: a sentence that was hard-wrapped, or a command with a trailing backslash.
_LOGICAL_LINE = re.compile(r"\S[^\n]*(?:(?<=[^\n]{45}[a-z,])\n(?=[a-z]+ [a-z]+ )[^\n]*|(?<= \\)\n[^\n]+)*")
_SENTENCE_END = re.compile(
    r"[.!?](?<!\be\.g\.)(?<!\bi\.e\.)(?<!\betc\.)(?<!\bvs\.)(?<!^\d\.)[.!?)*_\"]{0,9} +"
)
# Program output, commands and source code that were pasted without a code fence.
_UNFENCED_CODE = re.compile(
    r"[$%❯>{}] |[{}]$|--?[a-z]|\.{0,2}/\w+/|\[[A-Z\d ][^\]]{0,40}\](?![(:]| [a-z])|\d+[-:/]\w+[-:/]\d"
    r"|at \S+\(|File \""
    r"|(?:\(\S+\) )?\S+@\S+[:$#]|[\w.]*(?:Error|Exception):|(?:error|warning|fatal|note)(?:\[\w+\])?: "
    r"|[A-Z]{4,7}[: ] ?\S+[:/]"
    r"|(?:sudo|import|export [A-Z_]+=)\b|[\w.-]+(?: [\w./:-]+){0,3} --?[a-z]\S*(?: (?![a-z]+ [a-z]+ )|$)"
    r"|[\w.\[\]']+ ?= ?\S+$"
    r"|[\w.-]+ {2,}\d\S*$|\"[\w-]+\": "
)
_USER_MENTION = re.compile(r"@([\w-]+)")

# The length of the line prefix that is matched against `_UNFENCED_CODE`.
_MAX_CODE_DETECTION_CHARS = 200
# Longer text is a log whose line breaks were removed, so it is classified as code.
_MAX_SENTENCE_CHARS = 700
# Replies usually quote the start of a long post. The limit avoids a scan of the whole post for each reply.
_MAX_QUOTE_SEARCH_CHARS = 10_000
# Further block quotes of a post are ignored once this many lines have been collected.
_MAX_QUOTED_LINES = 6
_MAX_LINES_PER_QUOTE = 3
_MIN_QUOTED_LINE_CHARS = 13
_MAX_QUOTED_LINE_CHARS = 80
_ISO_DATE_CHARS = len("2024-01-19")
_NO_CUES: frozenset[Cue] = frozenset()


@dataclass(slots=True)
class Segment:
    """A sentence, a code block or skipped text, identified by its offsets in the text of a post."""

    kind: SegmentKind
    start: int
    end: int
    # The output of `normalize_sentence`. Empty unless `kind` is "sentence".
    normalized_text: str = ""
    cues: frozenset[Cue] = _NO_CUES


@dataclass(slots=True, eq=False)
class Post:
    """A parsed comment, or a parsed section of the thread's opening report."""

    comment: Comment
    citation: Citation
    segments: list[Segment]
    # The union of the cues of all segments.
    cues: frozenset[Cue]
    # The first lines of the post's block quotes, which identify the posts that it replies to.
    quoted_lines: list[str]

    @property
    def text(self) -> str:
        """Return the Markdown source of the post."""
        return self.comment.text

    @property
    def author(self) -> str | None:
        """Return the user name of the author, or None if it is unknown."""
        return self.comment.author

    @property
    def is_by_reporter(self) -> bool:
        """Return whether the author opened the thread."""
        return self.comment.role == "reporter"

    def has_any_cue(self, *cues: Cue) -> bool:
        """Return whether any segment has one of `cues`."""
        return not self.cues.isdisjoint(cues)

    def has_code_segment(self) -> bool:
        """Return whether the post contains a code block or unfenced program output."""
        return any(segment.kind == "code" for segment in self.segments)

    def find_segments(self, *cues: Cue) -> list[int]:
        """Return the indexes of the segments that have one of `cues`, in ascending order."""
        if self.cues.isdisjoint(cues):
            return []
        return [index for index, segment in enumerate(self.segments) if not segment.cues.isdisjoint(cues)]

    def get_source_text(self, index: int) -> str:
        """Return the verbatim text of the segment at `index`."""
        segment = self.segments[index]
        return self.text[segment.start : segment.end]

    def join_normalized_text(self, indexes: Iterable[int]) -> str:
        """Return the normalized text of the segments at `indexes`, joined by spaces."""
        return " ".join(self.segments[index].normalized_text for index in indexes)

    def quotes_post(self, other: Post) -> bool:
        """Return whether this post quotes a line of `other`."""
        return any(other.text.find(line, 0, _MAX_QUOTE_SEARCH_CHARS) >= 0 for line in self.quoted_lines)

    def refers_to_post(self, other: Post) -> bool:
        """Return whether this post quotes `other`, links to it or mentions its author."""
        url_fragment = other.comment.url.partition("#")[2]
        mentioned_users = (name.lower() for name in _USER_MENTION.findall(self.text))
        return (
            self.quotes_post(other)
            or bool(url_fragment and url_fragment in self.text)
            or (other.author or "").lower() in mentioned_users
        )


def parse_post(comment: Comment, thread_url: str, boilerplate: frozenset[str]) -> Post:
    """Split `comment` into segments, marking the lines in `boilerplate` as skipped.

    The citation uses `thread_url` if the comment has no URL.
    """
    text = comment.text
    segments: list[Segment] = []
    quoted_lines: list[str] = []
    for kind, start, end in split_regions(text):
        if kind == "prose":
            segments.extend(_split_prose(text, start, end, boilerplate))
            continue
        segments.append(Segment("code" if kind == "code" else "skipped", start, end))
        if kind == "quote" and len(quoted_lines) < _MAX_QUOTED_LINES:
            quoted_lines.extend(_extract_quoted_lines(text[start:end]))
    date = None if comment.date is None else comment.date[:_ISO_DATE_CHARS]
    citation = Citation(comment.url or thread_url, comment.author, comment.role, date)
    cues = _NO_CUES.union(*[segment.cues for segment in segments])
    return Post(comment, citation, segments, cues, quoted_lines)


def _extract_quoted_lines(block_quote: str) -> list[str]:
    """Return the first lines of `block_quote` that are long enough to identify the quoted post."""
    first_lines = block_quote.split("\n", _MAX_LINES_PER_QUOTE)[:_MAX_LINES_PER_QUOTE]
    lines = (line.strip("> \r")[:_MAX_QUOTED_LINE_CHARS] for line in first_lines)
    return [line for line in lines if len(line) >= _MIN_QUOTED_LINE_CHARS]


def _split_prose(text: str, start: int, end: int, boilerplate: frozenset[str]) -> Iterator[Segment]:
    """Yield the segments of the prose region of `text` from `start` to `end`."""
    for line_match in _LOGICAL_LINE.finditer(text, start, end):
        line = line_match[0].rstrip()
        line_offset = line_match.start()
        if boilerplate and normalize_line(line) in boilerplate:
            yield Segment("skipped", line_offset, line_offset + len(line))
        elif _UNFENCED_CODE.match(line[:_MAX_CODE_DETECTION_CHARS]):
            yield Segment("code", line_offset, line_offset + len(line))
        else:
            yield from _split_sentences(line, line_offset)


def _split_sentences(line: str, line_offset: int) -> Iterator[Segment]:
    """Yield a segment for each sentence of `line`, which starts at `line_offset` in its post."""
    start = 0
    for end_match in _SENTENCE_END.finditer(line):
        is_outside_inline_code = line.count("`", start, end_match.start()) % 2 == 0
        if is_outside_inline_code or end_match.start() - start > _MAX_SENTENCE_CHARS:
            yield _parse_sentence(line[start : end_match.end()].rstrip(), line_offset + start)
            start = end_match.end()
    if start < len(line):
        yield _parse_sentence(line[start:], line_offset + start)


def _parse_sentence(sentence: str, start: int) -> Segment:
    """Return the segment for `sentence`, which begins at offset `start` in its post."""
    end = start + len(sentence)
    if len(sentence) > _MAX_SENTENCE_CHARS:
        return Segment("code", start, end)
    normalized_text = normalize_sentence(sentence)
    return Segment("sentence", start, end, normalized_text, detect_cues(normalized_text))
