"""Parse and validate the front matter of a case, accepting informal syntax as well as YAML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urljoin

from dateutil.parser import parse as parse_datetime

from kb.entries import Status
from kb.errors import CasebookError
from kb.text.markdown import normalize_field_name, normalize_newlines, split_front_matter

CASE_STATUSES: tuple[Status, ...] = ("confirmed", "fixed", "proposed", "unresolved")
_VALID_KEYS = ("title", "url", "status", "date", "seen_on", "fixed_in", "superseded_by", "tags", "also_cites")


@dataclass(frozen=True, slots=True)
class FrontMatter:
    """The values and line numbers of a case's fields, by key, and the `location` of its file.

    The accessors raise CasebookError for a malformed value.
    """

    location: str
    values: dict[str, Any]
    line_numbers: dict[str, int]

    def get_field_location(self, key: str) -> str:
        """Return the file and line of the field `key`, such as `cases/oom.md:4`."""
        return f"{self.location}:{self.line_numbers.get(key, 1)}"

    def has_case_fields(self) -> bool:
        """Return whether there is a field that a case uses and a manual page does not."""
        status = str(self.values.get("status")).lower()
        return status in CASE_STATUSES or "seen_on" in self.values or "fixed_in" in self.values

    def get_string(self, key: str) -> str:
        """Return the field `key` as a stripped string, or "" if it is absent."""
        value = self.values.get(key, "")
        if not isinstance(value, str):
            raise self._build_error(key, f"{key} must be one piece of text; put it in quotes")
        return value.strip()

    def get_list(self, key: str) -> tuple[str, ...]:
        """Return the items of the field `key`: a YAML list, or a string separated by commas or semicolons."""
        value = self.values.get(key, "")
        items = re.split("[,;]", value) if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self._build_error(key, f"{key} must be a list, such as [one, two]")
        return tuple(item.strip() for item in items if item.strip())

    def get_mapping(self, key: str) -> dict[str, str]:
        """Return the field `key` as a mapping from lower-case name to value.

        The field may be written `{tool: 1.2}`, `tool 1.2` or `1.2`. In the last form the name is "".
        """
        value = self.values.get(key, "")
        if isinstance(value, dict):
            pairs = [(name, item) if item else _split_name_and_value(name) for name, item in value.items()]
        else:
            pairs = [_split_name_and_value(item) for item in self.get_list(key)]
        if not all(isinstance(item, str) and not re.search("[{}]", name + item) for name, item in pairs):
            raise self._build_error(key, f"write {key} as {{product: version}}")
        return {name.strip().lower(): item.strip() for name, item in pairs}

    def parse_status(self) -> Status | None:
        """Return the `status` field, ignoring letter case, or None if it is absent."""
        raw_status = self.get_string("status")
        if not raw_status:
            return None
        for status in CASE_STATUSES:
            if status == raw_status.lower():
                return status
        raise self._build_error("status", f'status "{raw_status}" is not one of {", ".join(CASE_STATUSES)}')

    def resolve_successor_url(self, base_url: str) -> str | None:
        """Return the `superseded_by` field resolved against `base_url`, or None if it is absent."""
        reference = self.get_string("superseded_by")
        if not reference:
            return None
        try:
            return urljoin(base_url, reference)
        except ValueError as error:
            message = f'"{reference}" is neither an address nor a file name'
            raise self._build_error("superseded_by", message) from error

    def parse_fixed_in(self) -> dict[str, str]:
        """Return the versions in the `fixed_in` field by product, without a leading `v`."""
        versions = self.get_mapping("fixed_in")
        for version in versions.values():
            if not re.search(r"\d", version):
                message = f'"{version}" is not a version; write fixed_in as {{product: 1.2}}'
                raise self._build_error("fixed_in", message)
        return {product: re.sub(r"^[vV](?=\d)", "", version) for product, version in versions.items()}

    def parse_date(self) -> str | None:
        """Return the `date` field in ISO 8601 at its original precision: a day, a month or a year."""
        raw_date = self.get_string("date")
        if not raw_date:
            return None
        remedy = "write it as year-month-day, such as 2024-01-19"
        day_first = not raw_date[:4].isdigit()
        try:
            # Parse twice, with different defaults and day-month orders. A component that is equal in both
            # results is present in the input and unambiguous.
            first = parse_datetime(raw_date, default=datetime(2000, 1, 1), ignoretz=True)
            second = parse_datetime(raw_date, default=datetime(2004, 3, 3), ignoretz=True, dayfirst=day_first)
        except ValueError, OverflowError:
            raise self._build_error("date", f'"{raw_date}" is not a date; {remedy}') from None
        if first.date() == second.date():
            return first.date().isoformat()
        if (first.year, first.month) == (second.year, second.month):
            return f"{first:%Y-%m}"
        if raw_date == str(first.year):
            return raw_date
        raise self._build_error("date", f'date "{raw_date}" can be read in more than one way; {remedy}')

    def find_violations(self) -> Iterator[str]:
        """Yield a lint message for each unknown key and relative URL, both of which the parser accepts."""
        for key in self.values:
            if key not in _VALID_KEYS:
                location = self.get_field_location(key)
                yield f'{location}: unknown key "{key}"; the keys are {", ".join(_VALID_KEYS)}'
        urls_by_key = {"url": (self.get_string("url"),), "also_cites": self.get_list("also_cites")}
        for key, urls in urls_by_key.items():
            for url in urls:
                if url and "://" not in url:
                    location = self.get_field_location(key)
                    yield f'{location}: "{url}" is not a full address; begin it with https://'

    def _build_error(self, key: str, message: str) -> CasebookError:
        """Return an error with `message`, prefixed by the location of the field `key`."""
        return CasebookError(f"{self.get_field_location(key)}: {message}")


def parse_front_matter(text: str, location: str) -> tuple[FrontMatter, str, int]:
    """Return the front matter of `text`, its body, and the line number on which the body starts.

    `location` identifies the file in error messages.
    """
    values, body, body_line_number = split_front_matter(text)
    header_lines = normalize_newlines(text).split("\n")[: body_line_number - 1]
    line_numbers = {
        normalize_field_name(line.partition(":")[0]): line_number
        for line_number, line in enumerate(header_lines, 1)
        if line[:1].strip()
    }
    return FrontMatter(location, values, line_numbers), body, body_line_number


def _split_name_and_value(text: str) -> tuple[str, str]:
    """Split `text` such as `tool 1.2`, `tool==1.2` or `tool@1.2`. A bare value has the name ""."""
    name, _, value = re.sub(r"[>=]=|[:=]|(?<=\w)@", " ", text).strip().rpartition(" ")
    return name, value
