"""Define the result of an evaluation and its JSON form, which a later run can be compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from eval.comparison import Comparison, OutcomePair
from eval.replay.ratings import RATED_KINDS, is_first_match_correct
from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import Outcome
from eval.scoring.scores import Estimate, Scores, estimate_proportion, score_outcomes, score_systems
from indexer.formats.decoding import decode_text
from indexer.store.keys import compute_digest
from kb.errors import CasebookError
from service.models.answer import Verdict

# The key of Casebook's results, as distinct from those of the baselines.
CASEBOOK_SYSTEM = "casebook"
_RATED_METRIC_NAMES = ("auc", "known_precision", "known_recall")


class SavedOutcome(BaseModel, frozen=True):
    """The JSON form of an outcome.

    It contains a hash of the query text instead of the text, so the file is safe to store as a CI artifact.
    """

    id: str
    kind: str
    digest: str
    relevant: list[str]
    urls: tuple[str, ...]
    rank: int | None
    confidence: float
    verdict: Verdict | None

    @classmethod
    def from_outcome(cls, outcome: Outcome) -> Self:
        """Return the JSON form of `outcome`."""
        query = outcome.query
        return cls(
            id=query.id,
            kind=query.kind,
            digest=_hash_query_text(query),
            relevant=query.relevant,
            urls=outcome.urls,
            rank=outcome.rank,
            confidence=outcome.confidence,
            verdict=outcome.verdict,
        )


class SavedRun(BaseModel, frozen=True):
    """The fields of the output of `casebook eval --json` that a comparison needs."""

    as_asked: bool
    queries: list[SavedOutcome]

    def pair_outcomes(self, outcomes: Sequence[Outcome]) -> list[OutcomePair]:
        """Return a (saved, current) pair for each of `outcomes` whose query id and text are in this run.

        Both are scored against the current labels, so that a changed label is not reported as a difference.
        """
        saved_by_key = {(saved.id, saved.digest): saved for saved in self.queries}
        pairs = []
        for outcome in outcomes:
            saved = saved_by_key.get((outcome.query.id, _hash_query_text(outcome.query)))
            if saved is not None:
                pairs.append((Outcome(outcome.query, saved.urls, saved.confidence, saved.verdict), outcome))
        return pairs


@dataclass(frozen=True, slots=True)
class Evaluation:
    """The result of one run of `casebook eval`."""

    is_replay: bool
    outcomes: list[Outcome]
    scores: Scores
    notes: list[str]
    comparison: Comparison | None

    def to_json(self) -> dict[str, object]:
        """Return the object that `casebook eval --json` prints and `read_saved_run` reads."""
        return {
            "scores": self.scores,
            "notes": self.notes,
            "comparison": self.comparison,
            "as_asked": self.is_replay,
            "queries": [SavedOutcome.from_outcome(outcome) for outcome in self.outcomes],
        }


def read_saved_run(path: Path) -> SavedRun:
    """Return the run that is saved at `path`, or raise CasebookError if the file is not a saved run."""
    try:
        return SavedRun.model_validate_json(decode_text(path.read_bytes()))
    except ValidationError as error:
        raise CasebookError(f"{path} is not a saved run. Save one with `casebook eval --json`.") from error


def score_runs(outcomes_by_system: Mapping[str, Sequence[Outcome]]) -> Scores:
    """Return the scores of `outcomes_by_system`, with rated queries scored separately, for Casebook only.

    The relevant match of a rated query is one that Casebook displayed, which would inflate Hit@k.
    """
    scores = score_systems(
        {system: exclude_rated_outcomes(outcomes) for system, outcomes in outcomes_by_system.items()}
    )
    for kind in RATED_KINDS:
        rated_outcomes = [
            outcome
            for outcome in outcomes_by_system[CASEBOOK_SYSTEM]
            if outcome.query.kind == kind and is_first_match_correct(outcome) is not None
        ]
        if rated_outcomes:
            scores[CASEBOOK_SYSTEM][kind] = _score_rated_outcomes(rated_outcomes)
    return scores


def exclude_rated_outcomes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Return the `outcomes` whose query kind is not in RATED_KINDS."""
    return [outcome for outcome in outcomes if outcome.query.kind not in RATED_KINDS]


def _score_rated_outcomes(outcomes: Sequence[Outcome]) -> dict[str, Estimate]:
    """Return the metrics of `outcomes` that depend only on the first match."""
    all_estimates = score_outcomes(outcomes)
    estimates = {"first_is_right": estimate_proportion([outcome.rank == 1 for outcome in outcomes])}
    estimates |= {name: all_estimates.get(name) for name in _RATED_METRIC_NAMES}
    return {name: estimate for name, estimate in estimates.items() if estimate}


def _hash_query_text(query: LabelledQuery) -> str:
    return compute_digest(query.text.encode())
