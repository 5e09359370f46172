"""Load-test two replicas that share a PostgreSQL server, through syncs, a replica kill and a database crash.

Run `python -m eval.benchmarks.replicas` from a checkout. Every server listens on the loopback interface and
is stopped at exit.
"""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Event

import click
import httpx2
import numpy as np
import psycopg

from eval.benchmarks.postgres import PostgresServer, find_free_port, run_temporary_postgres
from eval.datasets import synthetic_cases

INITIAL_CASE_COUNT = 400
EDITS_PER_SYNC = 100
ADDITIONS_PER_SYNC = 150
REMOVALS_PER_SYNC = 20
CLIENT_COUNT = 4
VOTE_PROBABILITY = 0.2
# An answer is incorrect if it reflects the state before a sync that finished longer ago than this.
MAX_REPLICATION_LAG_SECONDS = 5
DATABASE_OUTAGE_SECONDS = 5
COMMAND_TIMEOUT_SECONDS = 300
REQUEST_TIMEOUT_SECONDS = 30
HEALTH_POLL_INTERVAL_SECONDS = 0.2
MAX_LOG_TAIL_CHARS = 2000
# The run is divided into equal intervals. Memory is sampled at the end of each.
INTERVAL_COUNT = 10
# The limit on a replica's growth between the middle and the end of the run.
MAX_MEMORY_GROWTH_MB = 25

# The outcomes of a request, as they are printed in the report.
_CORRECT_ANSWER = "right answers"
_INCORRECT_ANSWER = "wrong answers"
_EXPECTED_FAILURE = "refused while down"
_UNEXPECTED_FAILURE = "unexplained failures"
_CASEBOOK_COMMAND = (sys.executable, "-c", "from service.cli.main import main; main()")


