"""The search widget that other sites embed in an iframe."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from indexer.settings import read_settings
from kb.errors import CasebookError
from service.web.widget import EmbedSettings
from tests.support.fakes.server import FakeResponse, JsonServer
from tests.support.page_actions import SPOOL_ERROR


@pytest.fixture
def docs_site():
    with JsonServer() as server:
        yield server


@pytest.fixture
def settings_text(docs_site):
    return f"CASEBOOK_EMBED_ORIGINS=https://Other.example/, {docs_site.url}"


def open_embedded_widget(page, host_server, server_url):
    """Open a page of `host_server` that embeds the widget from `server_url`, and return its frame."""
    html = f'<!doctype html><h1>Docs</h1><script src="{server_url}/static/embed.js" async></script>'
    host_server.intercept = lambda _: FakeResponse(html.encode(), headers={"Content-Type": "text/html"})
    page.goto(host_server.url)
    return page.frame_locator("iframe")


def test_script_tag_adds_the_widget_to_an_allowed_origin(page, server_url, docs_site):
    widget = open_embedded_widget(page, docs_site, server_url)
    widget.get_by_role("button", name="Look up").click()
    expect(widget.get_by_role("alert")).to_contain_text("empty")
    widget.get_by_label("Error, log or question").fill(SPOOL_ERROR)
    widget.get_by_role("button", name="Look up").click()
    expect(widget.locator(".match")).to_contain_text("/var/spool/locks")
    page.wait_for_function("document.querySelector('iframe').offsetHeight > 500")
    widget.get_by_role("button", name="This fixed it").first.click()
    expect(widget.locator(".match")).to_contain_text("Thanks, noted.")
    expect(widget.locator("[action^='/curate']")).to_have_count(0)
    assert Axe().run(page.frames[1]).response["violations"] == []


def test_browser_blocks_the_widget_on_other_origins(browser, server_url):
    with (
        JsonServer() as other_site,
        browser.new_page() as page,
        page.expect_console_message(lambda message: "frame-ancestors" in message.text),
    ):
        widget = open_embedded_widget(page, other_site, server_url)
        expect(widget.get_by_role("textbox")).to_have_count(0)


def test_other_pages_cannot_be_framed(page):
    assert "frame-ancestors 'none'" in page.request.get("/").headers["content-security-policy"]


@pytest.mark.parametrize("settings_text", [""])
def test_widget_is_disabled_without_allowed_origins(page):
    assert page.goto("/embed").status == 404


@pytest.mark.parametrize("origins", ["*", "docs.example", "https://a.example; script-src *"])
def test_invalid_origin_setting_is_rejected(monkeypatch, tmp_path, origins):
    monkeypatch.setenv("CASEBOOK_EMBED_ORIGINS", origins)
    with pytest.raises(CasebookError, match=r"CASEBOOK_EMBED_ORIGINS.*is not an origin"):
        read_settings(EmbedSettings, tmp_path)
