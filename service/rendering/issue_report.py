"""Rendering of an answer as an issue report that the user can file."""

import re
from collections.abc import Iterable

from kb.text.redaction import redact_secrets
from service.models.answer import Answer, Failure
from service.models.verdict import get_verdict
from service.rendering.markdown_escaping import render_code_block, render_code_span

_MAX_TITLE_CHARS = 100
_MAX_RELATED_LINKS = 3
# A report is published outside the team, so personal identifiers are removed in addition to credentials.
_HOME_DIRECTORY_PATTERN = re.compile(r"(?i)(?:/home/|/Users/|\b[a-z]:\\Users\\)[^/\\\s]+")
_EMAIL_PATTERN = re.compile(r"(?<![\w.+-])[\w.+-]++@(?:[a-z0-9-]++\.)++[a-z]{2,}\b", re.IGNORECASE)


def render_issue_report(answer: Answer, excerpt: str | None = None) -> str:
    """Return a redacted Markdown report for `answer`, with the title first and `excerpt` as the log.

    Untrusted text appears only in code spans and code blocks, where it is not interpreted.
    """
    error_lines = _get_error_lines(answer)
    if error_lines:
        title = render_code_span(answer.error.lines[0].text[:_MAX_TITLE_CHARS])
    else:
        title = "Describe the problem"
    blocks = [f"# {title}", "## Error", _render_lines(error_lines or ["Paste it here."])]
    for failure in answer.other_failures:
        blocks += ["Another failure in the same log:", _render_lines(_get_error_lines(failure))]

    facts = [f"{name} {value}".strip() for name, value in answer.error.environment.items()]
    fact_list = "\n".join(f"- {render_code_span(fact)}" for fact in facts)
    blocks += ["## Environment", fact_list or "<!-- Versions, operating system and hardware. -->"]
    blocks += ["## Steps to reproduce", "<!-- What you ran, and what you expected. -->"]

    if tried_remedies := [remedy for match in answer.matches for remedy in match.tried]:
        blocks.append("## Tried without success")
        blocks += [_render_lines(step.text for step in remedy.steps) for remedy in tried_remedies]
    if related_urls := _get_related_urls(answer):
        blocks += ["## Possibly related", "\n".join(f"- {url}" for url in related_urls)]
    if excerpt and excerpt.splitlines() != error_lines:
        blocks += ["## Log", render_code_block(excerpt)]

    report = redact_secrets("\n\n".join(blocks))
    report = _HOME_DIRECTORY_PATTERN.sub("~", report)
    return _EMAIL_PATTERN.sub("[e-mail]", report) + "\n"


def _get_related_urls(answer: Answer) -> list[str]:
    """Return the HTTP URLs of the top matches of `answer` that are at least `related`.

    A file URL is omitted, because it discloses a local path and no other reader can open it.
    """
    return [
        match.url
        for match in answer.matches[:_MAX_RELATED_LINKS]
        if get_verdict(match.confidence) != "unknown" and re.fullmatch(r"https?://\S+", match.url)
    ]


def _get_error_lines(failure: Failure) -> list[str]:
    """Return the error lines of `failure` in their order in the paste."""
    return [line.text for line in sorted(failure.error.lines, key=lambda line: line.number)]


def _render_lines(lines: Iterable[str]) -> str:
    return render_code_block("\n".join(lines))
