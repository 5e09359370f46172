"""In this directory, a test that uses `knowledge_base` runs on both SQLite and PostgreSQL."""

from tests.support.databases import case_directory, database_url, knowledge_base, open_replica

__all__ = ["case_directory", "database_url", "knowledge_base", "open_replica"]
