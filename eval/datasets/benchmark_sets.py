"""Open a benchmark set, a directory with a corpus and `queries.jsonl`, and cache its index between runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
import platformdirs

from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from kb.errors import CasebookError
from service.cli.terminal.output import show_progress

# The file or directory names that a corpus may have, in order of preference.
_CORPUS_NAMES = ("issues.jsonl.gz", "docs")

cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default=platformdirs.user_cache_path("casebook") / "benchmarks",
    help="Where the indexes are kept between runs. Empty it after changing how text is read.",
)


def find_corpus_path(set_directory: Path) -> Path:
    """Return the absolute path of the corpus in `set_directory`, or raise CasebookError if it has none."""
    for name in _CORPUS_NAMES:
        corpus_path = set_directory / name
        if corpus_path.exists():
            return corpus_path.resolve()
    raise CasebookError(f"{set_directory} has neither issues.jsonl.gz nor a docs folder.")


@contextmanager
def open_benchmark_set(set_directory: Path, cache_directory: Path) -> Iterator[KnowledgeBase]:
    """Yield a knowledge base, stored under `cache_directory`, that indexes the corpus in `set_directory`."""
    with closing(KnowledgeBase(cache_directory / set_directory.name)) as knowledge_base:
        with show_progress() as progress:
            knowledge_base.add_sources(
                [Source(set_directory.name, str(find_corpus_path(set_directory)))], progress
            )
        yield knowledge_base
