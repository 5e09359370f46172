"""Access the SQL database, which is the source of truth. Every index is derived from it."""

from sqlalchemy import Engine

from indexer.store.change_log import ChangeLog
from indexer.store.encoders import EncoderStore
from indexer.store.entries import EntryStore
from indexer.store.projections import ProjectionStore
from indexer.store.sources import SourceStore
from indexer.store.vectors import VectorStore


class Store:
    """Groups the accessors of the knowledge tables in the database of `engine`."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.sources = SourceStore(engine)
        self.entries = EntryStore(engine)
        self.vectors = VectorStore(engine)
        self.encoders = EncoderStore(engine)
        self.projections = ProjectionStore(engine)
        self.change_log = ChangeLog(engine)
