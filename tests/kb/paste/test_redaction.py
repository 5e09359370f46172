import pytest

from kb.paste import parse_paste


@pytest.mark.parametrize("padding_length", range(40, 75, 3))
def test_secret_is_redacted_at_any_line_wrap_position(padding_length):
    line = f"error: {'x' * padding_length} password=QQQQQQQQ-1111-QQQQQQQQ was refused by the server"
    assert "Q" not in repr(parse_paste(line[:80] + "\n" + line[80:]))


@pytest.mark.parametrize("padding_length", range(470, 500, 6))
def test_secret_is_redacted_at_the_line_length_limit(padding_length):
    assert "QQ" not in repr(parse_paste(f"error: {'x' * padding_length} ghp_QQQQ0000QQQQ1111QQQQ2222QQQQ"))


def test_secret_with_json_escapes_is_redacted():
    line = '{"level": "error", "msg": "login refused for pass\\u0077ord=FAKE-77 again"}'
    assert "FAKE" not in repr(parse_paste(line))
