"""Wall-clock timings of the CLI commands, from process start to exit."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from eval.benchmarks.speed.installation import Installation
from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import UNRESTRICTED_SCOPE


def measure_command_seconds(
    installation: Installation, queries: Sequence[str], round_count: int
) -> dict[str, float]:
    """Return the seconds that each command takes on `installation`, by row label.

    Short commands report the median of `round_count` runs. `doctor`, `backup` and `eval` run once.
    """
    with closing(KnowledgeBase(installation.data_directory)) as knowledge_base:
        entry_id = knowledge_base.store.entries.get_page(UNRESTRICTED_SCOPE, 0, 1)[0].id
    with TemporaryDirectory() as temp_directory:
        backup_path = Path(temp_directory) / "backup"
        queries_path = Path(temp_directory) / "queries.jsonl"
        records = ({"id": index, "text": query, "relevant": []} for index, query in enumerate(queries))
        queries_path.write_text("\n".join(map(json.dumps, records)))
        ask_seconds = [
            installation.run_command("ask", "--", query).seconds for query in queries[:round_count]
        ]
        return {
            "`ask`": median(ask_seconds),
            "`show`": installation.measure_median_seconds(round_count, "show", entry_id),
            "`sources`": installation.measure_median_seconds(round_count, "sources"),
            "`usage`": installation.measure_median_seconds(round_count, "usage"),
            "`sync`, nothing changed": installation.measure_median_seconds(round_count, "sync"),
            "`doctor`": installation.run_command("doctor").seconds,
            "`backup`": installation.run_command("backup", backup_path).seconds,
            f"`eval`, {len(queries)} queries": installation.run_command(
                "eval", queries_path, "--no-baselines"
            ).seconds,
        }
