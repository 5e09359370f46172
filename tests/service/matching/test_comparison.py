"""Token-level comparison of two error lines."""

import pytest

from service.matching.comparison import compare_lines
from tests.support.ranking_corpus import FEEDER_ERROR, TONER_ERROR


def test_identical_lines_cover_each_other_without_conflict():
    comparison = compare_lines(FEEDER_ERROR, FEEDER_ERROR)
    assert (comparison.query_coverage, comparison.entry_coverage) == pytest.approx((1, 1))
    assert not comparison.has_name_conflict
    assert not comparison.has_code_conflict


def test_unrelated_lines_have_low_coverage():
    comparison = compare_lines(FEEDER_ERROR, TONER_ERROR)
    assert max(comparison.query_coverage, comparison.entry_coverage) < 0.1


def test_extra_query_tokens_lower_only_the_query_coverage():
    comparison = compare_lines(f"{FEEDER_ERROR} while printing quarterly invoices", FEEDER_ERROR)
    assert comparison.entry_coverage == pytest.approx(1)
    assert comparison.query_coverage < 0.9


def test_wildcard_matches_any_name():
    comparison = compare_lines("cannot load driver libtray for feeder", "cannot load driver <*> for feeder")
    assert (comparison.query_coverage, comparison.entry_coverage) == pytest.approx((1, 1))
    assert not comparison.has_name_conflict


def test_different_names_at_the_same_position_conflict():
    comparison = compare_lines(
        "cannot load driver libtray for feeder", "cannot load driver libink for feeder"
    )
    assert comparison.has_name_conflict
    assert not comparison.has_code_conflict


def test_different_program_names_before_the_message_do_not_conflict():
    comparison = compare_lines("tarnwick: envelope feeder jammed", "spoolerd: envelope feeder jammed")
    assert not comparison.has_name_conflict


@pytest.mark.parametrize(
    ("query_line", "entry_line"),
    [
        ("feeder stopped with status=7", "feeder stopped with status=5"),
        ("KeyError: envelope tray", "IndexError: envelope tray"),
    ],
)
def test_different_error_codes_or_exception_types_conflict(query_line, entry_line):
    assert compare_lines(query_line, entry_line).has_code_conflict


def test_numbers_that_are_not_error_codes_are_ignored():
    comparison = compare_lines("feeder skipped 7 envelopes", "feeder skipped 5 envelopes")
    assert comparison.entry_coverage == pytest.approx(1)
    assert not comparison.has_code_conflict


def test_misspelled_word_matches_partially_without_conflict():
    entry_line = "feeder envelope jammed"
    misspelled = compare_lines("feeder envlope jammed", entry_line)
    assert compare_lines("feeder cartridge jammed", entry_line).entry_coverage < misspelled.entry_coverage < 1
    assert not misspelled.has_name_conflict


def test_empty_line_has_no_coverage():
    comparison = compare_lines("", FEEDER_ERROR)
    assert (comparison.query_coverage, comparison.entry_coverage) == (0, 0)
