"""The usage dashboard and its exports."""

import json

from playwright.sync_api import expect

from tests.support.page_actions import (
    SPOOL_ERROR,
    SPOOL_TITLE,
    TONER_ERROR,
    UNKNOWN_ERROR,
    click_and_navigate,
    get_top_match,
    submit_query,
)


def download_text(page, name):
    """Click the link `name` on `page`, and return the text of the downloaded file."""
    with page.expect_download() as download:
        page.get_by_text(name).click()
    return download.value.path().read_text()


def get_card(page, title):
    return page.locator("section.card", has=page.get_by_role("heading", name=title))


def test_votes_appear_in_the_chart_the_lists_and_the_exports(page, page_without_js):
    submit_query(page_without_js, SPOOL_ERROR)
    click_and_navigate(get_top_match(page_without_js), "This fixed it")
    expect(get_top_match(page_without_js)).to_contain_text("Thanks, noted.")
    submit_query(page, TONER_ERROR)
    get_top_match(page).get_by_role("button", name="Not my problem").click()
    expect(get_top_match(page).get_by_role("button", pressed=True)).to_have_text("Not my problem")
    submit_query(page, UNKNOWN_ERROR)

    page.goto("/curate")
    expect(page.locator(".totals dd")).to_have_text(["3", "1 33%", "1 33%", "0 0%", "1 33%"])
    expect(page.locator(".chart rect")).to_have_count(3)
    expect(page.locator(".figures td")).to_have_text(["1", "1", "0", "1"])
    expect(get_card(page, "Most hit")).to_contain_text(SPOOL_TITLE)
    expect(get_card(page, "Voted down").get_by_role("link")).to_have_text(
        "Toner profile is missing after an upgrade"
    )
    assert download_text(page, "Export CSV").splitlines()[-1].endswith(",3,1,1,0,1")
    labelled_query = json.loads(download_text(page, "Export feedback").splitlines()[0])
    assert (labelled_query["text"], labelled_query["relevant"]) == (
        SPOOL_ERROR,
        ["https://tracker.example/print/spooler/issues/1"],
    )


def test_csv_export_uses_the_selected_date_range(page_without_js):
    page_without_js.goto("/curate?start=&end=")
    page_without_js.get_by_label("From").fill("2026-02-27")
    page_without_js.get_by_label("To", exact=True).fill("2026-02-28")
    assert download_text(page_without_js, "Export CSV").splitlines()[1:] == [
        "2026-02-27,0,0,0,0,0",
        "2026-02-28,0,0,0,0,0",
    ]


def test_repeated_unknown_error_is_listed_as_spiking_and_can_be_drafted(page_without_js):
    for number in range(3):
        page_without_js.request.post("/ask", form={"text": f"{UNKNOWN_ERROR} of {number + 100}"})
    page_without_js.goto("/curate")
    expect(get_card(page_without_js, "Spiking")).to_contain_text("3 pastes")
    click_and_navigate(get_card(page_without_js, "Unanswered"), "Draft a case")
    assert f"```\n{UNKNOWN_ERROR}" in download_text(page_without_js, "Download the file")
