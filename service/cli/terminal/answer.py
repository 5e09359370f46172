"""Prints an Answer in a terminal."""

from collections.abc import Iterable, Sequence

from kb.entries import Citation, Quote, Remedy, Resolution, Step
from service.cli.terminal.output import print_text
from service.models.answer import Answer, Failure, Match
from service.rendering.labels import (
    format_alternative_heading,
    format_attribution,
    format_fix_heading,
    format_other_matches_heading,
    format_verdict_line,
)

VERDICT_COLORS = {"known": "green", "related": "yellow", "unknown": "red"}
MAX_ERROR_LINES = 3


def print_answer(answer: Answer, *, show_all_matches: bool = False) -> None:
    """Print `answer`. A `known` verdict shows only its top match, unless `show_all_matches` is set."""
    for notice in answer.notices:
        print_text(f"Notice: {notice.text}", fg="magenta", bold=True)
        print_text()
    if answer.reply:
        print_text(answer.reply, bold=True)
        print_text()
    _print_failure(answer, show_all_matches)
    for failure in answer.other_failures:
        _print_heading("── Another failure in the same log ──")
        _print_failure(failure, show_all_matches)


def print_resolution(cause: Quote | None, resolution: Resolution, tried: Sequence[Remedy] = ()) -> None:
    """Print `cause`, the remedies and failed attempts of `resolution`, and the remedies in `tried`."""
    if cause:
        _print_heading("Cause")
        print_text(cause.text, indent=2)
    _print_heading(format_fix_heading(resolution, tried))
    _print_steps(resolution.steps)
    for remedy in resolution.alternatives:
        _print_heading(format_alternative_heading(remedy))
        _print_steps(remedy.steps)
    if resolution.did_not_work:
        _print_heading("Did not work")
        for quote in resolution.did_not_work:
            _print_list_item("✗", quote.text)
        _print_citations(quote.citation for quote in resolution.did_not_work)
    if tried:
        _print_heading("You have tried")
        for remedy in tried:
            for step in remedy.steps:
                _print_list_item("✗", step.text)


def _print_failure(failure: Failure, show_all_matches: bool) -> None:
    """Print the verdict, error lines and top match of `failure`, then links to its other matches."""
    print_text(format_verdict_line(failure), fg=VERDICT_COLORS[failure.verdict], bold=True)
    for line in failure.error.lines[:MAX_ERROR_LINES]:
        print_text(f"{line.number:>5} │ {line.text}", dim=True)
    if failure.question:
        print_text()
        print_text(failure.question, fg="cyan", bold=True)
    other_matches = failure.matches
    if failure.verdict != "unknown":
        _print_match(failure.matches[0])
        other_matches = failure.matches[1:]
    if other_matches and (show_all_matches or failure.verdict != "known"):
        _print_heading(format_other_matches_heading(failure))
        for match in other_matches:
            print_text(match.title, indent=2)
            print_text(match.url, indent=4, dim=True)


def _print_match(match: Match) -> None:
    _print_heading(match.title)
    print_text(match.url, fg="blue")
    if match.why:
        print_text(f"matched: {match.why[0].theirs}", dim=True)
    for note in match.notes:
        print_text(note, fg="cyan")
    print_resolution(match.cause, match.resolution, match.tried)


def _print_steps(steps: Sequence[Step]) -> None:
    """Print `steps` as a numbered list with their cautions, followed by their citations."""
    for number, step in enumerate(steps, 1):
        _print_list_item(f"{number}.", step.text)
        if step.caution:
            print_text(f"Caution: {step.caution}", indent=5, fg="red", bold=True)
    _print_citations(step.citation for step in steps)


def _print_list_item(marker: str, text: str) -> None:
    """Print `text` with `marker` before its first line. Code blocks are indented and lose their fences."""
    is_in_code_block = False
    for line in text.splitlines():
        if line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2:
            is_in_code_block = not is_in_code_block
            continue
        if is_in_code_block:
            print_text(f"{marker:<3}  {line}".rstrip(), indent=2, fg="cyan")
        else:
            print_text(f"{marker:<3}{line}".rstrip(), indent=2)
        marker = ""


def _print_citations(citations: Iterable[Citation]) -> None:
    """Print the attribution and URL of each distinct citation in `citations`."""
    for citation in dict.fromkeys(citations):
        parts = [part for part in (format_attribution(citation), citation.url) if part]
        print_text(f"— {', '.join(parts)}", indent=5, dim=True)


def _print_heading(text: str) -> None:
    print_text()
    print_text(text, bold=True)
