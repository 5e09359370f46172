import json
import subprocess
import sys
from contextlib import closing

import pytest

from eval.tuning.promotion import promote_model
from indexer.encoders.hub import fetch_model
from indexer.encoders.loading import DEFAULT_ENCODER, DEFAULT_MODEL
from indexer.knowledge_base import KnowledgeBase
from indexer.models.progress import ignore_progress
from kb.errors import CasebookError
from service.matching.weights import load_default_weights
from tests.support.evaluation import SCHEDULER_ERROR, get_encoder_and_weights

CRASH_EXIT_CODE = 9
# Promotes an encoder and weights, and exits without cleanup when `class_path.method_name` is called.
CRASH_SCRIPT = f"""
import os, sys
from pathlib import Path
from pkgutil import resolve_name
from eval.tuning.promotion import promote_model
from indexer.knowledge_base import KnowledgeBase
from indexer.models.progress import ignore_progress

data_directory, encoder, weights_path, class_path, method_name = sys.argv[1:]
setattr(resolve_name(class_path), method_name, lambda *_, **__: os._exit({CRASH_EXIT_CODE}))
knowledge_base = KnowledgeBase(Path(data_directory))
new_properties = {{"encoder": encoder, "weights": Path(weights_path).read_text()}}
baseline_properties = knowledge_base.store.change_log.get_properties()
promote_model(knowledge_base, baseline_properties, new_properties, ignore_progress)
"""


@pytest.fixture
def aliased_encoder():
    """The directory of the default model, which identifies the same model by a different encoder name."""
    return str(fetch_model(DEFAULT_MODEL))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("class_path", "method_name", "is_promoted"),
    [
        ("indexer.store.change_log:ChangeLog", "set_properties", False),
        ("indexer.store.vectors:VectorStore", "delete_unused", True),
    ],
)
def test_promotion_is_atomic_when_the_process_crashes(
    tracker, run_cli, data_directory, tmp_path, aliased_encoder, class_path, method_name, is_promoted
):
    url = tracker.add_issue(1, "Lease expires", SCHEDULER_ERROR)
    tracker.index_issues()
    weights_json = load_default_weights().model_dump_json()
    weights_path = tmp_path / "weights.json"
    weights_path.write_text(weights_json)
    script_arguments = [data_directory, aliased_encoder, weights_path, class_path, method_name]
    process = subprocess.run([sys.executable, "-c", CRASH_SCRIPT, *script_arguments])
    assert process.returncode == CRASH_EXIT_CODE
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        expected = (aliased_encoder, weights_json) if is_promoted else (DEFAULT_ENCODER, None)
        assert get_encoder_and_weights(knowledge_base) == expected
        assert len(knowledge_base.get_snapshot().commit.vectors.revision_ids) == 1
        answer = json.loads(run_cli("ask", "--json", SCHEDULER_ERROR).stdout)
        assert answer["matches"][0]["url"] == url
        run_cli("tune", "--undo")
        assert get_encoder_and_weights(knowledge_base) == (DEFAULT_ENCODER, None)


def test_promotion_is_rejected_if_the_baseline_changed_during_tuning(knowledge_base):
    baseline_properties = knowledge_base.store.change_log.get_properties()
    knowledge_base.store.change_log.set_properties(encoder="another")
    new_properties = {"weights": load_default_weights().model_dump_json()}
    with pytest.raises(CasebookError, match="changed meanwhile"):
        promote_model(knowledge_base, baseline_properties, new_properties, ignore_progress)
    assert get_encoder_and_weights(knowledge_base) == ("another", None)
