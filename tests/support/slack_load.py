"""Load-test the Slack interface against a fake Slack server on the loopback interface.

Run `python -m tests.support.slack_load --help` from a checkout.
"""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import click
import httpx2
import uvicorn

from eval.datasets.benchmark_sets import find_corpus_path
from eval.scoring.queries import read_queries
from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.settings import SETTINGS_FILE_NAME
from kb.paste import parse_paste
from service.answering.pipeline import AnswerPipeline
from service.slack.manifest import EVENTS_PATH, OAUTH_SCOPES
from service.slack.rendering import TRUNCATION_MESSAGE, render_answer
from tests.support.fakes.slack import BOT_TOKEN, SIGNING_SECRET, TEAM, FakeSlack, build_signed_request
from tests.support.fakes.slack_limits import (
    find_disguised_links,
    find_limit_violations,
    find_links,
    find_mentions,
    get_visible_text,
)

BURST_COMMAND_COUNT = 50
RENDERED_ANSWER_COUNT = 500
MAX_ACKNOWLEDGEMENT_SECONDS = 1.0
ANSWER_TIMEOUT_SECONDS = 180
_HEALTH_POLL_INTERVAL_SECONDS = 0.2
_SYNC_POLL_INTERVAL_SECONDS = 0.5
_ANSWER_POLL_INTERVAL_SECONDS = 0.1
# The source name under which the corpus is added a second time, so that a sync runs during the burst.
_SYNCED_SOURCE_NAME = "again"
_EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("tracker", type=_EXISTING_DIRECTORY)
@click.argument("data", type=_EXISTING_DIRECTORY)
def main(tracker: Path, data: Path) -> None:
    """Load-test with the benchmark directory TRACKER, on a temporary copy of its knowledge base DATA."""
    query_texts = [query.text for query in read_queries(tracker / "queries.jsonl")]
    with tempfile.TemporaryDirectory() as temporary_directory:
        data_directory = Path(temporary_directory) / "data"
        shutil.copytree(data, data_directory, ignore=shutil.ignore_patterns(SETTINGS_FILE_NAME))
        has_rendering_passed = _check_rendering(data_directory, query_texts)
        has_burst_passed = asyncio.run(
            _check_command_burst(data_directory, find_corpus_path(tracker), query_texts)
        )
    sys.exit(0 if has_rendering_passed and has_burst_passed else 1)


def _check_rendering(data_directory: Path, query_texts: Sequence[str]) -> bool:
    """Render the answers to `query_texts` as Slack messages, and return whether all of them are valid."""
    violation_counts: Counter[str] = Counter()
    truncated_count = 0
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        pipeline = AnswerPipeline(knowledge_base)
        # Indexed reports pad the queries to RENDERED_ANSWER_COUNT. Each one retrieves a different thread.
        stored_entries = knowledge_base.store.entries.get_page(UNRESTRICTED_SCOPE, 0, RENDERED_ANSWER_COUNT)
        reports = [f"{stored.entry.title}\n{stored.entry.text}" for stored in stored_entries]
        texts = [*query_texts, *reports][:RENDERED_ANSWER_COUNT]
        for text in texts:
            answer = pipeline.answer_query(parse_paste(text))
            # The verdict "known" renders the most detail of a match.
            body = render_answer(replace(answer, verdict="known") if answer.matches else answer)
            is_link_missing = any(match.url not in find_links(body) for match in answer.matches[:1])
            violation_counts["over a limit"] += bool(find_limit_violations(body))
            violation_counts["with a ping or a disguised link"] += bool(
                find_mentions(body) or find_disguised_links(body)
            )
            violation_counts["without a link to the match"] += is_link_missing
            if TRUNCATION_MESSAGE in get_visible_text(body):
                truncated_count += 1
    violations = ", ".join(f"{count} {name}" for name, count in violation_counts.items())
    click.echo(f"Rendered {len(texts)} answers: {truncated_count} shortened, {violations}")
    return violation_counts.total() == 0


