import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.text.environment import EnvironmentVocabulary, compare_versions, extract_versions, parse_environment

VOCABULARY = EnvironmentVocabulary.from_facts(
    [
        ("instance", "inf2.xlarge"),
        ("instance", "trn1.2xlarge"),
        ("gpu", "A100"),
        ("neuronx-cc", "2.12.68"),
        ("python", "3.8"),
    ]
)


@pytest.mark.parametrize(
    "text",
    [
        "neuronx-cc==2.13.1",
        "neuronx-cc 2.13.1",
        "Successfully installed six-1.16.0 neuronx_cc-2.13.1",
        "neuronx-cc (2.13.1)",
        "compiled with neuronx-cc(2.13.1)",
        "NeuronX-CC version 2.13.1.",
        "neuronx-cc: v2.13.1",
        "Package      Version\nneuronx-cc   2.13.1\nsix          1.16.0",
        "| neuronx-cc | 2.13.1 |",
        "needs neuronx-cc 2.15.0 but found neuronx-cc 2.13.1",
    ],
)
def test_version_is_parsed_from_each_notation(text):
    assert parse_environment(text, VOCABULARY) == {"neuronx-cc": "2.13.1"}


@pytest.mark.parametrize(
    "text",
    [
        "this model requires neuronx-cc 2.15.0",
        "No matching distribution found for neuronx-cc==2.15.0",
        "neuronx-cc>=2.15.0",
        "neuronx-cc==2.*",
        "neuronx-cc 2.15.0 or later",
        "it took 2.5 s",
    ],
)
def test_version_requirements_and_other_numbers_are_ignored(text):
    assert parse_environment(text, VOCABULARY) == {}


def test_recommended_hardware_is_ignored():
    assert parse_environment("Unsupported topology, consider using inf2 instances", VOCABULARY) == {}


def test_explicit_version_overrides_the_version_in_a_path():
    path = "/usr/lib/python3.10/os.py"
    assert parse_environment(path, VOCABULARY) == {"python": "3.10"}
    assert parse_environment(path + "\nPython 3.10.12", VOCABULARY) == {"python": "3.10.12"}


@pytest.mark.parametrize(
    "instance", ["trn1.32xlarge", "inf2.48xlarge", "inf1.6xlarge", "trn1n.32xlarge", "trn1", "trn2"]
)
def test_hardware_is_recognized_by_the_pattern_of_known_values(instance):
    assert parse_environment(f"running on {instance}.", VOCABULARY) == {"instance": instance}


def test_other_alphanumeric_tokens_are_not_hardware():
    assert parse_environment("fp16 utf8 a12 on an A100", VOCABULARY) == {"gpu": "a100"}


def test_version_without_a_product_is_parsed_only_in_short_text():
    assert parse_environment("I'm on trn1 with 2.18", VOCABULARY) == {"instance": "trn1", "": "2.18"}
    assert parse_environment("step\n" * 5 + "done with 2.18", VOCABULARY) == {}


def test_versions_are_extracted_without_a_vocabulary():
    text = "Since 1.2.3, with Tarnwick 4.1.0 and inkd==2.0, loss 7.91 at 10.0.0.1"
    assert extract_versions(text) == {"tarnwick": "4.1.0", "inkd": "2.0"}


@pytest.mark.parametrize(
    ("left", "right", "expected_order"),
    [
        ("2.9", "2.13", -1),
        ("2.18", "2.18.1", 0),
        ("v2.13.72.0+78a4", "2.13.66", 1),
        ("1.0.0rc1", "1.0.0", -1),
        ("7.5.0.GA", "7.5.0", 0),
        ("latest", "1.0", None),
    ],
)
def test_versions_are_compared_on_their_common_components(left, right, expected_order):
    assert compare_versions(left, right) == expected_order


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["python", "trn1", "1", ".", "2.3", " ", "v", "=="]) | st.text(max_size=3)).map(
        "".join
    )
)
def test_extracted_values_are_substrings_of_the_text(text):
    for value in [*parse_environment(text, VOCABULARY).values(), *extract_versions(text).values()]:
        assert value.lower() in text.lower()
    assert compare_versions(text, text) in (0, None)
