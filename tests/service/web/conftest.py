import json
import shutil
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest

from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import Scope
from indexer.models.source_events import Source
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.auth.dependencies import get_principal
from service.models.principal import Principal
from service.server.app import create_app
from tests.support import browser as browser_fixtures
from tests.support.page_actions import SPOOL_TITLE

browser = browser_fixtures.browser

ISSUES_URL = "https://tracker.example/print/spooler/issues"
UNSAFE_MARKDOWN = """\
<script>window.ran = true</script> <img src=x onerror="window.ran = true"> in <module>
[run me](javascript:window.ran=true) <javascript:window.ran=true> [local](file:///notes.txt)
![tracking pixel](https://images.example/pixel.png)

| a | b |
|:-:|--:|
| 1 | 2 |
"""


def build_issue(number, title, body, *comments):
    """Return a closed GitHub issue. Each of `comments` is an (author, text) pair."""
    return {
        "number": number,
        "title": title,
        "body": body,
        "html_url": f"{ISSUES_URL}/{number}",
        "state": "closed",
        "user": {"login": "reporter-a"},
        "created_at": "2026-03-01T09:00:00Z",
        "comments": [
            {
                "body": text,
                "user": {"login": author},
                "author_association": "MEMBER" if author.startswith("maintainer") else "NONE",
                "html_url": f"{ISSUES_URL}/{number}#issuecomment-{index}",
                "created_at": f"2026-03-0{index + 1}T09:00:00Z",
            }
            for index, (author, text) in enumerate(comments, 1)
        ],
    }


THREADS = [
    build_issue(
        1,
        SPOOL_TITLE,
        "Printing stops.\n```\nSpoolLockError: spool directory is locked by a stale worker\n```",
        ("maintainer-a", "Try restarting the print daemon:\n```\nsystemctl restart spoold\n```"),
        ("reporter-a", "Tried that, same error."),
        ("maintainer-a", "Remove the lock folder:\n```\nsudo rm -rf /var/spool/locks\n```"),
        ("reporter-a", "That fixed it, thanks!"),
        ("user-b", "Our site keeps the spool on a local disk, where locks never go stale."),
    ),
    build_issue(
        2,
        "GlyphCacheError: <script>window.ran = true</script> glyph table is corrupt",
        f"```\nGlyphCacheError: glyph table is corrupt in <module>\n```\n{UNSAFE_MARKDOWN}",
        ("maintainer-a", f"Run `glyphs rebuild` to fix it.\n{UNSAFE_MARKDOWN}"),
        ("reporter-a", "That fixed it, thanks!"),
    ),
]
TONER_CASE = """\
---
title: Toner profile is missing after an upgrade
status: confirmed
fixed_in: {spoold: 4.2.0}
---
## Symptom
```
TonerProfileError: calibration profile <*> is missing from the cartridge store
```
## Cause
The upgrade leaves the old profiles behind.
## Resolution
1. Export the profiles with `toner export`.
2. Import them again:
   ```
   toner import --all
   ```
## Workaround
Pick the generic profile in the print dialog.
"""


@pytest.fixture(scope="session")
def indexed_data_directory(starter_directory, tmp_path_factory):
    """A data directory with the starter cases, THREADS as `tracker`, and a case and a doc as `notes`."""
    root = tmp_path_factory.mktemp("web-corpus")
    (root / "issues.json").write_text(json.dumps(THREADS))
    (root / "notes").mkdir()
    (root / "notes" / "toner.md").write_text(TONER_CASE)
    (root / "notes" / "trays.md").write_text(
        "# Paper trays\n\nThe lower tray holds five hundred sheets of paper.\n"
    )
    (root / "notes" / "broken.json").write_text('[{"number": 1, "title": ')
    with closing(KnowledgeBase(shutil.copytree(starter_directory, root / "data"))) as knowledge_base:
        knowledge_base.add_sources(
            [Source("tracker", str(root / "issues.json")), Source("notes", str(root / "notes"))]
        )
    return root / "data"


@pytest.fixture
def settings_text():
    """The contents of the server's casebook.env. A test overrides or parametrizes it."""
    return ""


@pytest.fixture
def app(indexed_data_directory, data_directory, settings_text):
    """The ASGI app on this test's copy of `indexed_data_directory`."""
    shutil.copytree(indexed_data_directory, data_directory)
    (data_directory / "casebook.env").write_text(settings_text)
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        yield create_app(Application(AnswerPipeline(knowledge_base)))


@pytest.fixture
def server_url(app, serve_app):
    """The base URL of `app`, which is served on a loopback port."""
    with serve_app(app) as url:
        yield url


@pytest.fixture
def sign_in_as(app):
    """`sign_in_as(name, *sources)` makes all later requests come from that non-admin principal."""

    def override_principal(name, *sources):
        app.dependency_overrides[get_principal] = lambda: Principal(name, Scope(frozenset(sources) or None))

    return override_principal


@contextmanager
def open_monitored_page(browser, server_url, **options):
    """Yield a page, and fail on any script error, Content Security Policy violation or external request."""
    errors = []

    def record_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def record_external_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            errors.append(request.url)

    permissions = ["clipboard-read", "clipboard-write"]
    with closing(browser.new_context(base_url=server_url, permissions=permissions, **options)) as context:
        context.set_default_timeout(20_000)
        context.on("weberror", lambda web_error: errors.append(web_error.error))
        context.on("console", record_policy_violation)
        context.on("request", record_external_request)
        yield context.new_page()
    assert not errors


@pytest.fixture
def page(browser, server_url):
    """A page with JavaScript enabled."""
    with open_monitored_page(browser, server_url) as page:
        yield page


@pytest.fixture
def page_without_js(browser, server_url):
    """A page with JavaScript disabled."""
    with open_monitored_page(browser, server_url, java_script_enabled=False) as page:
        yield page
