"""The source, entry, error and API documentation pages."""

from playwright.sync_api import expect

from service.application import Application
from tests.support.page_actions import SPOOL_TITLE, click_and_navigate


def test_sources_page_shows_entry_counts_last_sync_and_errors(page_without_js):
    page_without_js.goto("/sources")
    notes = page_without_js.locator("section", has_text="notes")
    for expected_text in ("1 case", "1 doc", "Last sync 20", "1 error", "broken.json"):
        expect(notes).to_contain_text(expected_text)


def test_threads_cases_and_docs_each_have_a_page(page_without_js):
    for link_name, title, expected_text in (
        ("2 threads", SPOOL_TITLE, "locks never go stale"),
        ("1 case", "Toner profile is missing after an upgrade", "leaves the old profiles behind"),
        ("1 doc", "Paper trays", "five hundred sheets"),
    ):
        page_without_js.goto("/sources")
        click_and_navigate(page_without_js, link_name)
        click_and_navigate(page_without_js, title)
        expect(page_without_js.get_by_text(expected_text).first).to_be_visible()


def test_pagination_lists_every_entry_of_a_source_once(page_without_js, app):
    page_without_js.goto("/entries?source=neuron")
    titles = page_without_js.locator("main .title").all_inner_texts()
    click_and_navigate(page_without_js, "Next page")
    titles += page_without_js.locator("main .title").all_inner_texts()
    store = app.state.application.pipeline.knowledge_base.store
    revisions = store.entries.get_revisions(store.sources.get_source("neuron").id)
    assert len(set(titles)) == len(titles) == len(revisions)


def test_internal_error_returns_html_to_browsers_and_json_to_api_clients(page_without_js, monkeypatch):
    monkeypatch.setattr(Application, "get_entry", lambda *_: 1 / 0)
    assert page_without_js.goto("/entries/any").status == 500
    expect(page_without_js.get_by_role("alert")).to_contain_text("The server's log has the cause.")
    assert page_without_js.request.get("/api/v1/entries/any").json()["status"] == 500


def test_api_page_works_without_external_requests(page):
    page.goto("/docs")
    page.get_by_text("/api/v1/ask").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"verdict": "known"')
