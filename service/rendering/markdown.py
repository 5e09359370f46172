"""Rendering of an Answer as Markdown, for a CI job summary or an issue comment."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from kb.entries import Citation, Quote, Step
from service.models.answer import Answer, Failure, Match
from service.rendering.ci_log import escape_ci_commands
from service.rendering.labels import (
    format_alternative_heading,
    format_attribution,
    format_fix_heading,
    format_other_matches_heading,
    format_verdict_line,
)
from service.rendering.markdown_escaping import (
    escape_text,
    render_blockquote,
    render_code_block,
    render_code_span,
    render_link,
    render_list_item,
    sanitize_markdown,
)
from service.rendering.unsafe_step_filter import remove_unsafe_content

# GitHub rejects a comment of more than 65,536 characters.
MAX_MARKDOWN_CHARS = 60_000
TRUNCATION_MESSAGE = "The rest is too long to show here. Read it at the link."
_MAX_OTHER_MATCHES = 3
_MAX_ERROR_LINES = 3
_BLOCK_SEPARATOR = "\n\n"


class _Passage(NamedTuple):
    citation: Citation
    markdown: str


def render_answer_markdown(answer: Answer) -> str:
    """Render the notices, reply and failures of `answer` as Markdown."""
    blocks = _render_notices(answer)
    if answer.reply:
        blocks.append(escape_text(answer.reply))
    blocks += _render_failure(answer)
    for failure in answer.other_failures:
        blocks += ["---", "Another failure in the same log:", *_render_failure(failure)]
    return _join_blocks(blocks)


def render_unsolicited_markdown(answer: Answer) -> str:
    """Render the first match of a `known` `answer`, without paste text, local paths or unsafe steps."""
    match_blocks = _render_match(remove_unsafe_content(answer.matches[0]), render_link)
    return _join_blocks([*_render_notices(answer), f"### {format_verdict_line(answer)}", *match_blocks])


def _join_blocks(blocks: list[str]) -> str:
    """Join the non-empty `blocks`, replacing those beyond MAX_MARKDOWN_CHARS with a truncation message."""
    included_blocks = []
    total_chars = 0
    for block in map(escape_ci_commands, filter(None, blocks)):
        total_chars += len(block) + len(_BLOCK_SEPARATOR)
        if total_chars > MAX_MARKDOWN_CHARS:
            included_blocks.append(TRUNCATION_MESSAGE)
            break
        included_blocks.append(block)
    return _BLOCK_SEPARATOR.join(included_blocks) + "\n"


def _render_notices(answer: Answer) -> list[str]:
    return [f"**Notice:** {escape_text(notice.text)}" for notice in answer.notices]


def _render_failure(failure: Failure) -> Iterator[str]:
    yield f"### {format_verdict_line(failure)}"
    error_lines = failure.error.lines[:_MAX_ERROR_LINES]
    yield render_code_block("\n".join(f"{line.number:>5} │ {line.text}" for line in error_lines))
    if failure.question:
        yield f"**Question:** {escape_text(failure.question)}"
    other_matches = failure.matches
    if failure.verdict != "unknown":
        yield from _render_match(failure.matches[0], _render_link_or_path)
        other_matches = failure.matches[1:]
    if other_matches and failure.verdict != "known":
        yield f"**{format_other_matches_heading(failure)}**"
        yield "\n".join(
            f"- {escape_text(match.title)} {_render_link_or_path(match.url)}"
            for match in other_matches[:_MAX_OTHER_MATCHES]
        )


def _render_match(match: Match, render_url: Callable[[str], str]) -> Iterator[str]:
    """Yield the Markdown blocks of `match`, formatting each URL with `render_url`."""
    resolution = match.resolution
    yield f"#### {escape_text(match.title)}"
    yield render_url(match.url)
    for note in match.notes:
        yield f"**Note:** {escape_text(note)}"
    primary_heading = format_fix_heading(resolution, match.tried)
    sections = [
        ("Cause", _render_quotes([match.cause] if match.cause else [])),
        (primary_heading, _render_steps(resolution.steps)),
        *(
            (format_alternative_heading(remedy), _render_steps(remedy.steps))
            for remedy in resolution.alternatives
        ),
        ("Did not work", _render_quotes(resolution.did_not_work)),
    ]
    for heading, passages in sections:
        if passages or heading == primary_heading:
            yield f"**{heading}**"
        yield from _render_passages(passages, render_url)


def _render_passages(passages: Sequence[_Passage], render_url: Callable[[str], str]) -> Iterator[str]:
    """Yield one attributed block quote for each run of `passages` that have the same citation."""
    for citation, group in groupby(passages, key=lambda passage: passage.citation):
        paragraphs = [passage.markdown for passage in group]
        attribution = " ".join(
            filter(None, (escape_text(format_attribution(citation)), render_url(citation.url)))
        )
        if attribution:
            paragraphs.append(f"— {attribution}")
        yield render_blockquote("\n\n".join(paragraphs))


def _render_steps(steps: Sequence[Step]) -> list[_Passage]:
    passages = []
    for number, step in enumerate(steps, 1):
        markdown = sanitize_markdown(step.text, step.citation.url)
        if step.caution:
            markdown = f"**Caution:** {escape_text(step.caution)}\n\n{markdown}"
        if len(steps) > 1:
            markdown = render_list_item(f"{number}. ", markdown)
        passages.append(_Passage(step.citation, markdown))
    return passages


def _render_quotes(quotes: Sequence[Quote]) -> list[_Passage]:
    return [_Passage(quote.citation, sanitize_markdown(quote.text, quote.citation.url)) for quote in quotes]


def _render_link_or_path(url: str) -> str:
    return render_link(url) or render_code_span(url)
