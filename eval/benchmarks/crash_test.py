"""Send SIGKILL at random times during add, sync, remove, tune and restore, and check for data loss.

Run `python -m eval.benchmarks.crash_test --help` for the options.

After each kill, every case must be stored and answered at its old or its new revision, and every
acknowledged vote must exist. The operation is then repeated, and must produce the same entries, vectors
and encoder as an uninterrupted run.
"""

import multiprocessing
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import click
from sqlalchemy import select

from eval.datasets.synthetic_cases import Revisions, build_error_message, find_quoted_case, write_cases
from eval.tuning.promotion import promote_model
from indexer.encoders.hub import fetch_model
from indexer.encoders.loading import DEFAULT_ENCODER, DEFAULT_MODEL, load_encoder
from indexer.ingestion import sync
from indexer.knowledge_base import KnowledgeBase
from indexer.maintenance.backups import create_backup, open_backup, restore_backup
from indexer.models.progress import ignore_progress
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.models.source_events import Source
from indexer.store.change_log import LogPosition
from indexer.store.schema import votes
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.matching.weights import load_active_weights
from service.models.principal import LOCAL_PRINCIPAL

CASES_PER_SOURCE = 12
EDITED_CASES_PER_SYNC = 4
# Each check queries up to this many changed cases, and as many random ones.
QUERY_SAMPLE_SIZE = 4
# A low limit makes a small change span several commits, as a large change does.
MAX_ENTRIES_PER_COMMIT = 2
OPERATION_TIMEOUT_SECONDS = 120
# The share of runs that are not killed but only timed, because the machine's load varies.
TIMING_RUN_PROBABILITY = 0.15
# The maximum delay before a kill, as a multiple of the operation's last measured duration.
MAX_KILL_DELAY_FACTOR = 1.1
# The share of syncs whose source files are reverted before the sync is repeated.
SYNC_REVERT_PROBABILITY = 0.3
# A round can end without a kill, so the limit on rounds exceeds the requested number of kills.
MAX_ROUNDS_PER_KILL = 3
MAX_EXTRA_ROUNDS = 50

Operation = Callable[[KnowledgeBase], object]


