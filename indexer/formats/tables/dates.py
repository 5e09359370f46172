"""Parses the dates in a table, inferring from all of them whether 03/04 is in March or in April."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from dateutil import parser

from indexer.models.source_events import SkippedItem

_NUMERIC_DATE_PATTERN = re.compile(
    r"\b(?P<first>\d\d?)(?P<separator>[-/.]) ?(?P<second>\d\d?)(?P=separator) ?(?:\d\d){1,2}\b"
)
# A spreadsheet serial date, which is the number of days since _SERIAL_DATE_EPOCH. It matches 1982 to 2064.
_SERIAL_DATE_PATTERN = re.compile(r"[345]\d{4}(?:[.,]\d+)?")
_SERIAL_DATE_EPOCH = datetime(1899, 12, 30)
_MINUTES_PER_DAY = 24 * 60
_MAX_MONTH = 12
_MIN_YEAR = 1900
_MAX_DATE_CHARS = 60


class TableDateParser:
    """Parses the date cells of one table, and collects the errors."""

    def __init__(self, cells: Iterable[str]) -> None:
        """Infer the order of day and month from `cells`, which are all the dates in the table."""
        matches = [match for cell in cells if (match := _NUMERIC_DATE_PATTERN.search(cell[:_MAX_DATE_CHARS]))]
        has_day_first = any(int(match["first"]) > _MAX_MONTH for match in matches)
        has_month_first = any(int(match["second"]) > _MAX_MONTH for match in matches)
        # None if the table has evidence for both orders or for neither.
        self._default_day_first = has_day_first if has_day_first != has_month_first else None
        # The location and message of each error.
        self._errors: list[tuple[str, str]] = []

    def parse_cell(self, cell: str, location: str) -> str | None:
        """Return `cell` as an ISO 8601 timestamp, or None if it is empty or invalid.

        An invalid date is recorded with its `location`, for `report_errors`.
        """
        if not cell:
            return None
        try:
            return self._parse_datetime(cell).isoformat(timespec="seconds")
        except ValueError as error:
            self._errors.append((location, f'the date "{cell[:_MAX_DATE_CHARS]}" {error}'))
            return None

    def report_errors(self) -> Iterator[SkippedItem]:
        """Yield one Skipped that summarizes the dates that `parse_cell` rejected, if there are any."""
        if not self._errors:
            return
        location, message = self._errors[0]
        if len(self._errors) > 1:
            message += f", like {len(self._errors) - 1} more"
        hint = "the rows are indexed without them; write dates as 2024-01-19"
        yield SkippedItem(location, f"{message}; {hint}", is_error=False)

    def _parse_datetime(self, cell: str) -> datetime:
        """Return the date and time in `cell`. Raise ValueError if it is ambiguous or invalid."""
        if _SERIAL_DATE_PATTERN.fullmatch(cell):
            days = float(cell.replace(",", "."))
            return _SERIAL_DATE_EPOCH + timedelta(minutes=round(days * _MINUTES_PER_DAY))
        is_day_first = self._is_day_first(cell)
        try:
            # With this default, a date that has no year gets year 1 and is rejected below.
            date = parser.parse(
                cell[:_MAX_DATE_CHARS], default=datetime.min, dayfirst=is_day_first, ignoretz=True
            )
        except ValueError, ArithmeticError:
            date = datetime.min
        if date.year < _MIN_YEAR:
            raise ValueError("is not understood")
        return date

    def _is_day_first(self, cell: str) -> bool:
        """Return whether `cell` is a numeric date with the day first. Raise ValueError if it is ambiguous."""
        match = _NUMERIC_DATE_PATTERN.search(cell)
        if not match:
            return False
        first_number = int(match["first"])
        second_number = int(match["second"])
        if max(first_number, second_number) > _MAX_MONTH or first_number == second_number:
            return first_number > _MAX_MONTH
        if self._default_day_first is not None:
            return self._default_day_first
        # No locale that separates dates with dots puts the month first.
        if match["separator"] == ".":
            return True
        raise ValueError("could be day/month or month/day")
