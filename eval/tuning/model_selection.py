"""Compares refitted weights, or an adapted encoder, with the active ones on held-out queries."""

from collections.abc import Sequence
from dataclasses import dataclass

from eval.comparison import Change, OutcomePair, compute_change
from eval.replay.ratings import RATED_KINDS
from eval.replay.runner import get_query_timestamp, replay_queries
from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import Outcome
from eval.tuning.refitting import refit_classifiers, refit_rankers
from eval.tuning.split import QuerySplit
from indexer.knowledge_base import KnowledgeBase
from indexer.models.progress import ProgressCallback
from service.matching.weights import Weights

# An interval that is drawn from fewer queries means little.
MIN_HELD_OUT_COUNT = 10
# The mean reciprocal rank on held-out training pairs, which compares two encoders without labels.
PAIR_MEASURE = "pair_mrr"
# A candidate must be clearly better on one of these.
GAIN_MEASURES = frozenset({"mrr", "brier", PAIR_MEASURE})


@dataclass(frozen=True, slots=True)
class CandidateModel:
    """Weights that may replace the active ones, with the change in each measure on the held-out part."""

    name: str
    weights: Weights
    changes: dict[str, Change]

    @property
    def gain_count(self) -> int:
        """The number of GAIN_MEASURES on which it is clearly better."""
        changes = (self.changes[name] for name in self.changes.keys() & GAIN_MEASURES)
        return sum(change.better and change.n >= MIN_HELD_OUT_COUNT for change in changes)

    @property
    def is_winner(self) -> bool:
        """Whether it has a gain, is clearly worse on no measure, and gives no more wrong `known` verdicts."""
        wrong_known = self.changes.get("wrong_known")
        if wrong_known and wrong_known.new > wrong_known.old:
            return False
        return self.gain_count > 0 and not any(change.worse for change in self.changes.values())


def evaluate_refitted_weights(
    knowledge_base: KnowledgeBase, queries: QuerySplit, active: Weights, progress: ProgressCallback
) -> list[CandidateModel]:
    """Refit the `active` weights on `queries`, and return the candidates, the least changed one first."""
    answerable = [query for query in queries.training if query.relevant]
    ranking = refit_rankers(replay_queries(knowledge_base, answerable, progress), active)
    both, calibration = refit_classifiers(
        replay_queries(knowledge_base, queries.training, progress), (ranking, active)
    )
    options = {}
    if calibration.classifiers != active.classifiers:
        options["calibration"] = calibration
    if ranking.model_dump() != active.model_dump():
        options["ranking"] = ranking
        if both.classifiers != active.classifiers:
            options["ranking, calibration"] = both
    if not options:
        return []

    outcome_pairs: dict[str, list[OutcomePair]] = {name: [] for name in options}
    for step in replay_queries(knowledge_base, queries.held_out, progress):
        active_outcome = step.run_query(active)
        for name, weights in options.items():
            outcome_pairs[name].append((active_outcome, step.run_query(weights)))
    return [
        CandidateModel(name, weights, _compute_changes(outcome_pairs[name]))
        for name, weights in options.items()
    ]


def evaluate_encoder(
    knowledge_base: KnowledgeBase,
    queries: Sequence[LabelledQuery],
    encoder_name: str,
    progress: ProgressCallback,
) -> dict[str, Change]:
    """Return the changes on `queries` from the active encoder to the staged encoder `encoder_name`.

    Every query is asked at the time of the earliest, so that each encoder needs one index commit, not many.
    """
    earliest_time = min(queries, key=get_query_timestamp).asked_at
    simultaneous_queries = [query.model_copy(update={"asked_at": earliest_time}) for query in queries]
    runs: list[list[Outcome]] = []
    for name in (None, encoder_name):
        runs.append(
            [
                step.run_query()
                for step in replay_queries(knowledge_base, simultaneous_queries, progress, name)
            ]
        )
    return _compute_changes(list(zip(*runs, strict=True)))


def select_best_winner(candidates: Sequence[CandidateModel]) -> CandidateModel | None:
    """Return the best winner among `candidates`, and of equally good ones the first."""
    return max(
        (candidate for candidate in candidates if candidate.is_winner), key=_get_sort_key, default=None
    )


def _get_sort_key(candidate: CandidateModel) -> tuple[int, float]:
    mrr = candidate.changes.get("mrr")
    return candidate.gain_count, round(mrr.new, 2) if mrr else 0


def _compute_changes(pairs: Sequence[OutcomePair]) -> dict[str, Change]:
    changes = {name: compute_change(name, pairs) for name in ("hit@1", "mrr", "right_known", "wrong_known")}
    # Links miss true matches, so against them a lower confidence would pass for better calibration.
    changes["brier"] = compute_change("brier", [pair for pair in pairs if pair[1].query.kind in RATED_KINDS])
    return {name: change for name, change in changes.items() if change}