@dataclass
class CrashTest:
    """A knowledge base and its expected state.

    The source `main` is permanent, and the source `extra` is alternately added and removed. Each `prepare_`
    method updates the expected state, and returns an idempotent operation that produces that state.
    """

    directory: Path
    database_url: str | None
    rng: Random
    main_revisions: Revisions = field(default_factory=dict)
    extra_revisions: Revisions = field(default_factory=dict)
    voted_answer_ids: set[str] = field(default_factory=set)
    encoder_name: str = DEFAULT_ENCODER
    next_case_number: int = 0

    @property
    def expected_revisions(self) -> Revisions:
        """Return the expected revision of each case in both sources."""
        return self.main_revisions | self.extra_revisions

    def open_knowledge_base(self) -> closing[KnowledgeBase]:
        """Return a context manager for a new connection to the knowledge base."""
        return closing(KnowledgeBase(self.directory / "data", database_url=self.database_url))

    def run_operation(self, operation: Operation) -> None:
        """Call `operation` with a new connection to the knowledge base."""
        with self.open_knowledge_base() as knowledge_base:
            operation(knowledge_base)

    def read_log_position(self) -> LogPosition:
        """Return the current position of the knowledge base's change log."""
        with self.open_knowledge_base() as knowledge_base:
            return knowledge_base.store.change_log.get_position()

    def write_main_cases(self, revisions: Revisions) -> None:
        """Write `revisions` to the files of the source `main`, and make them its expected state."""
        self.main_revisions = revisions
        write_cases(self.directory / "main", revisions)

    def prepare_random_operation(self) -> tuple[str, Operation]:
        """Prepare a randomly selected operation, and return it after its name."""
        add_or_remove = "remove" if self.extra_revisions else "add"
        name = self.rng.choice([add_or_remove] * 3 + ["sync"] * 2 + ["tune", "restore"])
        methods_by_name = {
            "add": self.prepare_add,
            "remove": self.prepare_remove,
            "sync": self.prepare_sync,
            "tune": self.prepare_tune,
            "restore": self.prepare_restore,
        }
        return name, methods_by_name[name]()

    def prepare_add(self) -> Operation:
        """Write new cases, and return an operation that adds them: as `main` at first, later as `extra`."""
        revisions = self._allocate_cases(CASES_PER_SOURCE)
        if self.main_revisions:
            source_name = "extra"
            self.extra_revisions = revisions
        else:
            source_name = "main"
            self.main_revisions = revisions
        write_cases(self.directory / source_name, revisions)
        source = Source(source_name, str(self.directory / source_name))
        return lambda knowledge_base: knowledge_base.add_sources([source])

    def prepare_sync(self) -> Operation:
        """Delete, edit and create case files in `main`, and return an operation that syncs them."""
        revisions = dict(self.main_revisions)
        deleted_number, *edited_numbers = self.rng.sample(sorted(revisions), 1 + EDITED_CASES_PER_SYNC)
        del revisions[deleted_number]
        for case_number in edited_numbers:
            revisions[case_number] += 1
        self.write_main_cases(revisions | self._allocate_cases(1))
        return KnowledgeBase.sync_sources

    def prepare_remove(self) -> Operation:
        """Return an operation that removes the source `extra`."""
        self.extra_revisions = {}
        return _remove_extra_source

    def prepare_tune(self) -> Operation:
        """Return the writing phase of `tune`: embed every entry with another encoder, then activate it."""
        self.encoder_name = get_model_directory() if self.encoder_name == DEFAULT_ENCODER else DEFAULT_ENCODER
        properties = {"encoder": self.encoder_name, "weights": load_active_weights(None).model_dump_json()}
        return lambda knowledge_base: promote_model(
            knowledge_base, knowledge_base.store.change_log.get_properties(), properties, ignore_progress
        )

    def prepare_restore(self) -> Operation:
        """Create a backup, and return an operation that restores it."""
        backup_path = self.directory / "backup.db"
        backup_path.unlink(missing_ok=True)
        with self.open_knowledge_base() as knowledge_base:
            create_backup(knowledge_base, backup_path)
        return partial(_restore_from_path, backup_path)

    def find_violations(self, old_revisions: Revisions, *, is_finished: bool) -> list[str]:
        """Return a description of each invariant that the knowledge base violates.

        Each case must have its expected revision or the one in `old_revisions`. If `is_finished`, the
        expected encoder must be active too, and a vote is recorded for each correct answer.
        """
        new_revisions = self.expected_revisions
        with self.open_knowledge_base() as knowledge_base:
            application = Application(AnswerPipeline(knowledge_base))
            stored_entries = knowledge_base.store.entries.get_page(
                UNRESTRICTED_SCOPE, 0, 10 * CASES_PER_SOURCE
            )
            quoted_cases = (find_quoted_case(str(stored.entry.problems)) for stored in stored_entries)
            stored_revisions = dict(filter(None, quoted_cases))
            violations = [
                f"case {number} is stored as revision {stored_revisions.get(number)}"
                for number in {*old_revisions, *new_revisions, *stored_revisions}
                if stored_revisions.get(number) not in (old_revisions.get(number), new_revisions.get(number))
            ]
            violations += self._check_votes(application)
            violations += self._check_answers(
                application, old_revisions, stored_revisions, should_vote=is_finished
            )

            commit = knowledge_base.get_snapshot().commit
            revision_ids = {stored.revision_id for stored in stored_entries}
            if set(commit.metadata.revision_ids.tolist()) != revision_ids:
                violations.append("the index and the entries disagree")
            # Only an operation that changes entries may leave some of them without vectors.
            if old_revisions == new_revisions and set(commit.vectors.revision_ids.tolist()) != revision_ids:
                violations.append("vectors are missing")
            if is_finished and commit.encoder != self.encoder_name:
                violations.append("the model did not change")
        return violations

    def _check_votes(self, application: Application) -> list[str]:
        """Return a violation for each acknowledged vote that is missing from `application`."""
        with application.pipeline.activity_database.engine.connect() as connection:
            stored_answer_ids = set(connection.scalars(select(votes)))
        return [f"vote {answer_id} is lost" for answer_id in self.voted_answer_ids - stored_answer_ids]

    def _check_answers(
        self,
        application: Application,
        old_revisions: Revisions,
        stored_revisions: Revisions,
        *,
        should_vote: bool,
    ) -> list[str]:
        """Query a sample of `stored_revisions`, and return a violation for each incorrect answer.

        The sample includes cases that changed since `old_revisions`. If `should_vote`, record a vote for
        each correct answer.
        """
        new_revisions = self.expected_revisions
        changed_numbers = [
            number for number in stored_revisions if old_revisions.get(number) != new_revisions.get(number)
        ]
        random_numbers = self.rng.sample(
            sorted(stored_revisions), min(QUERY_SAMPLE_SIZE, len(stored_revisions))
        )
        violations = []
        for case_number in {*changed_numbers[:QUERY_SAMPLE_SIZE], *random_numbers}:
            answer = application.answer_message(build_error_message(case_number), LOCAL_PRINCIPAL)
            quoted_case = find_quoted_case(str(answer.matches[:1]))
            if quoted_case != (case_number, stored_revisions[case_number]) or answer.verdict != "known":
                violations.append(f"case {case_number} does not answer")
            elif should_vote:
                application.record_feedback(answer.id, answer.matches[0].id, True, LOCAL_PRINCIPAL)
                self.voted_answer_ids.add(answer.id)
        return violations

    def _allocate_cases(self, case_count: int) -> Revisions:
        """Return `case_count` unused case numbers, each at revision 1."""
        first_number = self.next_case_number
        self.next_case_number += case_count
        return dict.fromkeys(range(first_number, self.next_case_number), 1)


