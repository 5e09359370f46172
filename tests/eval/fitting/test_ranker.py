import numpy as np

from eval.fitting.ranker import RankingExample, fit_ranker


def generate_examples(count):
    """Yield `count` examples whose relevant candidate has the highest `overlap` and lowest `similarity`."""
    random = np.random.default_rng(0)
    for _ in range(count):
        overlap, noise = random.random((2, 8), np.float32)
        features = {"overlap": overlap, "noise": noise, "similarity": 1 - overlap}
        yield RankingExample(features, overlap == overlap.max())


def test_ranker_learns_the_feature_that_predicts_relevance():
    examples = list(generate_examples(120))
    ranker = fit_ranker(examples[:60], ["overlap", "noise"])
    hits = [example.relevant[ranker.score_candidates(example.features).argmax()] for example in examples[60:]]
    assert np.mean(hits) > 0.85


def test_similarity_feature_never_gets_a_negative_weight():
    assert min(fit_ranker(list(generate_examples(60)), ["overlap", "similarity"]).linear) == 0
