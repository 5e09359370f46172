"""Loading of the real encoders, and the vectors that they produce."""

import os
import shutil
import subprocess
import sys

import pytest

from indexer.encoders.hub import fetch_model
from indexer.encoders.loading import DEFAULT_ENCODER, DEFAULT_MODEL, ONNX_EXPORTS, load_encoder
from indexer.encoders.static import WEIGHTS_FILE, StaticEncoder
from indexer.encoders.transformer import OnnxEncoder, SentenceTransformerEncoder
from kb.errors import CasebookError

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MISSING_MESSAGE = "ONNX Runtime has no build for this Python or this processor."
TEXTS = [
    "RuntimeError: Failed to execute the model status=5 message=Timeout Exceeded",
    "The compiler runs for ages and then gets killed.",
    "Étiquettes déjà utilisées",
    "a long log line that goes past a transformer's window " * 80 + "and ends in a segmentation fault " * 40,
]


@pytest.mark.slow
def test_default_encoder_matches_sentence_transformers():
    # Imported here because it loads PyTorch, which would slow down test collection.
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    reference = SentenceTransformer(modules=[StaticEmbedding.load(str(fetch_model(DEFAULT_MODEL)))])
    expected = reference.encode(TEXTS, normalize_embeddings=True)
    assert (load_encoder(DEFAULT_ENCODER).encode(TEXTS) * expected).sum(axis=1).min() > 0.9999


@pytest.mark.slow
def test_onnx_encoder_matches_sentence_transformers():
    pytest.importorskip("onnxruntime", reason=ONNX_MISSING_MESSAGE)
    encoder = load_encoder(MINILM)
    assert isinstance(encoder, OnnxEncoder)
    assert (encoder.encode(TEXTS) * SentenceTransformerEncoder(MINILM).encode(TEXTS)).sum(axis=1).min() > 0.97


@pytest.mark.slow
def test_onnx_runtime_writes_no_device_id(tmp_path):
    pytest.importorskip("onnxruntime", reason=ONNX_MISSING_MESSAGE)
    script = (
        "import sys; from indexer.encoders import loading; "
        "loading.load_encoder(sys.argv[1]).encode(['error'])"
    )
    # ONNX Runtime turns its telemetry off by itself when it finds the variables of a CI system.
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    directory = fetch_model(ONNX_EXPORTS[MINILM])
    subprocess.run([sys.executable, "-c", script, directory], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []


def test_vector_does_not_depend_on_its_batch():
    encoder = load_encoder(DEFAULT_ENCODER)
    assert encoder.encode(TEXTS)[1].tolist() == encoder.encode(TEXTS[1:2])[0].tolist()


def test_directory_with_a_static_model_loads_as_a_static_encoder(tmp_path):
    shutil.copytree(fetch_model(DEFAULT_MODEL), tmp_path / "model")
    assert isinstance(load_encoder(str(tmp_path / "model")), StaticEncoder)


def test_directory_without_a_model_is_an_error(tmp_path):
    with pytest.raises(CasebookError, match="could not be loaded"):
        load_encoder(str(tmp_path))


def test_truncated_model_file_is_an_error(tmp_path):
    shutil.copytree(fetch_model(DEFAULT_MODEL), tmp_path / "model")
    os.truncate(tmp_path / "model" / WEIGHTS_FILE, 1000)
    with pytest.raises(CasebookError, match="could not be loaded"):
        load_encoder(str(tmp_path / "model"))