@dataclass
class CrashTestResult:
    """The kills by operation name, and the violations of the round that failed, if any."""

    kill_counts: Counter[str] = field(default_factory=Counter)
    # The kills that occurred after the operation's first commit.
    post_commit_kill_counts: Counter[str] = field(default_factory=Counter)
    violations: list[str] = field(default_factory=list)


def _remove_extra_source(knowledge_base: KnowledgeBase) -> None:
    """Remove the source `extra` from `knowledge_base`, unless an interrupted run already removed it."""
    if len(knowledge_base.store.sources.list_sources()) != 1:
        knowledge_base.remove_source("extra")


def _restore_from_path(backup_path: Path, knowledge_base: KnowledgeBase) -> None:
    with open_backup(backup_path, knowledge_base.data_directory) as backup:
        restore_backup(knowledge_base, backup)


def get_model_directory() -> str:
    """Return the directory of the default model. As an encoder name, it differs from DEFAULT_ENCODER."""
    return str(fetch_model(DEFAULT_MODEL))


def _run_rounds(crash_test: CrashTest, kill_count: int) -> CrashTestResult:
    """Interrupt and repeat random operations on `crash_test`, until `kill_count` kills or a violation."""
    result = CrashTestResult()
    durations_seconds: dict[str, float] = {}
    rng = crash_test.rng
    for _ in range(MAX_ROUNDS_PER_KILL * kill_count + MAX_EXTRA_ROUNDS):
        old_revisions = crash_test.expected_revisions
        old_main_revisions = dict(crash_test.main_revisions)
        name, operation = crash_test.prepare_random_operation()
        old_log_position = crash_test.read_log_position()
        if name not in durations_seconds or rng.random() < TIMING_RUN_PROBABILITY:
            timeout_seconds: float = OPERATION_TIMEOUT_SECONDS
        else:
            timeout_seconds = rng.uniform(0, MAX_KILL_DELAY_FACTOR * durations_seconds[name])

        start_time = time.monotonic()
        exit_code = _run_in_child_process(partial(crash_test.run_operation, operation), timeout_seconds)
        if exit_code >= 0:
            durations_seconds[name] = time.monotonic() - start_time
        was_killed = exit_code < 0
        # Adding 0 creates the key, so the report also lists an operation that was never killed.
        result.kill_counts[name] += int(was_killed)
        if was_killed and crash_test.read_log_position() != old_log_position:
            result.post_commit_kill_counts[name] += 1

        violations = ["it failed"] if exit_code > 0 else []
        violations += crash_test.find_violations(old_revisions, is_finished=False)
        if name == "sync" and rng.random() < SYNC_REVERT_PROBABILITY:
            crash_test.write_main_cases(old_main_revisions)
        crash_test.run_operation(operation)
        violations += crash_test.find_violations(crash_test.expected_revisions, is_finished=True)
        result.violations = [f"After {name}: {violation}" for violation in violations]
        if violations or result.kill_counts.total() == kill_count:
            break
    return result


def _run_in_child_process(target: Callable[[], None], timeout_seconds: float) -> int:
    """Run `target` in a forked process, and send it SIGKILL after `timeout_seconds`.

    Return its exit code, which is negative if it was killed.
    """
    process = multiprocessing.get_context("fork").Process(target=target)
    process.start()
    process.join(timeout_seconds)
    process.kill()
    process.join()
    return process.exitcode or 0


@click.command(help="")
@click.option("--kills", "kill_count", type=click.IntRange(1, 10_000), default=240, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--postgres", "use_postgres", is_flag=True, help="On a PostgreSQL server of its own, in place of SQLite."
)
def main(kill_count: int, seed: int, use_postgres: bool) -> None:
    """Run the crash test for `kill_count` kills. Exit with 1 after a violation or too few kills."""
    # SIGTERM raises KeyboardInterrupt, so that the exit stack stops the PostgreSQL server.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        database_url = None
        if use_postgres:
            # Imported here because the PostgreSQL driver is an optional dependency.
            from eval.benchmarks.postgres import run_temporary_postgres

            database_url = stack.enter_context(run_temporary_postgres()).create_schema()
        crash_test = CrashTest(Path(stack.enter_context(TemporaryDirectory())), database_url, Random(seed))
        sync.MAX_ENTRIES_PER_COMMIT = MAX_ENTRIES_PER_COMMIT
        # Child processes inherit the modules and encoders loaded here, so no kill occurs during start-up.
        crash_test.run_operation(crash_test.prepare_add())
        load_encoder(get_model_directory())
        result = _run_rounds(crash_test, kill_count)

    click.echo(f"{result.kill_counts.total()} kills")
    for name, count in sorted(result.kill_counts.items()):
        post_commit_count = result.post_commit_kill_counts[name]
        click.echo(f"{name}: {count}, of which {post_commit_count} after its first change was committed")
    click.echo(f"{len(crash_test.voted_answer_ids)} acknowledged votes; {len(result.violations)} faults")
    for violation in result.violations:
        click.echo(violation)
    sys.exit(0 if result.kill_counts.total() == kill_count and not result.violations else 1)


if __name__ == "__main__":
    main()
