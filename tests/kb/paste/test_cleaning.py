import sys
import tracemalloc

import pytest

from kb.paste.cleaning import clean_text

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("markup", ["\x1b[1;31m", "\\x1b[0m", "<b>", "&#8203;"])
def test_peak_memory_is_below_three_times_the_size_of_text_full_of_markup(markup):
    text = f"я{markup}" * 200_000
    tracemalloc.start()
    cleaned_text = clean_text(text)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert cleaned_text == "я" * 200_000
    assert peak_bytes < 3 * sys.getsizeof(text)
