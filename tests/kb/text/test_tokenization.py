import pytest

from kb.text.tokenization import MASK_RULES, WILDCARD, mask_variable_values, tokenize_text


@pytest.mark.parametrize("rule", MASK_RULES, ids=lambda rule: rule.name)
def test_each_rule_masks_its_example(rule):
    # The rule for directories matches only when a file name follows.
    is_directory = rule.example.endswith("/")
    masked_text = mask_variable_values(f"at {rule.example}x.py" if is_directory else f"at {rule.example}")
    assert masked_text.startswith(f"at {WILDCARD}")
    assert tokenize_text(f"{rule.example}x" if is_directory else rule.example) in ([], ["x"])


def test_errors_that_differ_in_variable_values_have_the_same_tokens():
    linux_error = "2024-01-19T05:03:34Z cannot load /tmp/a1/model.neff at 0x7ffd5a1c9e30"
    windows_error = "2026-11-02T17:44:01Z Can't load C:\\work\\model.neff at 0x55d0c0a3b2f0"
    assert tokenize_text(linux_error) == tokenize_text(windows_error)


@pytest.mark.parametrize(
    ("first_text", "second_text"),
    [
        ("status=2", "status=10"),
        ("returned: -9", "returned: 9"),
        ("[XTP002]", "[XTP003]"),
        ("0x100", "0x200"),
    ],
)
def test_different_error_codes_have_different_tokens(first_text, second_text):
    assert tokenize_text(first_text) != tokenize_text(second_text)


def test_identifier_adjacent_to_cjk_text_keeps_its_tokens():
    assert tokenize_text("结果提示neuron-ls")[-2:] == tokenize_text("neuron-ls")
