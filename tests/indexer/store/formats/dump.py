"""Write the SQL dump of the latest schema version: `python -m tests.indexer.store.formats.dump`.

The dump of a released schema version must not be changed.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from eval.datasets import synthetic_cases
from indexer.knowledge_base import KnowledgeBase
from indexer.maintenance.backups import create_backup
from indexer.models.source_events import Source
from indexer.store.database import SCHEMA_VERSIONS
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.auth.tokens import TokenStore
from service.models.principal import LOCAL_PRINCIPAL
from service.store.database import ActivityDatabase


def create_sample_backup(directory):
    """Return the path of a backup in `directory` with one case, answer, vote, correction and token."""
    synthetic_cases.write_cases(directory / "cases", {1: 1})
    backup_path = directory / "backup.db"
    with closing(KnowledgeBase(directory / "data")) as knowledge_base:
        knowledge_base.add_sources([Source("cases", str(directory / "cases"), "https://docs.example/")])
        application = Application(AnswerPipeline(knowledge_base))
        answer = application.answer_message(synthetic_cases.build_error_message(1), LOCAL_PRINCIPAL)
        entry_id = answer.matches[0].id
        application.record_feedback(answer.id, entry_id, True, LOCAL_PRINCIPAL)
        application.corrections.exclude_error(
            entry_id, synthetic_cases.build_error_message(2), LOCAL_PRINCIPAL
        )
        TokenStore(ActivityDatabase(knowledge_base)).create_token("reporter-a")
        create_backup(knowledge_base, backup_path)
    return backup_path


def dump_database(path):
    """Return the SQL dump of the SQLite file at `path`, without trailing whitespace."""
    with closing(sqlite3.connect(path)) as connection:
        lines = "\n".join(connection.iterdump()).splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines)


def main():
    # The stored paste must not expire, because tests read it from the dump years later.
    os.environ["CASEBOOK_KEEP_PASTES_DAYS"] = "36500"
    with TemporaryDirectory() as directory:
        dump = dump_database(create_sample_backup(Path(directory)))
    Path(__file__).with_name(f"{SCHEMA_VERSIONS[-1]}.sql").write_text(dump.replace(directory, ""))


if __name__ == "__main__":
    main()
