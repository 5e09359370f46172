import json
from contextlib import closing

import pytest

from eval.tuning import promotion
from eval.tuning.model_selection import CandidateModel
from indexer.encoders.loading import DEFAULT_ENCODER, load_encoder
from indexer.knowledge_base import KnowledgeBase
from kb.errors import CasebookError
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.models.principal import LOCAL_PRINCIPAL
from tests.support.evaluation import SCHEDULER_ERROR, get_encoder_and_weights

pytestmark = pytest.mark.slow


def get_cli_answer(run_cli):
    """Return the JSON answer of `casebook ask` to SCHEDULER_ERROR."""
    return json.loads(run_cli("ask", "--json", SCHEDULER_ERROR).stdout)


def get_application_answer(knowledge_base):
    """Return the answer of a new Application on `knowledge_base` to SCHEDULER_ERROR."""
    return Application(AnswerPipeline(knowledge_base)).answer_message(SCHEDULER_ERROR, LOCAL_PRINCIPAL)


def compute_title_margin(encoder):
    """Return the similarity of an error to the title of its thread, minus that to another thread's title."""
    error_vector, relevant_vector, irrelevant_vector = encoder.encode(
        [SCHEDULER_ERROR, "The scheduler stops", "The uploader stops"]
    )
    return error_vector @ (relevant_vector - irrelevant_vector)


def record_correct_feedback(tracker, knowledge_base):
    """Query each error in `tracker`, upvote the issue that reports it, and downvote the other top matches."""
    application = Application(AnswerPipeline(knowledge_base))
    for url, error in tracker.errors_by_url.items():
        answer = application.answer_message(error, LOCAL_PRINCIPAL)
        for match in answer.matches[:3]:
            application.record_feedback(answer.id, match.id, match.url == url, LOCAL_PRINCIPAL)


@pytest.fixture
def force_encoder_promotion(monkeypatch):
    """Make the trained encoder win, because the synthetic issues are too few for a significant gain."""
    monkeypatch.setattr(CandidateModel, "is_winner", property(lambda candidate: candidate.name == "encoder"))


def test_better_weights_are_promoted_and_undo_restores_the_previous_ones(
    tracker, knowledge_base, run_cli, zero_confidence_weights
):
    tracker.add_error_issues(duplicate_count=0)
    tracker.index_issues()
    knowledge_base.store.change_log.set_properties(weights=zero_confidence_weights.model_dump_json())
    record_correct_feedback(tracker, knowledge_base)
    initial_model = get_encoder_and_weights(knowledge_base)
    assert get_cli_answer(run_cli)["verdict"] != "known"

    assert "Adopted" in run_cli("tune").stdout
    assert get_cli_answer(run_cli)["verdict"] == "known"
    tuned_model = get_encoder_and_weights(knowledge_base)
    assert "nothing was changed" in run_cli("tune").stdout
    assert get_encoder_and_weights(knowledge_base) == tuned_model

    assert "Restored the weights" in run_cli("tune", "--undo").stdout
    assert get_encoder_and_weights(knowledge_base) == initial_model
    assert "no tuning to undo" in run_cli("tune", "--undo").stderr


def test_too_few_labels_leave_the_model_unchanged(tracker, knowledge_base, run_cli):
    tracker.add_error_issues(duplicate_count=3)
    tracker.index_issues()
    assert "Too few" in run_cli("tune").stderr
    assert get_encoder_and_weights(knowledge_base) == (DEFAULT_ENCODER, None)


