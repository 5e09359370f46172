"""User-facing labels for verdicts and statuses, shared by every interface."""

from collections.abc import Sequence

from kb.entries import Citation, Remedy, Resolution, Status
from service.models.answer import Failure

# The displayed probability is capped so that it never rounds to 100%.
_MAX_DISPLAYED_CONFIDENCE = 0.99

STATUS_LABELS: dict[Status, str] = {
    "confirmed": "Confirmed fix",
    "fixed": "Fixed by a change or release",
    "proposed": "Proposed fix, not confirmed",
    "documented": "From the manual",
    "duplicate": "Duplicate of a thread that is not indexed",
    "unresolved": "Reported, no known fix",
}


def format_headline(failure: Failure) -> str:
    """Return the label for the verdict of `failure`."""
    if failure.verdict == "unknown":
        return "Unknown: nothing in the knowledge base matches this"
    if failure.verdict == "related":
        return "Not a sure match, but worth reading"
    if not is_unfixed(failure):
        return "Known problem"
    if failure.matches[0].tried:
        return "Known problem: every known fix has been tried"
    return "Known problem: reported, no known fix"


def is_unfixed(failure: Failure) -> bool:
    """Return whether `failure` is a known problem whose top match has no fix."""
    return failure.verdict == "known" and failure.matches[0].resolution.status in ("unresolved", "duplicate")


def format_confidence(failure: Failure) -> str:
    """Return the confidence of `failure` as a phrase, or an empty string if its verdict is `unknown`."""
    if failure.verdict == "unknown":
        return ""
    return f"{min(failure.confidence, _MAX_DISPLAYED_CONFIDENCE):.0%} likely to be the same"


def format_verdict_line(failure: Failure) -> str:
    """Return the headline of `failure`, followed by any confidence in parentheses."""
    confidence_label = format_confidence(failure)
    return (
        f"{format_headline(failure)} ({confidence_label})" if confidence_label else format_headline(failure)
    )


def format_other_matches_heading(failure: Failure) -> str:
    """Return the heading for the matches of `failure` other than the recommended one."""
    return "Closest, but not a match" if failure.verdict == "unknown" else "Next closest"


def format_fix_heading(resolution: Resolution, tried: Sequence[Remedy] = ()) -> str:
    """Return the heading for the primary remedy of `resolution`, from which `tried` have been removed."""
    return "No remedy is left to try" if tried and not resolution.steps else STATUS_LABELS[resolution.status]


def format_alternative_heading(remedy: Remedy) -> str:
    """Return the heading for the alternative `remedy`."""
    return f"Or: {STATUS_LABELS[remedy.status].lower()}"


def format_attribution(citation: Citation) -> str:
    """Return the known author, role and date of `citation`, as in `maintainer-a (maintainer), 2024-01-19`."""
    author = citation.author
    if author and citation.role in ("reporter", "maintainer"):
        author = f"{author} ({citation.role})"
    return ", ".join(part for part in (author, citation.date) if part)