class Replica:
    """A `casebook serve` process with a private `data_directory` and the shared `database_url`."""

    def __init__(self, data_directory: Path, database_url: str) -> None:
        self._command = [*_CASEBOOK_COMMAND, "--data", str(data_directory)]
        self._port = find_free_port()
        self._environment = {
            name: value for name, value in os.environ.items() if not name.startswith("CASEBOOK_")
        }
        self._environment |= {"CASEBOOK_DATABASE_URL": database_url, "CASEBOOK_SYNC_MINUTES": "0"}
        self._log_path = data_directory.with_suffix(".log")
        self.client = httpx2.Client(
            base_url=f"http://127.0.0.1:{self._port}", timeout=REQUEST_TIMEOUT_SECONDS, trust_env=False
        )

    def run_command(self, *arguments: str) -> None:
        """Run `casebook` with `arguments` on this replica's data directory, and wait for it to succeed."""
        subprocess.run(
            [*self._command, *arguments], env=self._environment, check=True, timeout=COMMAND_TIMEOUT_SECONDS
        )

    def start_server(self) -> None:
        """Start the server process and wait until its health check succeeds."""
        with self._log_path.open("a") as log:
            serve_command = [*self._command, "serve", "--port", str(self._port)]
            self._process = subprocess.Popen(serve_command, env=self._environment, stdout=log, stderr=log)
        deadline = time.monotonic() + COMMAND_TIMEOUT_SECONDS
        while not self._is_healthy():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill_server()
                log_tail = self._log_path.read_text()[-MAX_LOG_TAIL_CHARS:]
                raise click.ClickException(f"A replica did not start: {log_tail}")
            time.sleep(HEALTH_POLL_INTERVAL_SECONDS)

    def kill_server(self) -> None:
        """Send SIGKILL to the server process and wait for it to exit."""
        self._process.kill()
        self._process.wait()

    def get_resident_megabytes(self) -> float:
        """Return the resident set size of the server process, in megabytes."""
        _, resident_pages, *_ = Path(f"/proc/{self._process.pid}/statm").read_text().split()
        return int(resident_pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def _is_healthy(self) -> bool:
        try:
            return self.client.get("/healthz").is_success
        except httpx2.TransportError:
            return False


@dataclass
class SourceVersion:
    """The case revisions that the source contained from the start of one sync."""

    revisions: synthetic_cases.Revisions
    # The monotonic time at which that sync finished, or infinity until it has.
    synced_at: float = float("inf")


@dataclass
class LoadTest:
    """The state and the measurements that the client threads share."""

    replicas: list[Replica]
    versions: list[SourceVersion]
    # The servers that are intentionally stopped, so that requests which depend on them may fail.
    stopped_servers: set[Replica | PostgresServer] = field(default_factory=set)
    stop_event: Event = field(default_factory=Event)
    outcomes: list[str] = field(default_factory=list)
    latencies_seconds: list[float] = field(default_factory=list)
    lags_seconds: list[float] = field(default_factory=lambda: [0.0])
    voted_answer_ids: list[str] = field(default_factory=list)

    def run_client(self, seed: int, interval_seconds: float) -> None:
        """Send a query every `interval_seconds` until stopped, and send some votes to the other replica."""
        rng = Random(seed)
        next_request_at = time.monotonic()
        while not self.stop_event.wait(max(0, next_request_at - time.monotonic())):
            next_request_at = max(next_request_at + interval_seconds, time.monotonic())
            query_replica, vote_replica = rng.sample(self.replicas, 2)
            # The range includes cases that were removed and cases that have not been added yet.
            case_number = rng.randrange(max(self.versions[-1].revisions) + REMOVALS_PER_SYNC)
            vote = self._check_answer(query_replica, case_number)
            if not vote or rng.random() >= VOTE_PROBABILITY:
                continue
            if self._send_request(vote_replica, "feedback", vote):
                self.voted_answer_ids.append(str(vote["answer"]))

    def _check_answer(self, replica: Replica, case_number: int) -> dict[str, object] | None:
        """Query `replica` with the error of `case_number`, and record the outcome, latency and lag.

        Return the request body of a vote for the first match if it is that case, otherwise None.
        """
        started_at = time.monotonic()
        response = self._send_request(
            replica, "ask", {"text": synthetic_cases.build_error_message(case_number)}
        )
        if response is None:
            return None
        self.latencies_seconds.append(time.monotonic() - started_at)
        answer = response.json()
        verdict = answer["verdict"]
        first_match = answer["matches"][0] if answer["matches"] else None
        quoted_case = synthetic_cases.find_quoted_case(str(first_match))
        revision = None
        if quoted_case and verdict != "unknown":
            quoted_number, quoted_revision = quoted_case
            if quoted_number == case_number:
                revision = quoted_revision

        is_false_positive = revision is None and verdict == "known"
        lag_seconds = self._compute_lag_seconds(case_number, revision, started_at)
        self.lags_seconds.append(lag_seconds or 0.0)
        if is_false_positive or lag_seconds is None or lag_seconds > MAX_REPLICATION_LAG_SECONDS:
            self.outcomes.append(_INCORRECT_ANSWER)
            click.echo(
                f"Wrong: case {case_number} gave {verdict}, {quoted_case}, {lag_seconds or 0.0:.1f} s behind"
            )
        else:
            self.outcomes.append(_CORRECT_ANSWER)
        if first_match and revision:
            return {"answer": answer["id"], "match": first_match["id"], "helped": True}
        return None

    def _compute_lag_seconds(self, case_number: int, revision: int | None, queried_at: float) -> float | None:
        """Return how long `revision` of `case_number` had been superseded at `queried_at`.

        A `revision` of None means that the case is absent. Return None if no source version matches.
        """
        superseded_at = float("inf")
        for version in reversed(self.versions):
            if version.revisions.get(case_number) == revision:
                return max(0.0, queried_at - superseded_at)
            superseded_at = version.synced_at
        return None

    def _send_request(self, replica: Replica, route: str, body: dict[str, object]) -> httpx2.Response | None:
        """POST `body` to `route` of `replica`. Return the response, or record the failure and return None."""
        stopped_before = set(self.stopped_servers)
        try:
            response = replica.client.post(f"/api/v1/{route}", json=body)
        except httpx2.TransportError as error:
            is_expected = replica in stopped_before | self.stopped_servers
            description = repr(error)
        else:
            if response.is_success:
                return response
            stopped_servers = stopped_before | self.stopped_servers
            is_database_down = any(isinstance(server, PostgresServer) for server in stopped_servers)
            is_retryable = response.status_code == 503 and "retry-after" in response.headers
            # An answer that was returned while the database crashed is not stored, so a vote on it is a 404.
            is_expected = is_database_down and (is_retryable or response.status_code == 404)
            description = response.text
        if is_expected:
            self.outcomes.append(_EXPECTED_FAILURE)
        else:
            self.outcomes.append(_UNEXPECTED_FAILURE)
            click.echo(f"Failed: {route}: {description}")
        return None


@click.command()
@click.option("--minutes", type=click.FloatRange(1, 60), default=10, show_default=True)
@click.option("--rate", type=click.IntRange(1, 200), default=10, show_default=True, help="Asks a second.")
def main(minutes: float, rate: int) -> None:
    # Raise KeyboardInterrupt on SIGTERM, so that the exit stack also stops the servers in that case.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        temporary_directory = Path(stack.enter_context(TemporaryDirectory()))
        postgres = stack.enter_context(run_temporary_postgres())
        database_url = postgres.create_schema()
        cases_directory = temporary_directory / "cases"
        steady_replica = Replica(temporary_directory / "steady", database_url)
        restarted_replica = Replica(temporary_directory / "restarted", database_url)
        initial_revisions = dict.fromkeys(range(INITIAL_CASE_COUNT), 1)
        load_test = LoadTest([steady_replica, restarted_replica], [SourceVersion(initial_revisions)])
        synthetic_cases.write_cases(cases_directory, initial_revisions)
        steady_replica.run_command("add", str(cases_directory))
        for replica in load_test.replicas:
            stack.enter_context(replica.client)
            replica.start_server()
            stack.callback(replica.kill_server)

        pool = stack.enter_context(ThreadPoolExecutor(CLIENT_COUNT))
        stack.callback(load_test.stop_event.set)
        futures = [
            pool.submit(load_test.run_client, seed, CLIENT_COUNT / rate) for seed in range(CLIENT_COUNT)
        ]
        actions_by_interval = {
            1: lambda: _sync_new_version(load_test, steady_replica, cases_directory),
            3: lambda: _restart_replica(load_test, restarted_replica),
            4: lambda: _sync_new_version(load_test, restarted_replica, cases_directory),
            6: lambda: _crash_database(load_test, postgres),
            7: lambda: _sync_new_version(load_test, steady_replica, cases_directory),
        }
        started_at = time.monotonic()
        memory_mb = _run_schedule(load_test.replicas, actions_by_interval, 60 * minutes)
        load_test.stop_event.set()
        for future in futures:
            future.result()
        lost_vote_count = _count_lost_votes(load_test, database_url)
    _print_report(load_test, lost_vote_count, memory_mb, time.monotonic() - started_at)
    sys.exit(0 if _has_passed(load_test, lost_vote_count, memory_mb) else 1)


def _run_schedule(
    replicas: list[Replica], actions_by_interval: Mapping[int, Callable[[], None]], duration_seconds: float
) -> np.ndarray:
    """Run each of `actions_by_interval` at the end of its 1-based interval of `duration_seconds`.

    Return the resident megabytes of `replicas`, with a row for each interval and a column for each replica.
    """
    started_at = time.monotonic()
    memory_samples = []
    for interval in range(1, INTERVAL_COUNT + 1):
        interval_end = started_at + interval * duration_seconds / INTERVAL_COUNT
        time.sleep(max(0, interval_end - time.monotonic()))
        memory_samples.append([replica.get_resident_megabytes() for replica in replicas])
        if interval in actions_by_interval:
            actions_by_interval[interval]()
    return np.array(memory_samples)


def _sync_new_version(load_test: LoadTest, replica: Replica, cases_directory: Path) -> None:
    """Edit, remove and add cases in `cases_directory`, then run `casebook sync` on `replica`."""
    revisions = dict(load_test.versions[-1].revisions)
    first_new_number = max(revisions) + 1
    rng = Random(len(load_test.versions))
    changed_numbers = rng.sample(sorted(revisions), EDITS_PER_SYNC + REMOVALS_PER_SYNC)
    for case_number in changed_numbers[:EDITS_PER_SYNC]:
        revisions[case_number] += 1
    for case_number in changed_numbers[EDITS_PER_SYNC:]:
        del revisions[case_number]
    revisions |= dict.fromkeys(range(first_new_number, first_new_number + ADDITIONS_PER_SYNC), 1)

    version = SourceVersion(revisions)
    load_test.versions.append(version)
    synthetic_cases.write_cases(cases_directory, revisions)
    replica.run_command("sync")
    version.synced_at = time.monotonic()


def _restart_replica(load_test: LoadTest, replica: Replica) -> None:
    """Kill and restart `replica`, marking it as stopped in `load_test` until it is healthy."""
    load_test.stopped_servers.add(replica)
    replica.kill_server()
    replica.start_server()
    load_test.stopped_servers.clear()


def _crash_database(load_test: LoadTest, postgres: PostgresServer) -> None:
    """Crash `postgres` and restart it after an outage, marking it as stopped in `load_test` until then."""
    load_test.stopped_servers.add(postgres)
    postgres.simulate_crash()
    time.sleep(DATABASE_OUTAGE_SECONDS)
    postgres.start()
    load_test.stopped_servers.clear()


def _count_lost_votes(load_test: LoadTest, database_url: str) -> int:
    """Return how many acknowledged votes of `load_test` are missing from the database at `database_url`."""
    with psycopg.connect(database_url) as connection:
        stored_ids = {answer_id for (answer_id,) in connection.execute("SELECT question_id FROM votes")}
    return len(set(load_test.voted_answer_ids) - stored_ids)


def _print_report(
    load_test: LoadTest, lost_vote_count: int, memory_mb: np.ndarray, elapsed_seconds: float
) -> None:
    """Print the outcome counts, lag and latencies of `load_test`, and the samples in `memory_mb`."""
    counts = Counter(load_test.outcomes)
    outcomes = (_CORRECT_ANSWER, _INCORRECT_ANSWER, _EXPECTED_FAILURE, _UNEXPECTED_FAILURE)
    median_ms, p99_ms, max_ms = np.percentile(load_test.latencies_seconds, [50, 99, 100]) * 1000
    max_lag_seconds = max(load_test.lags_seconds)
    click.echo(f"{elapsed_seconds:.0f} s: {', '.join(f'{counts[name]} {name}' for name in outcomes)}")
    click.echo(f"{len(load_test.voted_answer_ids)} acknowledged votes, {lost_vote_count} lost")
    click.echo(f"Latest answer from the state before a sync: {max_lag_seconds:.1f} s after its end")
    click.echo(f"Latency: median {median_ms:.0f} ms, p99 {p99_ms:.0f} ms, worst {max_ms:.0f} ms")
    for name, samples in zip(("steady", "restarted"), memory_mb.T, strict=True):
        formatted_samples = " ".join(f"{megabytes:.0f}" for megabytes in samples)
        click.echo(f"MB of the {name} replica by tenth of the run: {formatted_samples}")
    _, _, load_average_15_minutes = os.getloadavg()
    click.echo(f"Load average {load_average_15_minutes:.1f} on {os.process_cpu_count()} cores")


def _has_passed(load_test: LoadTest, lost_vote_count: int, memory_mb: np.ndarray) -> bool:
    """Return whether `load_test` stored every vote, had no errors, and stayed within the memory limit."""
    growth_mb = float((memory_mb[-1] - memory_mb[INTERVAL_COUNT // 2 - 1]).max())
    return (
        bool(load_test.voted_answer_ids)
        and lost_vote_count == 0
        and growth_mb <= MAX_MEMORY_GROWTH_MB
        and _INCORRECT_ANSWER not in load_test.outcomes
        and _UNEXPECTED_FAILURE not in load_test.outcomes
    )


if __name__ == "__main__":
    main()
