"""Render an Answer as a Block Kit message."""

from collections.abc import Sequence

from kb.entries import Citation, Quote, Step
from service.models.answer import Answer, Failure, Match
from service.models.remedies import has_same_recommendation
from service.rendering.labels import (
    format_alternative_heading,
    format_attribution,
    format_fix_heading,
    format_headline,
    format_other_matches_heading,
    format_verdict_line,
)
from service.rendering.unsafe_step_filter import remove_unsafe_content
from service.slack.blocks import (
    MAX_TEXT_CHARS,
    BlockBuffer,
    Json,
    build_context,
    build_message,
    build_section,
)
from service.slack.mrkdwn import CODE_FENCE, convert_markdown, format_code_block, format_line, format_link

VERDICT_EMOJI = {"known": ":white_check_mark:", "related": ":mag:", "unknown": ":grey_question:"}
TRUNCATION_MESSAGE = "Shortened to fit Slack. The links have the rest."
# Steps leave this much of the message for the failed attempts, which save the reader as much time.
FAILED_ATTEMPTS_RESERVED_CHARS = 1500

MAX_NOTICES = 2
MAX_ERROR_LINES = 2
MAX_OTHER_MATCHES = 2
MAX_NOTES = 3
MAX_FAILED_ATTEMPTS = 3

MAX_REPLY_CHARS = 1500
MAX_NOTICE_CHARS = 1100
MAX_ERROR_LINE_CHARS = 200
MAX_ERROR_BLOCK_CHARS = 1000
MAX_OTHER_FAILURE_CHARS = 500
MAX_QUESTION_CHARS = 500
MAX_TITLE_CHARS = 250
MAX_SHORT_TITLE_CHARS = 150
MAX_SUMMARY_CHARS = 150
MAX_NOTE_CHARS = 400
MAX_CAUSE_CHARS = 700
MAX_CAUTION_CHARS = 300
MAX_FAILED_ATTEMPT_CHARS = 400
MAX_ATTRIBUTION_CHARS = 120
# A step shares its text object with its caution, the caution's label and the step number.
MAX_STEP_PREFIX_CHARS = MAX_CAUTION_CHARS + 50
MAX_STEP_CHARS = MAX_TEXT_CHARS - MAX_STEP_PREFIX_CHARS


def render_answer(
    answer: Answer,
    header: Sequence[Json] = (),
    footer: Sequence[Json] = (),
    *,
    is_unsolicited: bool = False,
    show_alternatives: bool = False,
) -> Json:
    """Return a message that shows `answer` between the `header` and `footer` blocks, within Slack's limits.

    `is_unsolicited` removes unsafe steps. Otherwise `show_alternatives` includes the alternative remedies,
    for a reader who cannot request the next one.
    """
    buffer = BlockBuffer(reserved_blocks=[build_context(TRUNCATION_MESSAGE), *footer])
    leading_blocks = list(header)
    if answer.reply:
        leading_blocks.append(build_section(_convert_text(buffer, answer.reply, MAX_REPLY_CHARS)))
    buffer.add_blocks(*leading_blocks, build_section(_format_verdict(answer)))
    for notice in answer.notices[:MAX_NOTICES]:
        buffer.add_blocks(build_section(f":pushpin: {_convert_text(buffer, notice.text, MAX_NOTICE_CHARS)}"))
    error_text = "\n".join(line.text[:MAX_ERROR_LINE_CHARS] for line in answer.error.lines[:MAX_ERROR_LINES])
    if error_block := format_code_block(error_text, MAX_ERROR_BLOCK_CHARS):
        buffer.add_blocks(build_context(error_block))
    if answer.question:
        buffer.add_blocks(build_section(f"*{format_line(answer.question, MAX_QUESTION_CHARS)}*"))

    summary = format_headline(answer)
    other_matches = answer.matches
    if answer.verdict != "unknown":
        best_match = answer.matches[0]
        other_matches = answer.matches[1:]
        summary += f": {format_line(best_match.title, MAX_SHORT_TITLE_CHARS)}"
        if is_unsolicited:
            _add_match(buffer, remove_unsafe_content(best_match), show_alternatives=False)
        else:
            _add_match(buffer, best_match, show_alternatives=show_alternatives)
    for failure in answer.other_failures:
        buffer.add_blocks(build_section(_format_other_failure(failure)))
    if other_matches and answer.verdict != "known":
        bullets = [f"• {format_match_link(match)}" for match in other_matches[:MAX_OTHER_MATCHES]]
        buffer.add_blocks(build_section("\n".join([f"*{format_other_matches_heading(answer)}*", *bullets])))

    truncation_blocks = [build_context(TRUNCATION_MESSAGE)] if buffer.is_truncated else []
    return build_message(summary, [*buffer.blocks, *truncation_blocks, *footer])


def render_follow_up(answer: Answer, previous_answer: Answer) -> Json | None:
    """Return a message with only `answer.reply` if the rest would repeat `previous_answer`, or else None."""
    if not (answer.reply and has_same_recommendation(answer, previous_answer)):
        return None
    reply, _ = convert_markdown(answer.reply, MAX_TEXT_CHARS)
    return build_message(format_line(answer.reply, MAX_SUMMARY_CHARS), [build_section(reply)])


