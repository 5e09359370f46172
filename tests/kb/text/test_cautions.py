import re

import pytest

from kb.entries import Citation, Entry, Problem, Remedy, Resolution, Step
from kb.text.cautions import DATA_LOSS_WARNING, HAZARDS, PROCESS_KILL_WARNING, add_cautions, build_caution


@pytest.mark.parametrize("hazard", HAZARDS, ids=lambda hazard: hazard.example)
def test_each_hazard_matches_its_example(hazard):
    assert re.search(hazard.pattern, hazard.example.lower())
    assert build_caution(hazard.example) == hazard.warning


@pytest.mark.parametrize(
    "text",
    [
        "pip uninstall tensorboard",
        "docker run --rm -it app",
        "chmod 755 run.sh",
        "kill 4312",
        "curl -s https://api.example | python -m json.tool",
        "git push --force-with-lease",
        "Do not disable Secure Boot.",
        "Never run `rm -rf /`.",
    ],
)
def test_safe_commands_and_negated_advice_have_no_caution(text):
    assert build_caution(text) is None


def test_each_warning_appears_once():
    assert (
        build_caution("killall python; rm -rf a; git reset --hard")
        == f"{DATA_LOSS_WARNING} {PROCESS_KILL_WARNING}"
    )


def test_cautions_are_added_to_steps_and_alternatives_and_existing_ones_are_preserved():
    step_with_caution = Step("pkill python", Citation("u"), "Stops training too.")
    step_without_caution = Step("rm -rf out", Citation("u"))
    problem = Problem(
        resolution=Resolution(
            "proposed", (step_with_caution,), (Remedy("proposed", (step_without_caution,)),)
        )
    )
    resolution = (
        add_cautions(Entry("k", "case", "Title", "u", "", problems=(problem,))).problems[0].resolution
    )
    assert (resolution.steps[0].caution, resolution.alternatives[0].steps[0].caution) == (
        "Stops training too.",
        DATA_LOSS_WARNING,
    )
