"""Prometheus metrics. Label values come from fixed sets, and never include URLs, names or paste text."""

import collections
import time
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.store.schema import answers
from kb.entries import Kind
from service.application import Application
from service.history.models import Outcome

_LATENCY_BUCKETS_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)
_SECONDS_PER_HOUR = 3600


class Metrics:
    """The Prometheus registry of one server, with its request, process and database metrics."""

    def __init__(self, application: Application) -> None:
        self.registry = CollectorRegistry()
        self.request_count = Counter(
            "casebook_requests", "Requests.", ("route", "method", "status"), registry=self.registry
        )
        self.request_seconds = Histogram(
            "casebook_request_seconds",
            "Time to respond.",
            ("route",),
            registry=self.registry,
            buckets=_LATENCY_BUCKETS_SECONDS,
        )
        self.requests_in_flight = Gauge(
            "casebook_requests_in_flight", "Requests waiting or at work.", registry=self.registry
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(_DatabaseCollector(application))


class _DatabaseCollector(Collector):
    """Reads its metrics from the database on each scrape, so every replica reports the same values."""

    def __init__(self, application: Application) -> None:
        self._pipeline = application.pipeline

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield whether the database is reachable and, if it is, the source and answer metrics."""
        try:
            families = [*self._collect_source_metrics(), self._collect_outcome_metric()]
        except OperationalError:
            families = []
        yield GaugeMetricFamily("casebook_database_up", "Whether the database answers.", bool(families))
        yield from families

    def _collect_source_metrics(self) -> Iterator[GaugeMetricFamily]:
        """Yield the entry counts by kind, the count of sources with errors, and the oldest sync time."""
        sources = self._pipeline.knowledge_base.store.sources.summarize_sources(UNRESTRICTED_SCOPE)
        entry_counts: collections.Counter[str] = collections.Counter()
        for source in sources:
            entry_counts.update(source.kinds)
        yield _build_labelled_gauge("casebook_entries", "Entries.", "kind", get_args(Kind), entry_counts)
        failed_source_count = sum(1 for source in sources if source.errors)
        yield GaugeMetricFamily(
            "casebook_sources_with_errors", "Sources whose last sync had errors.", failed_source_count
        )
        sync_times = [
            datetime.fromisoformat(source.synced).timestamp() for source in sources if source.synced
        ]
        if sync_times:
            yield GaugeMetricFamily(
                "casebook_oldest_sync_timestamp_seconds",
                "When the stalest source was synced.",
                min(sync_times),
            )

    def _collect_outcome_metric(self) -> GaugeMetricFamily:
        """Return the count of answers in the last hour, by outcome."""
        outcome = answers.c.outcome
        is_recent = answers.c.asked_at > time.time() - _SECONDS_PER_HOUR
        with self._pipeline.activity_database.engine.connect() as connection:
            rows = connection.execute(select(outcome, func.count()).where(is_recent).group_by(outcome))
            outcome_counts = collections.Counter({row[0]: row[1] for row in rows})
        return _build_labelled_gauge(
            "casebook_questions_last_hour", "On every surface.", "outcome", get_args(Outcome), outcome_counts
        )


def _build_labelled_gauge(
    name: str, help_text: str, label: str, label_values: tuple[str, ...], counts: collections.Counter[str]
) -> GaugeMetricFamily:
    """Return the gauge `name`, with one sample from `counts` for each of the `label_values` of `label`."""
    family = GaugeMetricFamily(name, help_text, labels=[label])
    for label_value in label_values:
        family.add_metric([label_value], counts[label_value])
    return family