async def _check_command_burst(data_directory: Path, corpus_path: Path, query_texts: Sequence[str]) -> bool:
    """Send `query_texts` as concurrent slash commands while `corpus_path` is being indexed.

    Return whether every command was acknowledged in time and answered before the indexing finished.
    """
    port = _find_free_port()
    async with _run_fake_slack() as slack, httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}") as client:
        # Each command is from a different user, so that no user lookup is served from the cache.
        slack.users |= {f"U{index}": {"team_id": TEAM} for index in range(BURST_COMMAND_COUNT)}
        commands = [
            slack.build_command(text, f"U{index}")
            for index, text in enumerate(query_texts[:BURST_COMMAND_COUNT])
        ]
        slack_settings = {
            "SIGNING_SECRET": SIGNING_SECRET,
            "BOT_TOKEN": BOT_TOKEN,
            "API_URL": slack.url,
            "HUMAN_CHANNEL": "CHUMANS",
        }
        with _start_casebook(data_directory, "serve", "--port", str(port), **slack_settings) as server:
            await _wait_until_healthy(client, server)
            add_arguments = ("add", str(corpus_path), "--name", _SYNCED_SOURCE_NAME)
            with _start_casebook(data_directory, *add_arguments) as sync_process:
                await _wait_for_first_commit(data_directory, sync_process)
                started_at = time.monotonic()
                acknowledgement_times = await asyncio.gather(
                    *(_send_command(client, command) for command in commands)
                )
                deadline = started_at + ANSWER_TIMEOUT_SECONDS
                while len(slack.posts) < len(commands) and time.monotonic() < deadline:
                    await asyncio.sleep(_ANSWER_POLL_INTERVAL_SECONDS)
                was_syncing = sync_process.poll() is None
                load_average, _, _ = os.getloadavg()

    delays = [acknowledged_at - started_at for acknowledged_at in acknowledgement_times]
    # Only answers end with buttons, so this excludes error messages.
    answers = [post for post in slack.posts if post.body["blocks"][-1]["type"] == "actions"]
    expected_urls = Counter(command["response_url"] for command in commands)
    is_complete = Counter(post.destination for post in answers) == expected_urls
    last_answer_seconds = max((post.received_at for post in answers), default=started_at) - started_at
    click.echo(
        f"{len(commands)} commands at once: acknowledged in {median(delays):.2f} s at the median and "
        f"{max(delays):.2f} s at worst; {len(answers)} answers, the last after "
        f"{last_answer_seconds:.1f} s; still syncing: {was_syncing}; "
        f"load average {load_average:.1f} on {os.process_cpu_count()} cores"
    )
    return is_complete and was_syncing and max(delays) <= MAX_ACKNOWLEDGEMENT_SECONDS


async def _send_command(client: httpx2.AsyncClient, command: dict[str, str]) -> float:
    """Sign and POST the slash `command`, and return the monotonic time at which it was acknowledged."""
    body, headers = build_signed_request(command)
    response = await client.post(EVENTS_PATH, content=body, headers=headers, timeout=ANSWER_TIMEOUT_SECONDS)
    response.raise_for_status()
    return time.monotonic()


async def _wait_until_healthy(client: httpx2.AsyncClient, server: subprocess.Popen[bytes]) -> None:
    """Poll the health check with `client` until it succeeds. Raise ClickException if `server` exits."""
    while not await _is_healthy(client):
        if server.poll() is not None:
            raise click.ClickException("`casebook serve` did not start.")
        await asyncio.sleep(_HEALTH_POLL_INTERVAL_SECONDS)


async def _is_healthy(client: httpx2.AsyncClient) -> bool:
    try:
        return (await client.get("/healthz")).is_success
    except httpx2.TransportError:
        return False


async def _wait_for_first_commit(data_directory: Path, sync_process: subprocess.Popen[bytes]) -> None:
    """Wait until `sync_process` has committed an entry in `data_directory`, or has exited."""
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        while sync_process.poll() is None:
            sources = knowledge_base.store.sources.summarize_sources(UNRESTRICTED_SCOPE)
            if any(source.name == _SYNCED_SOURCE_NAME and source.entries for source in sources):
                return
            await asyncio.sleep(_SYNC_POLL_INTERVAL_SECONDS)


@asynccontextmanager
async def _run_fake_slack() -> AsyncIterator[FakeSlack]:
    """Yield a fake Slack workspace that is served on a loopback port, and stop it on exit."""
    slack = FakeSlack(list(OAUTH_SCOPES))
    port = _find_free_port()
    slack.url = f"http://127.0.0.1:{port}"
    server = uvicorn.Server(uvicorn.Config(slack.app, port=port, log_level="warning"))
    server_task = asyncio.create_task(server.serve())
    try:
        yield slack
    finally:
        server.should_exit = True
        await server_task


@contextmanager
def _start_casebook(
    data_directory: Path, *arguments: str, **slack_settings: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Yield a `casebook` process that runs `arguments` on `data_directory`, and kill it on exit.

    Each of `slack_settings` is passed as an environment variable with the prefix CASEBOOK_SLACK_.
    """
    executable = Path(sys.executable).with_name("casebook")
    # Inherited settings are removed, because they could connect the process to a real Slack workspace.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CASEBOOK_")}
    environment |= {f"CASEBOOK_SLACK_{name}": value for name, value in slack_settings.items()}
    with subprocess.Popen([executable, "--data", data_directory, *arguments], env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


def _find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
    return int(port)


if __name__ == "__main__":
    main()
