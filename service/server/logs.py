"""Formats the server log as JSON lines, or as plain text on a terminal. Pastes are never logged."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from kb.text.redaction import redact_secrets

_INFO_LEVEL_LOGGERS = ("service", "indexer", "uvicorn")
# Other libraries may quote request data, so their messages are replaced with the source location.
_TRUSTED_LOGGERS = (*_INFO_LEVEL_LOGGERS, "slack_bolt")


class LogFormatter(logging.Formatter):
    """Formats log records without credentials, exception messages or the messages of untrusted loggers."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        """Return `record` as JSON or plain text, including the items of its optional `fields` attribute."""
        fields = dict(getattr(record, "fields", {}))
        if record.name.partition(".")[0] not in _TRUSTED_LOGGERS:
            message = f"Reported at {record.filename}:{record.lineno}."
        else:
            message = record.msg if fields else redact_secrets(record.getMessage().strip())
        if record.exc_info and record.exc_info[1]:
            fields["traceback"] = _format_traceback(record.exc_info[1])
        if not self._as_json:
            details = "".join(f" {name}={value}" for name, value in fields.items())
            return f"{record.levelname}: {message}{details}"
        timestamp = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        common_fields = {"time": timestamp, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps({**common_fields, "message": message, **fields})


def configure_logging() -> None:
    """Send log records and warnings to stderr, as JSON unless stderr is a terminal."""
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(as_json=not sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for logger_name in _INFO_LEVEL_LOGGERS:
        logging.getLogger(logger_name).setLevel(logging.INFO)


def _format_traceback(error: BaseException) -> str:
    """Return the types and stack frames of `error` and its causes.

    Exception messages are omitted, because they often quote the input that failed.
    """
    lines: list[str] = []
    exceptions = [error]
    # The loop appends to `exceptions`, which makes it a breadth-first traversal.
    for exception in exceptions:
        lines.append(type(exception).__qualname__)
        for frame, line_number in traceback.walk_tb(exception.__traceback__):
            lines.append(f"  {frame.f_code.co_filename}:{line_number} {frame.f_code.co_name}")
        causes = exception.exceptions if isinstance(exception, BaseExceptionGroup) else [exception.__cause__]
        exceptions += [cause for cause in causes if cause and cause not in exceptions]
    return "\n".join(lines)
