"""The confidence thresholds that define the verdicts."""

from service.models.answer import Verdict

# The lowest confidence of each verdict.
KNOWN_THRESHOLD = 0.8
RELATED_THRESHOLD = 0.12


def get_verdict(confidence: float) -> Verdict:
    """Return the verdict for a top match with `confidence`."""
    if confidence >= KNOWN_THRESHOLD:
        return "known"
    if confidence >= RELATED_THRESHOLD:
        return "related"
    return "unknown"
