"""Find the error messages in a manual, both in code blocks and inline in its titles and sentences."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from textwrap import dedent

from kb.manuals.passages import Passage, strip_list_marker
from kb.paste import extract_error_lines

ERROR_ID_PATTERN = re.compile(r"[A-Z][A-Z_-]{0,20}\d{3,6}[A-Z]?|[A-Z_]{0,30}ERR(?:OR)?_[A-Z_]+")
# Words in a title or path that indicate troubleshooting content.
TROUBLESHOOTING_PATTERN = re.compile(
    r"error|exception|\b(?:fail|trouble-?shoot|crash|warning|issues?\b|problems?\b|fault|panic|cannot|can't"
    r"|unable|could not|not found|denied|refused|timed? ?out|unsupported|invalid|hang(?:s|ing)?\b)",
    re.IGNORECASE,
)
# "…fails with the following message:", "If you see an error like below, …"
_SAMPLE_INTRODUCTION_PATTERN = re.compile(
    r"\b(?:following|this|these|similar|below)\W+(?:\w+ ){0,2}(?:error|message|warning|exception|failure)"
    r"|\b(?:error|message|warning|exception)s?\W+(?:\w+ ){0,4}(?:like|similar to|such as|below|as follows)\b"
    r"|\b(?:error|message|warning|exception|fails? with)s?:$",
    re.IGNORECASE,
)
# "…crashes with ValueError: bad size"
_EXCEPTION_MESSAGE_PATTERN = re.compile(r"(?<![\w.])[\w.]+(?:Error|Exception): \S")
# Matches the output of a failing program, but not source code that handles errors.
_FAILURE_OUTPUT_PATTERN = re.compile(
    r"\b(?:ERROR|FATAL|WARN(?:ING)?|CRITICAL|Traceback|Segmentation fault|Aborted|Killed)(?![\w=])"
    r"|(?:Error|Exception): \S|(?i:\b(?:error|fatal|warning|panic)(?:\[\w+\])?: \S)"
    # "0 failed" and "Failed compilations: 0" report success.
    r"|(?i:(?<!\b0 )\b(?:failed(?![\w ]{0,20}: 0\b)|cannot|could not|unable to|not found|no such|denied)\b)"
)
# Detects output regardless of the fence's language, because authors often tag a traceback as `python`.
_TRACEBACK_PATTERN = re.compile(r"^ *(?:Traceback \(|[\w.]*(?:Error|Exception): \S|\[?ERROR\b)", re.MULTILINE)
_OUTPUT_LANGUAGE_PATTERN = re.compile(
    r"|te?xt|none|default|plain\w*|output|logs?|console|shell\S*|(?:ba|z)?sh|pytb"
)
_COMMAND_LINE_PATTERN = re.compile(
    r"\s*(?:[$#%>] |>>>|//|\./|--?\w|(?:\([\w.-]+\) ?)?\[?[\w.-]+@\S+(?: ~\])?[$#] "  # Prompts and comments.
    r"|[A-Z_]+=\S*(?:$| [\w./-]+(?: |$))|[\w.\[\]'\"]+ = |[\w.]+\(.*\)$"  # Assignments and calls.
    r"|(?:sudo|export|cd|ls|cat|echo|pip3?|python3?|apt(?:-get)?|yum|dnf|npm|git|docker|kubectl|curl|wget"
    r"|source|import|from|def|class|raise|conda|make|grep|rm|mkdir|cp|mv|ssh|aws|helm|systemctl) )"
)
_FENCED_BLOCK_PATTERN = re.compile(
    r"^ *(?:[-*+] +|\d+[.)] +)?(`{3,}+|~{3,}+)([^`\n]*)\n(.*?)(?:^ *\1|\Z)", re.M | re.S
)
_QUOTED_TEXT_PATTERN = re.compile(
    r"`([^`]{1,400})`|“([^“”]{1,400})”|\B\"([^\"]{1,400})\"|\B'([^']{1,400})'\B"
)
_MARKUP_PATTERN = re.compile(r"`|\*\*\w")
# An opening sentence which implies that the section's title is an error message.
_TITLE_EXPLANATION_PATTERN = re.compile(
    r"This (?:error|message|warning) (?:is caused|means|indicates|occurs|appears)"
)
# Shorter text is usually a name or a phrase, and as a symptom it would match too many queries.
_MIN_MESSAGE_CHARS = 16
_MIN_MESSAGE_WORDS = 3
# Only the end of a paragraph is searched for a phrase that introduces the next block.
_MAX_INTRODUCTION_CHARS = 400
# Only this much sample output is searched for duplicates of inline messages.
_MAX_SAMPLE_SEARCH_CHARS = 20_000


def find_output_samples(
    text: str, passages: list[Passage], is_troubleshooting: bool
) -> Iterator[tuple[Passage, str]]:
    """Yield the passage and output of each code block in the `passages` of `text` that shows a symptom.

    Unless `is_troubleshooting` is true, a block must both report a failure and be introduced as an error.
    """
    has_remedy = any(passage.role == "remedy" for passage in passages)
    previous_passage_tail = ""
    for passage in passages:
        span = text[passage.start : passage.end]
        offset = 0
        for block_match in _FENCED_BLOCK_PATTERN.finditer(span):
            preceding_text = span[offset : block_match.start()] or previous_passage_tail
            introduction = " ".join(preceding_text[-_MAX_INTRODUCTION_CHARS:].split())
            is_introduced = bool(_SAMPLE_INTRODUCTION_PATTERN.search(introduction))
            offset = block_match.end()
            previous_passage_tail = ""
            _, info_string, content = block_match.groups()
            output = _extract_output(info_string, content)
            if not output:
                continue
            if passage.role in ("remedy", "supplementary"):
                is_sample = is_introduced and bool(_FAILURE_OUTPUT_PATTERN.search(output))
            elif _FAILURE_OUTPUT_PATTERN.search(output):
                is_sample = is_troubleshooting or is_introduced
            elif is_troubleshooting and not _COMMAND_LINE_PATTERN.match(content):
                # With no failure keyword, the block's position or the paste parser must identify it.
                is_in_symptom_position = passage.role == "symptom" or (has_remedy and passage is passages[0])
                is_sample = (
                    is_introduced or is_in_symptom_position or bool(extract_error_lines(block_match[0]))
                )
            else:
                is_sample = False
            if is_sample:
                yield passage, output
        previous_passage_tail = span[offset:]


def find_inline_messages(title: str, text: str, passages: list[Passage], samples: list[str]) -> Iterator[str]:
    """Yield the error messages outside code blocks: in `title`, after a label, or quoted in a sentence.

    Only the `passages` of `text` are searched. A quoted message that also occurs in `samples` is skipped.
    """
    is_error_title = bool(TROUBLESHOOTING_PATTERN.search(title))
    messages = list(_find_quoted_messages(title, is_introduced=is_error_title))
    if ERROR_ID_PATTERN.fullmatch(title):
        yield title
        # A subtitle under an error id may be the message.
        if passages:
            first = passages[0]
            if first.label_offset == 0 and not first.role and _is_specific_message(first.label):
                yield first.label
    elif not samples and not messages:
        if exception_match := _EXCEPTION_MESSAGE_PATTERN.search(title):
            yield title[exception_match.start() :]
        elif _TITLE_EXPLANATION_PATTERN.match(text) and _is_specific_message(title):
            yield title
    previous_label_offset = None
    prose_spans = []
    for passage in passages:
        if passage.form in ("code", "table") or passage.role not in (None, "symptom"):
            continue
        span = text[passage.start : passage.end]
        sentence = " ".join(strip_list_marker(_FENCED_BLOCK_PATTERN.sub("", span)).split())
        is_first_under_label = passage.label_offset != previous_label_offset
        previous_label_offset = passage.label_offset
        has_message_label = passage.role and re.search("error|message", passage.label, re.IGNORECASE)
        if has_message_label and is_first_under_label and not samples:
            yield sentence.replace("`", "")
        else:
            is_introduced = bool(_SAMPLE_INTRODUCTION_PATTERN.search(sentence))
            messages += _find_quoted_messages(sentence, is_introduced)
            prose_spans.append(span)
    # Plain text and PDF have no markup for messages, so the paste parser finds their error lines.
    if prose_spans and not _MARKUP_PATTERN.search(text, passages[0].start, passages[-1].end):
        lines = extract_error_lines("\n".join(prose_spans))
        messages += [line.text for line in lines if _is_specific_message(line.text)]
    sample_text = " ".join(" ".join(samples).split())[:_MAX_SAMPLE_SEARCH_CHARS]
    yield from (message for message in messages if message not in sample_text)


def _extract_output(info_string: str, content: str) -> str:
    """Return a code block's `content` without leading commands, or "" if the block is source code.

    `info_string` is the text after the opening fence, which names the block's language.
    """
    lines = dedent(content).split("\n")
    output = "\n".join(dropwhile(lambda line: not line or _COMMAND_LINE_PATTERN.match(line), lines)).strip()
    language = info_string.strip().lower().partition(" ")[0]
    is_output = _OUTPUT_LANGUAGE_PATTERN.fullmatch(language) or _TRACEBACK_PATTERN.search(output)
    return output if is_output else ""


def _find_quoted_messages(sentence: str, is_introduced: bool) -> Iterator[str]:
    """Yield the error messages in quotation marks or backticks in `sentence`.

    A message needs a failure keyword, unless `is_introduced` says that `sentence` presents it as an error.
    """
    for groups in _QUOTED_TEXT_PATTERN.findall(sentence):
        message = "".join(groups).replace("`", "")
        if (
            _is_specific_message(message)
            and (is_introduced or _FAILURE_OUTPUT_PATTERN.search(message))
            and not _COMMAND_LINE_PATTERN.match(message)
        ):
            yield message


def _is_specific_message(message: str) -> bool:
    return len(message) >= _MIN_MESSAGE_CHARS and len(message.split()) >= _MIN_MESSAGE_WORDS
