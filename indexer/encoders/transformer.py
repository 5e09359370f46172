"""Transformer models, run by ONNX Runtime or by sentence-transformers. Both libraries are optional."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from indexer.encoders.hub import configure_hub
from indexer.encoders.protocol import Vectors
from indexer.encoders.static import TOKENIZER_FILE
from kb.errors import CasebookError

ONNX_FILE = "onnx/model_quantized.onnx"
ONNX_MODEL_FILES = (ONNX_FILE, TOKENIZER_FILE)
MODELS_EXTRA_HINT = "install Casebook's `models` extra: `pip install '.[models]'` in its checkout."
MAX_TOKENS = 256
# Text beyond MAX_TOKENS times this is cut before it is tokenized.
MAX_CHARS_PER_TOKEN = 8


class OnnxEncoder:
    """Runs a mean-pooled int8 BERT model without PyTorch."""

    batch_size = 16

    def __init__(self, directory: Path) -> None:
        """Load the model whose ONNX_MODEL_FILES are in `directory`."""
        # Set before the import, this stops the upload of events and the creation of a device id.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
        except ImportError as error:
            raise CasebookError(
                f"The encoder in {directory} needs ONNX Runtime, which has no build for this Python or this "
                "processor. Install Casebook with Python 3.14, or choose another model with CASEBOOK_ENCODER."
            ) from error
        from tokenizers import Tokenizer

        # Windows builds that log to ETW ignore the variable.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One thread for each text scales better than many threads on one text, and leaves none spinning.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            directory / ONNX_FILE, options, providers=["CPUExecutionProvider"]
        )
        # It is configured only here, because reconfiguring a tokenizer is not thread-safe.
        self._tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_FILE))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self.worker_count = os.process_cpu_count() or 1

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return a unit vector for the first MAX_TOKENS tokens of each of `texts`."""
        # One text for each run: no time goes to padding, and no vector depends on the rest of its batch.
        sums = np.stack([self._sum_token_vectors(text) for text in texts])
        vectors: Vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return vectors

    def _sum_token_vectors(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text[: MAX_TOKENS * MAX_CHARS_PER_TOKEN]).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        total: Vectors = self._session.run(None, inputs)[0][0].sum(axis=0)
        return total


class SentenceTransformerEncoder:
    """Runs any sentence-transformers model, on a GPU if there is one."""

    worker_count = 1
    batch_size = 16

    def __init__(self, name: str) -> None:
        """Load the model that has this `name` on the hub, or that is in the directory `name`."""
        configure_hub()
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise CasebookError(
                f'The default install cannot run the encoder "{name}". Check CASEBOOK_ENCODER. If it names '
                f"a sentence-transformers model or its directory, {MODELS_EXTRA_HINT}"
            ) from error
        try:
            # Without `local_files_only`, every load of a cached model asks the hub for a newer revision.
            self._model = SentenceTransformer(name, local_files_only=True)
        except OSError, ValueError:
            self._model = SentenceTransformer(name, use_kernels=False)
        if (self._model.max_seq_length or 0) < float("inf"):
            self._model.max_seq_length = MAX_TOKENS
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return a unit vector for each of `texts`. A transformer reads their first MAX_TOKENS tokens."""
        with self._lock:
            return np.asarray(self._model.encode(list(texts), normalize_embeddings=True), np.float32)
