from random import Random

import ir_measures
import pytest
from ir_measures import RR, Success

from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import Outcome
from eval.scoring.scores import score_outcomes


def test_ranking_metrics_agree_with_ir_measures():
    random = Random(1)
    urls = [f"https://git.example/o/r/issues/{number}" for number in range(30)]
    outcomes = [
        Outcome(
            LabelledQuery(id=str(index), text="x", relevant=random.sample(urls, 2)),
            random.sample(urls, 10),
            0.5,
        )
        for index in range(200)
    ]
    labels = {outcome.query.id: dict.fromkeys(outcome.query.relevant, 1) for outcome in outcomes}
    run = {
        outcome.query.id: {url: -float(rank) for rank, url in enumerate(outcome.urls)} for outcome in outcomes
    }
    measures_by_name = {"hit@1": Success @ 1, "hit@5": Success @ 5, "hit@10": Success @ 10, "mrr": RR}
    expected_values = ir_measures.calc_aggregate(measures_by_name.values(), labels, run)
    scores = score_outcomes(outcomes)
    for name, measure in measures_by_name.items():
        assert scores[name].value == pytest.approx(expected_values[measure])
        assert scores[name].low < scores[name].value < scores[name].high


def test_known_verdict_on_an_unanswerable_query_lowers_precision_but_not_recall():
    url = "https://git.example/o/r/issues/1"
    true_positive = Outcome(LabelledQuery(id="a", text="x", relevant=[url]), (url,), 0.9, "known")
    false_positive = Outcome(LabelledQuery(id="b", text="x", relevant=[]), (url,), 0.8, "known")
    scores = score_outcomes([true_positive, false_positive])
    assert (scores["known_precision"].value, scores["known_recall"].value) == (0.5, 1)
