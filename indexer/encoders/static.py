"""Static embedding models in the Model2Vec format: a text's vector is the mean of its tokens' vectors."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import safetensors.numpy
from model2vec_rs import StaticModel

from indexer.encoders.protocol import Vectors

CONFIG_FILE = "config.json"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FILE = "model.safetensors"
STATIC_MODEL_FILES = (CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE)
MODEL_TYPE = "model2vec"
EMBEDDINGS_TENSOR = "embeddings"


@dataclass(frozen=True, slots=True)
class StaticModelData:
    """A static model in memory: the contents of its tokenizer file and of its weights file."""

    tokenizer: str
    weights: bytes

    def save_files(self, directory: Path) -> None:
        """Write the model to `directory`, in the format that `StaticEncoder.from_directory` reads."""
        directory.mkdir(exist_ok=True)
        (directory / TOKENIZER_FILE).write_text(self.tokenizer, encoding="utf-8")
        (directory / WEIGHTS_FILE).write_bytes(self.weights)
        (directory / CONFIG_FILE).write_text(json.dumps({"model_type": MODEL_TYPE}), encoding="utf-8")


class StaticEncoder:
    """Runs a static model. It truncates no text, because its cost is linear in the text's length."""

    # The library spreads one batch over every core.
    worker_count = 1
    batch_size = 256

    def __init__(self, model: StaticModel) -> None:
        self._model = model

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Load the model whose STATIC_MODEL_FILES are in `directory`."""
        return cls(StaticModel.from_pretrained(directory))

    @classmethod
    def from_data(cls, data: StaticModelData) -> Self:
        """Load the model in `data`."""
        embeddings = safetensors.numpy.load(data.weights)[EMBEDDINGS_TENSOR]
        return cls(StaticModel.from_arrays(data.tokenizer, embeddings.astype("float32")))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return one row for each of `texts`: a unit vector, or zeros if it has no known token."""
        return self._model.encode(texts, max_length=None, normalize=True)


def has_static_model(directory: Path) -> bool:
    """Return whether `directory` holds a model in the Model2Vec format."""
    if not all((directory / file_name).is_file() for file_name in STATIC_MODEL_FILES):
        return False
    return bool(json.loads((directory / CONFIG_FILE).read_bytes()).get("model_type") == MODEL_TYPE)
