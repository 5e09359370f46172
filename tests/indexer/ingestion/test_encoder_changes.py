"""Test projections after a source is removed, and encoder upgrades when an encoder cannot be loaded."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from indexer.encoders.loading import DEFAULT_ENCODER, load_encoder
from indexer.ingestion import projection
from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from kb.errors import CasebookError
from tests.support.waiting import wait_until

PREVIOUS_ENCODER = "previous-encoder"


@pytest.fixture
def populated_base(tmp_path, monkeypatch):
    """Provide a knowledge base with 12 threads in the source `large`, 4 in `small`, and a projection."""
    monkeypatch.setattr(projection, "MIN_THREAD_COUNT", 10)
    sources = []
    for name, thread_count in (("large", 12), ("small", 4)):
        issues = [
            {
                "number": number,
                "title": f"The {name} printer {number} fails",
                "body": f"My printer stopped working on day {number}.",
                "url": f"https://git.example/team/{name}/issues/{number}",
            }
            for number in range(1, thread_count + 1)
        ]
        export_path = tmp_path / f"{name}.json"
        export_path.write_text(json.dumps(issues))
        sources.append(Source(name, str(export_path)))
    with closing(KnowledgeBase(tmp_path / "data")) as knowledge_base:
        knowledge_base.add_sources(sources)
        assert knowledge_base.store.projections.get_thread_count(DEFAULT_ENCODER) == 16
        yield knowledge_base


def make_unloadable(monkeypatch, *unloadable_names):
    def load_or_raise(name):
        if name in unloadable_names:
            raise CasebookError(f"{name} is not available.")
        return load_encoder(name)

    monkeypatch.setattr("indexer.store.encoders.load_encoder", load_or_raise)


def schedule_upgrade(knowledge_base):
    knowledge_base.store.change_log.set_properties(encoder=PREVIOUS_ENCODER, pending_encoder=DEFAULT_ENCODER)


def get_encoder_names(knowledge_base):
    properties = knowledge_base.store.change_log.get_properties()
    return properties["encoder"], properties.get("pending_encoder")


@pytest.mark.parametrize(("source_name", "expected_count"), [("small", 12), ("large", 0)])
def test_removing_a_source_refits_the_projection(populated_base, source_name, expected_count):
    populated_base.remove_source(source_name)
    assert populated_base.store.projections.get_thread_count(DEFAULT_ENCODER) == expected_count
    assert bool(populated_base.get_snapshot().commit.vectors.projection.size) == bool(expected_count)


def test_a_source_is_removed_even_if_the_encoder_cannot_be_loaded(populated_base, monkeypatch):
    make_unloadable(monkeypatch, DEFAULT_ENCODER)
    assert populated_base.remove_source("small") == 4
    assert populated_base.store.projections.get_thread_count(DEFAULT_ENCODER) == 0


def test_an_upgrade_is_postponed_if_neither_encoder_can_be_loaded(populated_base, monkeypatch):
    schedule_upgrade(populated_base)
    make_unloadable(monkeypatch, PREVIOUS_ENCODER, DEFAULT_ENCODER)
    populated_base.upgrade_encoder()
    assert get_encoder_names(populated_base) == (PREVIOUS_ENCODER, DEFAULT_ENCODER)


@pytest.mark.parametrize(
    ("configured_encoder", "expected_names"),
    [
        (PREVIOUS_ENCODER, (PREVIOUS_ENCODER, None)),
        (DEFAULT_ENCODER, (DEFAULT_ENCODER, None)),
        ("third-encoder", (PREVIOUS_ENCODER, DEFAULT_ENCODER)),
    ],
)
def test_only_configuring_the_active_encoder_cancels_an_upgrade(
    populated_base, configured_encoder, expected_names
):
    schedule_upgrade(populated_base)
    with closing(KnowledgeBase(populated_base.data_directory, configured_encoder)) as knowledge_base:
        knowledge_base.upgrade_encoder()
    assert get_encoder_names(populated_base) == expected_names


def test_an_index_of_a_replaced_encoder_is_searched_by_terms(populated_base, monkeypatch):
    make_unloadable(monkeypatch, PREVIOUS_ENCODER)
    snapshot = populated_base.get_snapshot()
    assert replace(snapshot, commit=replace(snapshot.commit, encoder=PREVIOUS_ENCODER)).encoder is None


def test_the_refresher_replays_while_the_encoder_being_replaced_cannot_be_loaded(populated_base, monkeypatch):
    make_unloadable(monkeypatch, PREVIOUS_ENCODER)
    populated_base.get_snapshot()
    populated_base.indexes.start_refresher()
    schedule_upgrade(populated_base)
    wait_until(lambda: populated_base.get_snapshot().commit.encoder == PREVIOUS_ENCODER, "it is replayed", 15)
