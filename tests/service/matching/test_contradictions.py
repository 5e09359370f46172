"""The rules that prevent a similar entry from being the same problem."""

from dataclasses import replace

import pytest

from kb.paste import Line, Paste, parse_paste
from service.matching.alignment import align_lines
from service.matching.contradictions import is_contradicted
from service.ranking.candidates import search_candidates
from tests.support.ranking_corpus import FEEDER_ERROR, TONER_ERROR, build_case, build_thread

DRIVER_ERROR = "SpoolError: cannot load driver {} for the envelope feeder, status={}"
CRASH_LOG = """Segmentation fault (core dumped)
#0  0x00007f3a5c1d2e10 in {} () from /usr/lib/libprint.so
#1  0x00007f3a5c1d3f20 in {} () from /usr/lib/libprint.so"""


def has_contradiction(paste, index, *, allow_name_variation=False):
    """Return whether a rule applies to `paste` and the only entry of `index`."""
    candidates = search_candidates(paste, index)
    [term_vector] = candidates.term_vectors
    alignments = align_lines(candidates, 0)
    return is_contradicted(
        candidates.query, term_vector, alignments, allow_name_variation=allow_name_variation
    )


@pytest.mark.parametrize(
    ("driver", "status", "allow_name_variation", "expected"),
    [
        pytest.param("libtray.so", 5, False, False, id="same message"),
        pytest.param("libtray.so", 7, False, True, id="different code"),
        pytest.param("libtray.so", 7, True, True, id="different code where names vary"),
        pytest.param("libink.so", 5, False, True, id="different name"),
        pytest.param("libink.so", 5, True, False, id="different name where names vary"),
    ],
)
def test_different_code_or_name_is_a_contradiction(
    build_index, driver, status, allow_name_variation, expected
):
    index = build_index(build_case(1, DRIVER_ERROR.format("libtray.so", 5)))
    paste = parse_paste(DRIVER_ERROR.format(driver, status))
    assert has_contradiction(paste, index, allow_name_variation=allow_name_variation) == expected


def test_full_match_of_one_symptom_overrides_a_conflict_with_another(build_index):
    symptoms = [DRIVER_ERROR.format("libtray.so", status) for status in (5, 7)]
    assert not has_contradiction(parse_paste(symptoms[1]), build_index(build_case(1, *symptoms)))


def test_entry_without_a_similar_line_is_not_contradicted(build_index):
    assert not has_contradiction(parse_paste(FEEDER_ERROR), build_index(build_case(1, "magenta toner leaks")))


@pytest.mark.parametrize(("role", "expected"), [("warning", True), ("wrapper", True), ("cause", False)])
def test_matching_only_a_warning_or_wrapper_is_a_contradiction(build_index, role, expected):
    lines = (Line(1, TONER_ERROR, "cause", 0.9), Line(2, FEEDER_ERROR, role, 0.3))
    paste = Paste(f"{TONER_ERROR}\n{FEEDER_ERROR}", lines, (lines,), (), is_prose=False)
    assert has_contradiction(paste, build_index(build_case(1, FEEDER_ERROR))) == expected


def test_generic_crash_with_different_stack_frames_is_a_contradiction(build_index):
    crash_log = CRASH_LOG.format("align_sheet", "feed_envelope")
    index = build_index(build_thread(1, crash_log))
    other_crash = parse_paste(CRASH_LOG.format("mix_toner", "render_page"))
    assert has_contradiction(other_crash, index)
    assert not has_contradiction(parse_paste(crash_log), index)
    assert not has_contradiction(replace(other_crash, frames=()), index)
