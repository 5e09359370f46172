"""Splitting of a language model's output into sentences, and validation of each against its sources."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kb.text.cautions import build_caution
from kb.text.tokenization import tokenize_text
from service.models.remedies import collapse_whitespace

# The minimum fraction of a sentence's content words that must occur in its cited sources.
SOURCE_OVERLAP_THRESHOLD = 0.6
MIN_CONTENT_WORD_CHARS = 4

_CITATION_MARKER = r"\[\d{1,3}(?:, ?\d{1,3}){0,9}\]"
_CITATION_PATTERN = re.compile(rf" ?(?<![\w]){_CITATION_MARKER}")
# A citation may follow the full stop, so a sentence is complete only once the next one starts.
_SENTENCE_END_PATTERN = re.compile(rf"(?<=\D[.!?])(?: ?{_CITATION_MARKER}){{0,9}}\.? +(?=[^\s\[])|\n")
_CODE_SPAN_PATTERN = re.compile(r"`+([^`]+)`+")
_LIST_MARKER_PATTERN = re.compile(r"^(?:[-*]|\d{1,2}[.)]) +")
# Any other token (a flag, path, URL, version, assignment or identifier) must occur verbatim in a source.
_PLAIN_WORD_PATTERN = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
# Commands that consist of plain words, which a model may write without backticks.
_UNQUOTED_COMMAND_PATTERN = re.compile(
    r"\b(?:sudo|rm|dd|mv|cp|chmod|chown|curl|wget|ssh|pkill|killall|systemctl|modprobe|rmmod|mkfs)(?: \S+)"
    r"|\b(?:pip|npm|yarn|apt|yum|dnf|brew|conda|cargo|gem|git|docker|kubectl|helm)(?: \S+){1,2}"
)
_PUNCTUATION = ".,;:!?()\"'“”"
_NEGATION_WORDS = frozenset(tokenize_text("not no never avoid cannot without"))


@dataclass(frozen=True, slots=True)
class GroundedSentence:
    """A sentence that its cited sources support, without citation markers."""

    text: str
    # Zero-based indexes into the list of sources.
    source_indexes: tuple[int, ...]


def split_sentences(chunks: Iterable[str]) -> Iterator[str]:
    """Yield each sentence of the streamed `chunks` once it is complete. An incomplete last one is dropped."""
    buffer = ""
    for chunk in chunks:
        buffer += chunk
        while (end := _find_sentence_end(buffer)) is not None:
            sentence = buffer[:end].strip()
            buffer = buffer[end:]
            if sentence:
                yield sentence


def validate_sentence(sentence: str, sources: Sequence[str]) -> GroundedSentence | None:
    """Return `sentence` without its citation markers, or None unless the `sources` that it cites support it.

    A sentence is rejected if it adds a command, a literal, a negation or a harmful action to its sources.
    """
    markers = "".join(_CITATION_PATTERN.findall(sentence))
    source_indexes = tuple(dict.fromkeys(int(number) - 1 for number in re.findall(r"\d+", markers)))
    if not source_indexes or not all(0 <= index < len(sources) for index in source_indexes):
        return None
    text = _LIST_MARKER_PATTERN.sub("", _CITATION_PATTERN.sub("", sentence).strip())
    source = "\n".join(sources[index] for index in source_indexes)
    if not _are_literals_supported(text, source) or not _are_words_supported(text, source):
        return None
    if build_caution(text) and not build_caution(source):
        return None
    return GroundedSentence(text, source_indexes)


def _find_sentence_end(text: str) -> int | None:
    """Return the offset after the first sentence of `text`. Punctuation in a code span does not end one."""
    for boundary in _SENTENCE_END_PATTERN.finditer(text):
        if boundary.group() == "\n" or text.count("`", 0, boundary.start()) % 2 == 0:
            return boundary.end()
    return None


def _are_literals_supported(text: str, source: str) -> bool:
    """Return whether every code span, command and technical token of `text` occurs in `source`."""
    prose = _CODE_SPAN_PATTERN.sub(" , ", text)
    if "`" in prose:
        return False
    literals = [
        token for token in _strip_punctuation(prose).split() if not _PLAIN_WORD_PATTERN.fullmatch(token)
    ]
    literals += _UNQUOTED_COMMAND_PATTERN.findall(prose)
    # The padding makes the search match whole tokens, so that `rm -r /` is not found in `rm -r /tmp/x`.
    padded_source = f" {_strip_punctuation(source)} "
    if any(f" {_strip_punctuation(literal)} " not in padded_source for literal in literals):
        return False
    return all(_contains_code(source, code) for code in _CODE_SPAN_PATTERN.findall(text))


def _are_words_supported(text: str, source: str) -> bool:
    """Return whether enough content words of `text` occur in `source`, and `text` adds no negation."""
    text_words = set(tokenize_text(text))
    source_words = set(tokenize_text(source))
    # A negation reverses the meaning even if every other word is from the source.
    if text_words & _NEGATION_WORDS and not source_words & _NEGATION_WORDS:
        return False
    content_words = {word for word in text_words if len(word) >= MIN_CONTENT_WORD_CHARS}
    if not content_words:
        return False
    return len(content_words & source_words) >= SOURCE_OVERLAP_THRESHOLD * len(content_words)


def _contains_code(source: str, code: str) -> bool:
    """Return whether `source` contains `code` verbatim, starting and ending at token boundaries."""
    pattern = rf"(?<![^\s`(]){re.escape(collapse_whitespace(code))}(?=[.,;:)]?(?:[\s`]|$))"
    return bool(re.search(pattern, collapse_whitespace(source)))


def _strip_punctuation(text: str) -> str:
    """Return the tokens of `text` without backticks or surrounding punctuation, joined by single spaces."""
    return collapse_whitespace(
        " ".join(token.strip(_PUNCTUATION) for token in text.replace("`", " ").split())
    )
