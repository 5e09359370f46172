"""The server's log format."""

import json
import logging
import re
import sys

from service.server.logs import LogFormatter
from tests.support.access_corpus import GLYPH_ERROR


def test_traceback_has_the_exception_type_and_location_but_not_its_message():
    try:
        int(GLYPH_ERROR)
    except ValueError:
        record = logging.LogRecord("uvicorn.error", logging.ERROR, "", 0, "It failed.", (), sys.exc_info())
    log_entry = json.loads(LogFormatter(as_json=True).format(record))
    assert re.fullmatch(r"ValueError\n.*test_logs.py:\d+ test_traceback\w+", log_entry["traceback"])
