"""Follow-up messages and summaries on the answer page."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.fakes.server import FakeResponse, JsonServer
from tests.support.page_actions import (
    SPOOL_ERROR,
    TONER_ERROR,
    click_and_navigate,
    get_top_match,
    submit_query,
)
from tests.support.waiting import wait_until


def send_follow_up(page, text):
    page.get_by_role("textbox", name="Follow up").fill(text)
    click_and_navigate(page, "Send")


def test_conversation_handles_failed_remedies_causes_and_new_pastes(page_without_js):
    submit_query(page_without_js, f"spoold 4.1.0\n{TONER_ERROR}")
    click_and_navigate(page_without_js, "That didn't work")
    expect(get_top_match(page_without_js).locator(".fix")).to_contain_text("Pick the generic profile")
    expect(get_top_match(page_without_js)).to_contain_text("You tried 1 remedy")
    click_and_navigate(page_without_js, "Why?")
    expect(page_without_js.locator(".reply")).to_contain_text("leaves the old profiles behind")
    send_follow_up(page_without_js, SPOOL_ERROR)
    expect(get_top_match(page_without_js)).to_contain_text("/var/spool/locks")
    expect(page_without_js.locator(".side .badge")).to_have_text("spoold 4.1.0")
    expect(page_without_js.locator(".said")).to_have_text([TONER_ERROR, "That didn't work", "Why?"])


def test_stated_version_updates_the_notes(page_without_js):
    submit_query(page_without_js, TONER_ERROR)
    send_follow_up(page_without_js, "I'm on spoold 4.1.0")
    expect(get_top_match(page_without_js).locator(".callout")).to_contain_text(["4.1.0"])


def test_earlier_answer_links_to_the_latest(page_without_js):
    submit_query(page_without_js, TONER_ERROR)
    first_url = page_without_js.url
    click_and_navigate(page_without_js, "That didn't work")
    page_without_js.goto(first_url)
    click_and_navigate(page_without_js, "Go to the latest")
    expect(get_top_match(page_without_js).locator(".fix")).to_contain_text("Pick the generic profile")


def test_message_to_a_deleted_conversation_can_be_resubmitted(page_without_js):
    submit_query(page_without_js, TONER_ERROR)
    conversation_id = page_without_js.locator("[name=conversation]").input_value()
    page_without_js.request.post(f"/conversations/{conversation_id}/delete")
    send_follow_up(page_without_js, SPOOL_ERROR)
    expect(page_without_js.get_by_role("alert")).to_contain_text("no such conversation")
    click_and_navigate(page_without_js, "Look up")
    expect(get_top_match(page_without_js)).to_contain_text("/var/spool/locks")


@pytest.fixture
def llm_server():
    with JsonServer() as server:
        yield server


class TestSummary:
    @pytest.fixture
    def settings_text(self, llm_server):
        return f"CASEBOOK_LLM_URL={llm_server.url}/v1"

    def test_cited_sentences_appear_above_the_quoted_fix(self, page, llm_server):
        summary_text = "Export the profiles with `toner export` [1]. Then reinstall everything."
        event = {"choices": [{"delta": {"content": summary_text}, "finish_reason": "stop"}]}
        llm_server.intercept = lambda _: FakeResponse(
            f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n".encode()
        )
        submit_query(page, TONER_ERROR)
        expect(page.locator(".summary p")).to_have_text("Export the profiles with toner export.[source]")

    def test_quoted_fix_is_shown_when_the_llm_server_fails(self, page, llm_server, caplog):
        llm_server.intercept = lambda _: FakeResponse({}, 500)
        # Chromium does not always report the end of an empty streamed response, so the log is awaited.
        with page.expect_response(lambda response: response.url.endswith("/summary")):
            submit_query(page, TONER_ERROR)
        wait_until(lambda: "Summary generation failed" in caplog.text, "the summary has failed")
        assert llm_server.requests
        expect(page.locator(".summary")).to_be_hidden()
        expect(get_top_match(page)).to_contain_text("toner import --all")
