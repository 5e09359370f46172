"""Tuned encoders, which the database holds so that backups and replicas have them."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Engine, delete, insert, select

from indexer.encoders.loading import DEFAULT_ENCODER, load_encoder
from indexer.encoders.protocol import Encoder
from indexer.encoders.static import StaticEncoder, StaticModelData, has_static_model
from indexer.store.keys import compute_digest
from indexer.store.locking import begin_write_transaction
from indexer.store.schema import encoders
from kb.errors import UnavailableError

# A colon is in no name on the hub.
TUNED_PREFIX = "tuned:"
# The encoder in use, and the one that replaces it.
MAX_LOADED_ENCODERS = 2


def is_static_encoder(name: str) -> bool:
    """Return whether the encoder `name` is a static model, without loading it."""
    return name == DEFAULT_ENCODER or name.startswith(TUNED_PREFIX) or has_static_model(Path(name))


class EncoderStore:
    """Stores tuned encoders, and loads any encoder by its name."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._load_cached = lru_cache(MAX_LOADED_ENCODERS)(self._load_tuned)

    def load_encoder(self, name: str) -> Encoder:
        """Return the encoder `name`: a tuned one, a model on huggingface.co or a directory."""
        return self._load_cached(name) if name.startswith(TUNED_PREFIX) else load_encoder(name)

    def add_model(self, model: StaticModelData) -> str:
        """Store `model` and return its name, which is derived from its weights."""
        name = TUNED_PREFIX + compute_digest(model.weights)
        with begin_write_transaction(self._engine) as connection:
            connection.execute(delete(encoders).where(encoders.c.name == name))
            connection.execute(
                insert(encoders), {"name": name, "tokenizer": model.tokenizer, "weights": model.weights}
            )
        return name

    def get_model(self, name: str) -> StaticModelData:
        """Return the tuned model `name`. Raise Unavailable if it has been deleted."""
        query = select(encoders.c.tokenizer, encoders.c.weights).where(encoders.c.name == name)
        with self._engine.connect() as connection:
            if (row := connection.execute(query).one_or_none()) is None:
                raise UnavailableError(
                    f'The encoder "{name}" is not in this knowledge base. Try again shortly.'
                )
        return StaticModelData(row.tokenizer, row.weights)

    def delete_unused(self, used_names: Collection[str]) -> None:
        """Delete every tuned model whose name is not in `used_names`."""
        with begin_write_transaction(self._engine) as connection:
            connection.execute(delete(encoders).where(encoders.c.name.not_in(used_names)))

    def _load_tuned(self, name: str) -> Encoder:
        return StaticEncoder.from_data(self.get_model(name))
