"""Fitting of the projection that aligns title vectors with body vectors."""

import json

import numpy as np
import pytest

from indexer.encoders.loading import DEFAULT_ENCODER
from indexer.ingestion import projection
from indexer.ingestion.projection import fit_projection
from indexer.models.source_events import Source
from tests.support.databases import sqlite_only

TOPICS = ["printer", "scanner", "router", "battery", "keyboard", "monitor", "camera"]


def normalize_rows(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def measure_hit_rate(titles, bodies):
    nearest = (normalize_rows(titles) @ normalize_rows(bodies).T).argmax(axis=1)
    return (nearest == np.arange(len(titles))).mean()


def test_projection_suppresses_dimensions_that_titles_and_bodies_do_not_share():
    generator = np.random.default_rng(0)
    topics = generator.normal(size=(2200, 16))
    titles, bodies = (
        normalize_rows(np.hstack((topics, 3 * generator.normal(size=(2200, 16)))) + 2) for _ in range(2)
    )
    matrix = fit_projection(titles[200:], bodies[200:])
    assert measure_hit_rate(titles[:200], bodies[:200]) < 0.3
    assert measure_hit_rate(titles[:200] @ matrix, bodies[:200] @ matrix) > 0.8


@pytest.mark.parametrize("value", [0, 0.25])
def test_identical_threads_give_a_finite_projection(value):
    vectors = np.full((600, 16), value, np.float32)
    assert np.isfinite(fit_projection(vectors, vectors)).all()


@sqlite_only
@pytest.mark.slow
def test_projection_is_refitted_only_when_the_thread_count_doubles(knowledge_base, tmp_path, monkeypatch):
    monkeypatch.setattr(projection, "MIN_THREAD_COUNT", 10)
    export = tmp_path / "issues.json"

    def index_threads(count):
        issues = [
            {
                "number": number,
                "title": f"The {TOPICS[number % len(TOPICS)]} fails",
                "body": f"My {TOPICS[number % len(TOPICS)]} stopped working on day {number}.",
                "url": f"https://git.example/team/app/issues/{number}",
            }
            for number in range(1, count + 1)
        ]
        export.write_text(json.dumps(issues))
        knowledge_base.add_sources([Source("tracker", str(export))])
        vectors = knowledge_base.get_snapshot().commit.vectors
        assert len(vectors.revision_ids) == count
        assert np.array_equal(
            vectors.projection, knowledge_base.store.projections.get_projection(DEFAULT_ENCODER)
        )
        return knowledge_base.store.projections.get_thread_count(DEFAULT_ENCODER)

    assert [index_threads(count) for count in (9, 12, 23, 24, 9)] == [0, 12, 12, 24, 0]