def format_match_link(match: Match) -> str:
    """Return the title of `match` followed by a link to its entry."""
    return f"{format_line(match.title, MAX_SHORT_TITLE_CHARS)} {format_link(match.url)}"


def _format_verdict(failure: Failure) -> str:
    return f"{VERDICT_EMOJI[failure.verdict]} *{format_verdict_line(failure)}*"


def _format_other_failure(failure: Failure) -> str:
    lines = ["*Another failure in the same log*"]
    if failure.error.lines:
        error_text = failure.error.lines[0].text[:MAX_ERROR_LINE_CHARS]
        lines.append(format_code_block(error_text, MAX_OTHER_FAILURE_CHARS))
    lines.append(_format_verdict(failure))
    if failure.verdict != "unknown":
        lines.append(format_match_link(failure.matches[0]))
    return "\n".join(lines)


def _add_match(buffer: BlockBuffer, match: Match, *, show_alternatives: bool) -> None:
    """Add the title, notes, cause, remedies and failed attempts of `match` to `buffer`."""
    resolution = match.resolution
    title = format_line(match.title, MAX_TITLE_CHARS)
    buffer.add_blocks(build_section(f"*{title}*\n{format_link(match.url)}"))
    for note in match.notes[:MAX_NOTES]:
        note_text = _convert_text(buffer, note, MAX_NOTE_CHARS)
        buffer.add_blocks(build_context(f":information_source: {note_text}"))
    if match.cause:
        cause_text = _convert_text(buffer, match.cause.text, MAX_CAUSE_CHARS)
        buffer.add_blocks(build_section(f"*Cause*\n{cause_text}"), _build_citation(match.cause.citation))
    buffer.add_blocks(build_section(f"*{format_fix_heading(resolution, match.tried)}*"))
    reserved_chars = FAILED_ATTEMPTS_RESERVED_CHARS if resolution.did_not_work else 0
    _add_steps(buffer, resolution.steps, reserved_chars)
    if show_alternatives:
        for remedy in resolution.alternatives:
            heading = build_section(f"*{format_alternative_heading(remedy)}*")
            if buffer.add_blocks(heading, reserved_chars=reserved_chars):
                _add_steps(buffer, remedy.steps, reserved_chars)
    elif resolution.alternatives:
        buffer.add_blocks(build_context(f"Other remedies, if this one fails: {len(resolution.alternatives)}"))
    _add_failed_attempts(buffer, resolution.did_not_work)


def _add_steps(buffer: BlockBuffer, steps: Sequence[Step], reserved_chars: int) -> None:
    """Add `steps` to `buffer`, stopping at the first one that is truncated or does not fit.

    If later steps followed a missing or partial one, the reader would take them for the complete remedy.
    """
    previous_citation = None
    for step_number, step in enumerate(steps, 1):
        prefix = ""
        if step.caution:
            prefix += f":warning: *Caution:* {format_line(step.caution, MAX_CAUTION_CHARS)}\n"
        if len(steps) > 1:
            prefix += f"*{step_number}.* "
        text, is_complete = convert_markdown(step.text, MAX_STEP_CHARS)
        step_block = build_section(_prepend_prefix(prefix, text) or "…")
        if step.citation == previous_citation:
            # Consecutive steps with the same citation share one citation block, after the last of them.
            citation_block = buffer.blocks.pop()
            is_added = buffer.add_blocks(step_block, citation_block, reserved_chars=reserved_chars)
            if not is_added:
                buffer.blocks.append(citation_block)
        else:
            citation_block = _build_citation(step.citation)
            is_added = buffer.add_blocks(step_block, citation_block, reserved_chars=reserved_chars)
        if not (is_added and is_complete):
            buffer.is_truncated = True
            return
        previous_citation = step.citation


def _add_failed_attempts(buffer: BlockBuffer, attempts: Sequence[Quote]) -> None:
    """Add the first MAX_FAILED_ATTEMPTS of `attempts` to `buffer`, under one "Did not work" heading."""
    if len(attempts) > MAX_FAILED_ATTEMPTS:
        buffer.is_truncated = True
    heading = "*Did not work*\n"
    for attempt in attempts[:MAX_FAILED_ATTEMPTS]:
        text = _convert_text(buffer, attempt.text, MAX_FAILED_ATTEMPT_CHARS)
        attempt_block = build_section(_prepend_prefix(f"{heading}:x: ", text))
        if buffer.add_blocks(attempt_block, _build_citation(attempt.citation)):
            heading = ""


def _prepend_prefix(prefix: str, text: str) -> str:
    """Return `prefix` followed by `text`, with a newline between them if `text` starts with a code fence."""
    separator = "\n" if text.startswith(CODE_FENCE) else ""
    return prefix + separator + text


def _convert_text(buffer: BlockBuffer, markdown: str, max_chars: int) -> str:
    """Return `markdown` as mrkdwn of at most `max_chars`, and record any truncation in `buffer`."""
    text, is_complete = convert_markdown(markdown, max_chars)
    if not is_complete:
        buffer.is_truncated = True
    return text


def _build_citation(citation: Citation) -> Json:
    attribution = format_line(format_attribution(citation), MAX_ATTRIBUTION_CHARS)
    return build_context(f"— {attribution} {format_link(citation.url)}")
