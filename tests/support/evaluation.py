"""Synthetic issues and query outcomes for the tests of `eval`."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import product
from random import Random

from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import Outcome
from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source

# The error of the first issue that `SyntheticTracker.add_error_issues` adds.
SCHEDULER_ERROR = "SchedulerError: scheduler lease expired before renewal"
LEASE_ERROR = "LeaseError: scheduler lease expired before renewal"

COMPONENTS = ("scheduler", "uploader", "renderer", "importer", "gateway", "archiver")
ERROR_MESSAGES = (
    "lease expired before renewal",
    "checksum differs from manifest",
    "socket closed during handshake",
    "quota exhausted for tenant",
    "schema version is unsupported",
    "certificate chain is incomplete",
)
REPORT_TEXT = (
    "We upgraded our staging cluster on Monday and nightly jobs have been unreliable since then. Restarting "
    "helps for an hour or two. Nothing else in the configuration has changed, production still runs the "
    "previous release without trouble, and disk, memory and network all look healthy on the dashboards."
)
START_TIME = datetime(2024, 1, 1, 12, tzinfo=UTC)


def format_timestamp(day):
    """Return the ISO 8601 timestamp that is `day` days after START_TIME."""
    return (START_TIME + timedelta(days=day)).isoformat()


class SyntheticTracker:
    """Builds issues in the format of `gh issue list --json`. Every time is in days since START_TIME."""

    def __init__(self, export_path, data_directory):
        self.issues = []
        self.errors_by_url = {}
        self._export_path = export_path
        self._data_directory = data_directory

    def add_issue(self, day, title, error="", *, body=None, replies=(), closed_day=None, duplicate_of=None):
        """Add an issue created on `day`, and return its URL. `replies` contains (day, text) pairs."""
        number = len(self.issues) + 1
        url = f"https://git.example/team/app/issues/{number}"
        if body is None:
            # Sample the words, because text that every report repeats is removed as boilerplate.
            body = " ".join(Random(number).choices(REPORT_TEXT.split(), k=120))
        if duplicate_of:
            closed_day = closed_day or day + 0.5
            replies = [*replies, (closed_day, f"Duplicate of {duplicate_of}")]
        self.errors_by_url[url] = error
        self.issues.append(
            {
                "number": number,
                "url": url,
                "title": title,
                "body": f"{body}\n\n```\n{error}\n```" if error else body,
                "author": {"login": f"reporter-{number}"},
                "createdAt": format_timestamp(day),
                "state": "CLOSED" if closed_day else "OPEN",
                "closedAt": format_timestamp(closed_day) if closed_day else None,
                "comments": [
                    {
                        "body": text,
                        "createdAt": format_timestamp(reply_day),
                        "author": {"login": "maintainer-a"},
                    }
                    for reply_day, text in replies
                ],
            }
        )
        return url

    def add_error_issues(self, duplicate_count, body=None):
        """Add 36 issues with distinct errors and return their URLs. Duplicate the first `duplicate_count`."""
        errors = [
            (component, f"{component.title()}Error: {component} {message}")
            for component, message in product(COMPONENTS, ERROR_MESSAGES)
        ]
        original_urls = [
            self.add_issue(day, f"The {component} stops", error, body=body)
            for day, (component, error) in enumerate(errors)
        ]
        for index, (component, error) in enumerate(errors[:duplicate_count]):
            self.add_issue(
                100 + index,
                f"Trouble with the {component}",
                error,
                body=body,
                duplicate_of=original_urls[index],
            )
        return original_urls

    def index_issues(self):
        """Export the issues, and add the export as a source of the knowledge base."""
        self._export_path.write_text(json.dumps(self.issues))
        with closing(KnowledgeBase(self._data_directory)) as knowledge_base:
            assert not knowledge_base.add_sources([Source("app", str(self._export_path))])[0].error


def build_outcome(query_id, rank, confidence=0.5, relevant_url=None):
    """Return an Outcome with ten results and `relevant_url` at `rank`, or absent if `rank` is None."""
    relevant_url = relevant_url or f"https://a.example/{query_id}"
    urls = tuple(
        relevant_url if position == rank else f"https://b.example/{position}" for position in range(1, 11)
    )
    return Outcome(LabelledQuery(id=query_id, text="x", relevant=[relevant_url]), urls, confidence)


def get_encoder_and_weights(knowledge_base):
    """Return the name of the active encoder, and the JSON of the tuned weights or None."""
    properties = knowledge_base.store.change_log.get_properties()
    return properties["encoder"], properties.get("weights")
