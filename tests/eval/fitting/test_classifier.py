from eval.fitting.classifier import ClassifierExample, fit_classifier
from service.matching.classifier import CONTRADICTION_FEATURE


def test_classifier_predicts_the_positive_rate_of_examples_with_the_same_features():
    # 10% of the examples without agreement are positive, and 90% of those with it.
    examples = [
        ClassifierExample(
            {"agreement": agreement, CONTRADICTION_FEATURE: 0}, is_same_problem=index % 10 < 1 + 8 * agreement
        )
        for agreement in (0, 1)
        for index in range(500)
    ]
    classifier = fit_classifier(examples)
    assert round(classifier.predict_probability({"agreement": 0, CONTRADICTION_FEATURE: 0}), 1) == 0.1
    assert round(classifier.predict_probability({"agreement": 1, CONTRADICTION_FEATURE: 0}), 1) == 0.9
    assert classifier.predict_probability({"agreement": 1, CONTRADICTION_FEATURE: 1}) == 0.5
