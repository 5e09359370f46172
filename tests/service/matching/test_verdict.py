"""Verdict thresholds, tie-breaking and clarifying questions."""

import copy
import json
from dataclasses import replace

import pytest
from pydantic_core import to_json

from kb.entries import Citation, Resolution, Step
from service.conversation.options import list_options
from service.matching.verdict import decide_verdict
from service.models.answer import Error, Match
from service.models.question import ClarifyingQuestion
from service.models.verdict import get_verdict

ERROR = Error((), {})


def build_match(match_id, confidence, fix="Run `recalibrate`.", **fields):
    url = f"https://cases.example/{match_id}"
    resolution = Resolution("confirmed", (Step(fix, Citation(url)),))
    title = f"Title {match_id}"
    return Match(match_id, "case", "cases", title, url, confidence, (), None, resolution, (), (), **fields)


def build_tied_matches(first_seen_on, second_seen_on):
    """Return two `known` matches with different fixes."""
    return [
        build_match("a", 0.9, seen_on=first_seen_on),
        build_match("b", 0.88, "Run `defragment`.", seen_on=second_seen_on),
    ]


@pytest.mark.parametrize(
    ("confidence", "expected"),
    [(1, "known"), (0.8, "known"), (0.799, "related"), (0.12, "related"), (0.119, "unknown"), (0, "unknown")],
)
def test_verdict_thresholds_are_inclusive(confidence, expected):
    assert get_verdict(confidence) == expected
    assert decide_verdict(ERROR, [build_match("a", confidence)], ()).verdict == expected


def test_no_matches_is_unknown():
    failure = decide_verdict(ERROR, [], ())
    assert (failure.verdict, failure.confidence, failure.matches) == ("unknown", 0, ())


def test_possible_regression_halves_the_confidence():
    failure = decide_verdict(ERROR, [build_match("a", 0.9)], {"a"})
    assert (failure.verdict, failure.confidence, failure.matches[0].confidence) == ("related", 0.45, 0.45)


def test_possible_regression_loses_a_tie():
    failure = decide_verdict(ERROR, build_tied_matches({}, {}), {"a"})
    assert (failure.verdict, failure.question, failure.matches[0].id) == ("known", None, "b")


def test_newest_of_tied_matches_with_the_same_fix_ranks_first():
    matches = [build_match("old", 0.9, date="2021-01-01"), build_match("new", 0.88, date="2024-01-01")]
    failure = decide_verdict(ERROR, matches, ())
    assert (failure.verdict, failure.question) == ("known", None)
    assert [match.id for match in failure.matches] == ["new", "old"]


def test_match_outside_the_tie_margin_causes_no_question():
    failure = decide_verdict(ERROR, [build_match("a", 0.9), build_match("b", 0.84, "Run `defragment`.")], ())
    assert (failure.verdict, failure.question) == ("known", None)


def test_environment_breaks_a_tie():
    matches = build_tied_matches({"printer": "laser"}, {"printer": "inkjet"})
    failure = decide_verdict(Error((), {"printer": "inkjet"}), matches, ())
    assert (failure.verdict, failure.question, failure.matches[0].id) == ("known", None, "b")


def test_tied_matches_with_different_fixes_share_the_confidence():
    failure = decide_verdict(ERROR, build_tied_matches({}, {}), ())
    assert failure.verdict == "related"
    assert [match.confidence for match in failure.matches] == [0.45, 0.44]


@pytest.mark.parametrize(
    ("first_seen_on", "second_seen_on", "expected_ending", "expected_product"),
    [
        ({}, {}, "“Title a” or “Title b”?", None),
        ({"printer": "laser"}, {"printer": "inkjet"}, "on laser and inkjet.", None),
        ({"firmware": "1.2"}, {"firmware": "3.4"}, "on 1.2 and 3.4.", "firmware"),
    ],
)
def test_question_has_its_options_as_data(first_seen_on, second_seen_on, expected_ending, expected_product):
    question = decide_verdict(ERROR, build_tied_matches(first_seen_on, second_seen_on), ()).question
    assert question.endswith(expected_ending)
    assert (question.option_ids, question.asked_product) == (("a", "b"), expected_product)


def test_options_do_not_depend_on_the_text_of_the_question():
    failure = decide_verdict(ERROR, build_tied_matches({}, {}), ())
    reworded = replace(failure, question=ClarifyingQuestion("Which one?", ("b", "a")))
    assert [option.id for option in list_options(reworded)] == ["b", "a"]


def test_option_beyond_the_match_limit_is_not_listed():
    failure = decide_verdict(ERROR, build_tied_matches({}, {}), ())
    assert [option.id for option in list_options(replace(failure, matches=failure.matches[:1]))] == ["a"]


def test_question_is_a_string_in_json_and_keeps_its_options_when_copied():
    failure = decide_verdict(ERROR, build_tied_matches({}, {}), ())
    assert json.loads(to_json(failure))["question"] == str(failure.question)
    assert copy.deepcopy(failure).question.option_ids == ("a", "b")
