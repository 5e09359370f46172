"""Run labelled queries through the answer pipeline and record the outcome of each."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from eval.scoring.metrics import find_first_relevant_rank
from eval.scoring.queries import LabelledQuery
from kb.paste import parse_paste
from kb.text.links import canonicalize_url
from service.answering.pipeline import AnswerPipeline
from service.models.answer import Match, Verdict

# The number of matches that are retrieved and scored for each query.
MAX_RANK = 10
_WORD_PATTERN = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Outcome:
    """The ranked match URLs and the confidence that one system returned for `query`."""

    query: LabelledQuery
    urls: tuple[str, ...]
    confidence: float
    # Both are None for a baseline, which has no verdict and quotes no fix.
    verdict: Verdict | None = None
    first_match: Match | None = None

    @property
    def rank(self) -> int | None:
        """Return the 1-based rank of the first relevant match, or None.

        A relevant URL without a fragment matches every section of its page.
        """
        relevant_urls = {url if "#" in url else canonicalize_url(url) for url in self.query.relevant}
        urls = [url if url in relevant_urls else canonicalize_url(url) for url in self.urls]
        return find_first_relevant_rank(urls, relevant_urls)

    @property
    def quoted_fix(self) -> str:
        """Return the resolution steps of the first match, joined by newlines, or an empty string."""
        if self.first_match is None:
            return ""
        return "\n".join(step.text for step in self.first_match.resolution.steps)

    @property
    def is_fix_correct(self) -> bool | None:
        """Return whether the first match has the fix text and status that the query expects.

        Return None if the first match is not relevant, or if the query specifies neither.
        """
        query = self.query
        if self.rank != 1 or self.first_match is None or not (query.fix_contains or query.status):
            return None
        has_expected_text = not query.fix_contains or query.fix_contains in self.quoted_fix
        has_expected_status = query.status is None or query.status == self.first_match.resolution.status
        return has_expected_text and has_expected_status

    @property
    def answer_f1(self) -> float | None:
        """Return the token F1 of the quoted fix against the query's reference answer.

        Return None if the first match is not relevant, or if the query has no reference answer.
        """
        if self.rank != 1 or self.first_match is None or not self.query.answer:
            return None
        return compute_token_f1(self.quoted_fix, self.query.answer)


def compute_token_f1(predicted: str, reference: str) -> float:
    """Return the F1 score of the lowercased words of `predicted` against those of `reference`."""
    predicted_counts = Counter(_WORD_PATTERN.findall(predicted.lower()))
    reference_counts = Counter(_WORD_PATTERN.findall(reference.lower()))
    shared_count = (predicted_counts & reference_counts).total()
    return 2 * shared_count / max(predicted_counts.total() + reference_counts.total(), 1)


def run_queries(pipeline: AnswerPipeline, queries: Sequence[LabelledQuery]) -> list[Outcome]:
    """Answer each of `queries` with `pipeline`, and return the outcomes in the same order."""
    outcomes = []
    for query in queries:
        answer = pipeline.answer_query(parse_paste(query.text), MAX_RANK)
        urls = tuple(match.url for match in answer.matches)
        first_match = answer.matches[0] if answer.matches else None
        outcomes.append(Outcome(query, urls, answer.confidence, answer.verdict, first_match))
    return outcomes
