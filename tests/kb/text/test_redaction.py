import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.text.redaction import CREDENTIAL_RULES, redact_secrets


@pytest.mark.parametrize("example", [rule.example for rule in CREDENTIAL_RULES])
def test_each_credential_type_is_redacted(example):
    redacted = redact_secrets(example)
    assert "[redacted]" in redacted
    assert "FAKE" not in redacted
    assert "RkFLRT" not in redacted
    assert redacted.count("\n") == example.count("\n")
    assert redact_secrets(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "export TOKEN=$TOKEN",
        "https://deploy:<password>@host.example",
        "--password ${DB_PASSWORD}",
        "unexpected token: foo",
        "eos_token_id: 2",
        "eos_token='</s>'",
        "password: required",
        "connect(password=password)",
        "api_key = os.environ['KEY']",
        "PWD=/home/dev",
        "adduser --disabled-password appuser",
        "http://localhost:8080/@scope/package",
        "pip install flask-sqlalchemy-2024-extension",
        "hf_hub_download failed",
    ],
)
def test_placeholders_and_non_secret_text_are_unchanged(text):
    assert redact_secrets(text) == text


def test_text_around_a_secret_is_preserved():
    assert (
        redact_secrets("denied [user=ci password=FAKE-77] twice")
        == "denied [user=ci password=[redacted]] twice"
    )


def test_secret_split_by_ansi_escape_codes_is_redacted():
    assert redact_secrets("\x1b[31mpass\x1b[0mword=FA\x1b[1mKE-77") == "password=[redacted]"


def test_secret_wrapped_onto_the_next_line_is_redacted():
    assert "FAKE" not in redact_secrets("x" * 60 + " ghp_FAKE0000example1111FAKE\nFAKE2222rest was refused")


def test_private_key_without_an_end_marker_is_redacted():
    assert "FAKE" not in redact_secrets(
        "-----BEGIN PRIVATE KEY-----\nMIIEFAKEexample000000\nMIIEFAKEexample111111\n"
    )


TEXT_FRAGMENTS = [rule.example for rule in CREDENTIAL_RULES] + [
    "password",
    "token",
    "=",
    ": ",
    '"',
    "\n",
    " ",
    "a1",
]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=4), max_size=8).map(" ".join))
def test_redaction_preserves_the_line_count_and_is_idempotent(text):
    redacted = redact_secrets(text)
    assert redacted.count("\n") == text.count("\n")
    assert redact_secrets(redacted) == redacted
