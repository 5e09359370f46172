import shutil
import threading
from contextlib import ExitStack, closing

import httpx2
import pytest
from fastapi import FastAPI

from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.slack import add_slack
from service.slack.manifest import EVENTS_PATH, build_manifest
from service.slack.task_queue import TaskQueue
from tests.support.fakes.slack import BOT, BOT_TOKEN, MEMBER, SIGNING_SECRET, FakeSlack, build_signed_request
from tests.support.fakes.slack_limits import iter_objects
from tests.support.waiting import wait_until

PRIVATE_CASE = """---
title: Ledger export stops on a stale lease
url: https://wiki.example/ledger-lease
status: confirmed
---
## Symptom
```
LedgerLeaseError: export lease for shard <*> is held by a retired coordinator
```
## Resolution
1. Release the lease with `ledgerctl release`.
2. Run `sudo rm -rf /var/lib/ledger` to clear what it left.
## Alternative
Restart the coordinator pool.
## Did not work
Retrying the export.
"""


class SlackWorkspace(FakeSlack):
    """The fake Slack server, with methods that simulate a user's actions against a running Casebook app."""

    def __init__(self, scopes):
        super().__init__(scopes)
        # The HTTP client of the replica that was started last.
        self.client = None
        # Owns the replicas and their clients.
        self.app_stack = ExitStack()
        # One event per queued task, which is set when the task completes.
        self.task_events = []

    def send_request(self, payload, **signature_options):
        """Sign and POST `payload`, and return the HTTP response."""
        body, headers = build_signed_request(payload, **signature_options)
        return self.client.post(EVENTS_PATH, content=body, headers=headers)

    def deliver_payloads(self, *payloads):
        """Send `payloads`, wait for all queued tasks, and return the new posts."""
        previous_post_count = len(self.posts)
        for payload in payloads:
            assert self.send_request(payload).status_code == 200
        wait_until(lambda: all(event.is_set() for event in self.task_events), "all Slack tasks complete")
        return self.posts[previous_post_count:]

    def run_command(self, text, **command_options):
        """Run `/casebook text`, and return the only post that results."""
        (post,) = self.deliver_payloads(self.build_command(text, **command_options))
        return post

    def send_message(self, text, **fields):
        """Post the message `text`, and return the new posts. A mention produces two events, as in Slack."""
        message = self.add_message(text, **fields)
        mentions = [{**message, "type": "app_mention"}] if f"<@{BOT}>" in text else []
        return self.deliver_payloads(*map(self.build_event, [message, *mentions]))

    def click_button(self, post, label, user=MEMBER, channel="CSTAFF"):
        """Click the button `label` of `post` as `user`, and return the new posts."""
        (button,) = [
            element
            for element in iter_objects(post.body)
            if element.get("type") == "button" and element["text"]["text"] == label
        ]
        container = {"is_ephemeral": post.is_private, "thread_ts": post.body.get("thread_ts")}
        return self.deliver_payloads(
            self.build_interaction("block_actions", user, channel, actions=[button], container=container)
        )

    def run_shortcut(self, name, message, user=MEMBER):
        """Run the manifest's shortcut `name` on `message` as `user`, and return the new posts."""
        shortcuts = build_manifest(None)["features"]["shortcuts"]
        (callback_id,) = [shortcut["callback_id"] for shortcut in shortcuts if shortcut["name"] == name]
        fields = {"callback_id": callback_id, "message": message}
        return self.deliver_payloads(
            self.build_interaction("message_action", user, message["channel"], **fields)
        )

    def stop_apps(self):
        """Shut down every Casebook replica."""
        self.app_stack.close()


@pytest.fixture(scope="session")
def indexed_data_directory(starter_directory, tmp_path_factory):
    """A data directory with the starter cases, which are public, and one private case."""
    root = tmp_path_factory.mktemp("slack-corpus")
    (root / "lease.md").write_text(PRIVATE_CASE)
    with closing(KnowledgeBase(shutil.copytree(starter_directory, root / "data"))) as knowledge_base:
        knowledge_base.add_sources([Source("internal", str(root / "lease.md"))])
    return root / "data"


@pytest.fixture
def application(indexed_data_directory, data_directory):
    """An Application on this test's copy of `indexed_data_directory`."""
    with closing(KnowledgeBase(shutil.copytree(indexed_data_directory, data_directory))) as knowledge_base:
        yield Application(AnswerPipeline(knowledge_base))


@pytest.fixture
def start_slack_app(application, serve_app, monkeypatch):
    """`start_slack_app(**settings)` starts a replica of the Slack app, and returns the shared workspace.

    The workspace grants the manifest's scopes. The test fails if the app violates one of Slack's limits.
    """
    slack = SlackWorkspace(build_manifest(None)["oauth_config"]["scopes"]["bot"])
    submit_task = TaskQueue.submit_task

    def submit_tracked_task(task_queue, task, **options):
        """Track the completion of `task`, so that a test can distinguish no reply from a slow reply."""
        completed = threading.Event()

        def run_task():
            task()
            completed.set()

        is_queued = submit_task(task_queue, run_task, **options)
        if is_queued:
            slack.task_events.append(completed)
        return is_queued

    def start_replica(**settings):
        defaults = {"signing_secret": SIGNING_SECRET, "bot_token": BOT_TOKEN, "api_url": slack.url}
        for name, value in (defaults | settings).items():
            prefix = "CASEBOOK_" if name == "public_url" else "CASEBOOK_SLACK_"
            monkeypatch.setenv(prefix + name.upper(), value)
        app = FastAPI()
        slack.app_stack.enter_context(add_slack(app, application))
        app_url = slack.app_stack.enter_context(serve_app(app))
        slack.client = slack.app_stack.enter_context(httpx2.Client(base_url=app_url))
        return slack

    monkeypatch.setattr(TaskQueue, "submit_task", submit_tracked_task)
    with serve_app(slack.app) as slack.url, slack.app_stack:
        yield start_replica
    assert slack.limit_violations == []


@pytest.fixture
def slack(start_slack_app):
    """A workspace whose app has a human channel, a help channel and a public URL."""
    return start_slack_app(
        human_channel="CHUMANS", help_channels="CHELP", public_url="https://casebook.example"
    )
