"""Query analysis: IDF, key line weights and query types."""

import numpy as np
import pytest

from kb.paste import Line, Paste, parse_paste
from service.ranking.query import MAX_KEY_LINES, analyze_query, compute_idf, get_query_type
from tests.support.ranking_corpus import FEEDER_ERROR, build_case

GENERIC_ERROR = "FatalError: spooler worker terminated with nonzero exit status"


def build_paste(*texts):
    """Return a paste whose key lines are `texts`, all with the same parser weight."""
    lines = tuple(Line(number, text, "cause", 0.8) for number, text in enumerate(texts, 1))
    return Paste("\n".join(texts), lines, (lines,), (), is_prose=False)


@pytest.mark.parametrize("entry_count", [50, 50_000])
def test_idf_ranges_from_one_to_zero_for_any_corpus_size(entry_count):
    unindexed, rare, ubiquitous = compute_idf(np.array([0, 1, entry_count], np.int32), entry_count)
    assert unindexed == pytest.approx(1)
    assert 0.7 < rare < 1
    assert ubiquitous == pytest.approx(0, abs=0.01)


def test_rare_line_outweighs_a_line_that_every_entry_contains(build_index):
    common_cases = [build_case(number, GENERIC_ERROR) for number in range(2, 8)]
    index = build_index(build_case(1, FEEDER_ERROR, GENERIC_ERROR), *common_cases)
    query = analyze_query(build_paste(GENERIC_ERROR, FEEDER_ERROR), index)
    assert query.primary_line_index == 1
    assert query.line_weights[1] == 1
    assert query.line_weights[0] < 0.5


def test_key_lines_are_limited(build_index):
    index = build_index(build_case(1, FEEDER_ERROR))
    query = analyze_query(build_paste(*[FEEDER_ERROR] * (MAX_KEY_LINES + 1)), index)
    assert len(query.lines) == MAX_KEY_LINES
    assert query.line_term_mask.shape == (MAX_KEY_LINES, len(query.terms))


def test_query_on_an_empty_index_has_no_vector(build_index):
    assert analyze_query(parse_paste(FEEDER_ERROR), build_index()).vector is None


@pytest.mark.parametrize(
    ("text", "expected"), [(FEEDER_ERROR, "paste"), ("How do I print on both sides of an envelope?", "prose")]
)
def test_query_type_distinguishes_program_output_from_prose(text, expected):
    assert get_query_type(parse_paste(text)) == expected
