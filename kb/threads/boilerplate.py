"""Learns the template lines and canned replies of a source from its threads, and removes them from text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from kb.entries import Entry
from kb.paste import extract_error_lines
from kb.threads.cues import detect_cues, normalize_sentence
from kb.threads.phrases import Cue
from kb.threads.regions import split_regions

# A line can occur fewer times than this by chance.
_MIN_OCCURRENCES = 5
# A template occurs in a significant fraction of a tracker's reports. A rarer sentence without template
# markup may be program output.
_TEMPLATE_FREQUENCY_THRESHOLD = 0.02
# Shorter replies ("Closing.", "Same here") recur without being canned.
_MIN_CANNED_REPLY_WORDS = 7
_MIN_LINE_CHARS = 4
_MAX_LINE_CHARS = 599

_USER_MENTION = re.compile(r"@[\w-]+")
_TEMPLATE_MARKUP = re.compile(r"#{1,6} |[-*] \[[ x]\] |\*\*.*\*\*:?$|_.*_$")
_PROSE_SENTENCE = re.compile(r"(?:[-*] |\d\. )?[a-z]+,?(?: [a-z]+\b.*[.:?!)]|:)$")
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?]) ")
_QUOTE_PREFIX = re.compile(r"(?m)^[ >]+")
_ERROR_KEYWORD = re.compile(
    r"(?:error|fail|exception|cannot|can't|could not|unable|not found|denied|panic|fatal)"
)
# A reply with one of these cues is kept however often it recurs.
_INFORMATIVE_CUES: frozenset[Cue] = frozenset(
    {"advice", "fixed", "implicit_fix", "worked", "duplicate", "reopened", "explanation"}
)


def learn_boilerplate(entries: Iterable[Entry]) -> frozenset[str]:
    """Return the normalized template lines and canned replies that recur in the threads among `entries`."""
    reporters_by_line: defaultdict[str, set[str]] = defaultdict(set)
    thread_counts_by_reply_line: Counter[str] = Counter()
    thread_count = 0
    for entry in entries:
        if entry.kind != "thread":
            continue
        thread_count += 1
        for line in _extract_prose_lines(entry.text):
            reporters_by_line[line].add(entry.author or entry.key)
        reply_lines = {line for comment in entry.comments for line in _extract_prose_lines(comment.text)}
        thread_counts_by_reply_line.update(reply_lines)
    template_lines = (
        line
        for line, reporters in reporters_by_line.items()
        if len(reporters) >= _MIN_OCCURRENCES and _is_template_line(line, len(reporters) / thread_count)
    )
    canned_replies = (
        line
        for line, count in thread_counts_by_reply_line.items()
        if count >= _MIN_OCCURRENCES and _is_canned_reply(line)
    )
    return frozenset((*template_lines, *canned_replies))


def strip_boilerplate(text: str, boilerplate: frozenset[str]) -> str:
    """Return `text` without the lines in `boilerplate`, hidden text and quoted replies."""
    kept_texts = []
    for kind, start, end in split_regions(text):
        region_text = text[start:end]
        if kind == "prose" and boilerplate:
            lines = region_text.split("\n")
            kept_texts.append("\n".join(line for line in lines if normalize_line(line) not in boilerplate))
        elif kind == "quote":
            # Authors also format program output as a block quote, and its error lines must stay searchable.
            if _ERROR_KEYWORD.search(region_text.lower()):
                quoted_errors = extract_error_lines(_QUOTE_PREFIX.sub("", region_text))
                kept_texts.append("\n".join(line.text for line in quoted_errors))
        elif kind != "hidden":
            kept_texts.append(region_text)
    return "".join(kept_texts).strip()


def normalize_line(line: str) -> str:
    """Return `line` as it is stored in a boilerplate set: stripped, in lower case and without user names."""
    normalized_line = line.strip().lower()
    return _USER_MENTION.sub("@", normalized_line) if "@" in normalized_line else normalized_line


def _extract_prose_lines(text: str) -> Iterator[str]:
    """Yield the normalized prose lines of `text` that are within the length limits."""
    for kind, start, end in split_regions(text):
        if kind != "prose":
            continue
        for line in text[start:end].split("\n"):
            if _MIN_LINE_CHARS <= len(line) <= _MAX_LINE_CHARS:
                yield normalize_line(line)


def _is_template_line(line: str, frequency: float) -> bool:
    """Return whether `line`, which has `frequency` distinct reporters per thread, is from a template."""
    if _TEMPLATE_MARKUP.match(line):
        return not extract_error_lines(line.strip("#*_ "))
    return (
        frequency >= _TEMPLATE_FREQUENCY_THRESHOLD
        and bool(_PROSE_SENTENCE.match(line))
        and not _mentions_error(line)
    )


def _is_canned_reply(line: str) -> bool:
    """Return whether the recurring `line` is long prose that contains no error and no informative cue."""
    word_count = line.count(" ") + 1
    if word_count < _MIN_CANNED_REPLY_WORDS or not _PROSE_SENTENCE.match(line) or _mentions_error(line):
        return False
    sentences = _SENTENCE_BOUNDARY.split(line)
    return not any(detect_cues(normalize_sentence(sentence)) & _INFORMATIVE_CUES for sentence in sentences)


def _mentions_error(line: str) -> bool:
    return bool(_ERROR_KEYWORD.search(line) or extract_error_lines(line))
