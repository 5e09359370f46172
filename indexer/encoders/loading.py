"""Resolves an encoder's name to a loaded model, once in each process."""

import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from indexer.encoders.hub import HubModel, fetch_model
from indexer.encoders.protocol import Encoder
from indexer.encoders.static import STATIC_MODEL_FILES, StaticEncoder, has_static_model
from indexer.encoders.transformer import ONNX_FILE, ONNX_MODEL_FILES, OnnxEncoder, SentenceTransformerEncoder
from kb.errors import CasebookError

DEFAULT_ENCODER = "minishlab/potion-base-8M"
# Vectors are stored under the encoder's name, so a new revision needs a migration that replaces them.
DEFAULT_MODEL = HubModel(DEFAULT_ENCODER, "bf8b056651a2c21b8d2565580b8569da283cab23", STATIC_MODEL_FILES)
ONNX_EXPORTS = {
    "sentence-transformers/all-MiniLM-L6-v2": HubModel(
        "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", ONNX_MODEL_FILES
    )
}

# One lock for each name, so that queries continue with one model while another is loaded.
_locks: dict[str, threading.Lock] = {}


def load_encoder(name: str) -> Encoder:
    """Return the encoder for `name`, which is a model's name on huggingface.co or a directory."""
    with _locks.setdefault(name, threading.Lock()):
        try:
            return _create_encoder(name)
        except CasebookError:
            raise
        # Each library has its own errors for a damaged file or a failed download.
        except Exception as error:
            raise CasebookError(f'The encoder "{name}" could not be loaded: {error}') from error


@cache
def _create_encoder(name: str) -> Encoder:
    if name == DEFAULT_ENCODER:
        return StaticEncoder.from_directory(fetch_model(DEFAULT_MODEL))
    if name in ONNX_EXPORTS and find_spec("onnxruntime"):
        return OnnxEncoder(fetch_model(ONNX_EXPORTS[name]))
    directory = Path(name)
    if has_static_model(directory):
        return StaticEncoder.from_directory(directory)
    if (directory / ONNX_FILE).is_file():
        return OnnxEncoder(directory)
    return SentenceTransformerEncoder(name)