@pytest.mark.usefixtures("force_encoder_promotion")
def test_promoted_encoder_is_included_in_backups_and_deleted_by_undo(
    tracker, knowledge_base, run_cli, tmp_path
):
    # Omit the random prose: training on it moves all titles in the same direction, which reduces the margin.
    original_urls = tracker.add_error_issues(duplicate_count=15, body="")
    tracker.index_issues()
    models_directory = tmp_path / "models"
    models_directory.mkdir()
    assert "Adopted: encoder" in run_cli("tune", "--encoder", "--models", models_directory).stdout

    encoder_name = knowledge_base.get_snapshot().commit.encoder
    tuned_margin = compute_title_margin(knowledge_base.store.encoders.load_encoder(encoder_name))
    assert tuned_margin > compute_title_margin(load_encoder(DEFAULT_ENCODER)) + 0.03
    assert get_cli_answer(run_cli)["matches"][0]["url"] == original_urls[0]
    [saved_directory] = models_directory.iterdir()
    assert compute_title_margin(load_encoder(str(saved_directory))) == pytest.approx(tuned_margin)

    run_cli("backup", tmp_path / "backup.db")
    run_cli("--data", tmp_path / "restored", "restore", tmp_path / "backup.db")
    with closing(KnowledgeBase(tmp_path / "restored")) as restored_knowledge_base:
        assert compute_title_margin(restored_knowledge_base.get_snapshot().encoder) == tuned_margin

    assert "Restored the encoder" in run_cli("tune", "--undo").stdout
    assert get_encoder_and_weights(knowledge_base) == (DEFAULT_ENCODER, None)
    assert len(knowledge_base.get_snapshot().commit.vectors.revision_ids) == len(tracker.issues)
    with pytest.raises(CasebookError, match="not in this knowledge base"):
        knowledge_base.store.encoders.get_model(encoder_name)


def test_encoder_without_a_significant_gain_is_deleted(starter_pipeline, run_cli):
    assert "nothing was changed" in run_cli("tune", "--encoder").stdout
    assert get_encoder_and_weights(starter_pipeline.knowledge_base) == (DEFAULT_ENCODER, None)
    with starter_pipeline.knowledge_base.store.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM encoders").scalar() == 0


def test_encoder_is_not_trained_when_the_encoder_setting_would_override_it(run_cli, monkeypatch):
    monkeypatch.setenv("CASEBOOK_ENCODER", DEFAULT_ENCODER)
    assert "CASEBOOK_ENCODER is set" in run_cli("tune", "--encoder").stderr


def test_concurrent_tuning_is_rejected(knowledge_base, run_cli):
    with promotion.acquire_tuning_lock(knowledge_base):
        assert "Another `casebook tune`" in run_cli("tune").stderr


def test_postgres_replica_uses_the_tuned_weights(
    postgres, tracker, run_cli, tmp_path, monkeypatch, zero_confidence_weights
):
    tracker.add_error_issues(duplicate_count=0)
    tracker.index_issues()
    database_url = postgres.create_schema()
    monkeypatch.setenv("CASEBOOK_DATABASE_URL", database_url)
    assert run_cli("migrate").exit_code == 0
    with closing(KnowledgeBase(tmp_path / "replica", database_url=database_url)) as replica:
        replica.store.change_log.set_properties(weights=zero_confidence_weights.model_dump_json())
        record_correct_feedback(tracker, replica)
        assert "Labels saved: 1" in run_cli("label", "--latest", 1, input="n\n").stdout
        assert "Adopted" in run_cli("tune").stdout
        assert get_application_answer(replica).verdict == "known"


@pytest.mark.usefixtures("force_encoder_promotion")
def test_postgres_replica_loads_the_tuned_encoder(postgres, tracker, run_cli, tmp_path, monkeypatch):
    original_urls = tracker.add_error_issues(duplicate_count=0)
    tracker.index_issues()
    database_url = postgres.create_schema()
    monkeypatch.setenv("CASEBOOK_DATABASE_URL", database_url)
    run_cli("migrate")
    assert "Adopted: encoder" in run_cli("tune", "--encoder").stdout
    with closing(KnowledgeBase(tmp_path / "replica", database_url=database_url)) as replica:
        assert get_application_answer(replica).matches[0].url == original_urls[0]
        assert replica.get_snapshot().commit.encoder.startswith("tuned:")
