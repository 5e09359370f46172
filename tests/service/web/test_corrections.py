"""Corrections and notices that are made in the browser."""

from playwright.sync_api import expect

from tests.support.page_actions import (
    SPOOL_ERROR,
    TONER_ERROR,
    UNKNOWN_ERROR,
    click_and_navigate,
    get_top_match,
    submit_query,
)


def apply_correction(page, button_name):
    """Open the correction menu of the first match on `page`, and click `button_name`."""
    get_top_match(page).get_by_text("Correct", exact=True).click()
    click_and_navigate(get_top_match(page), button_name)


def test_hidden_entry_is_excluded_until_undone(page_without_js):
    submit_query(page_without_js, SPOOL_ERROR)
    apply_correction(page_without_js, "Hide this entry")
    click_and_navigate(page_without_js, "Back to the answer")
    assert "/var/spool/locks" not in page_without_js.content()
    page_without_js.goto("/curate/corrections")
    click_and_navigate(page_without_js, "Undo")
    expect(page_without_js.locator("main li")).to_contain_text("Undone by")
    submit_query(page_without_js, SPOOL_ERROR)
    expect(get_top_match(page_without_js)).to_contain_text("/var/spool/locks")


def test_multiline_step_can_be_hidden(page_without_js):
    submit_query(page_without_js, TONER_ERROR)
    apply_correction(page_without_js, "Hide step 2")
    click_and_navigate(page_without_js, "Back to the answer")
    expect(get_top_match(page_without_js).locator(".fix .prose")).to_have_text(
        ["Export the profiles with toner export."]
    )


def test_picked_comment_becomes_the_fix(page_without_js):
    submit_query(page_without_js, SPOOL_ERROR)
    apply_correction(page_without_js, "Pick a comment as the fix")
    click_and_navigate(page_without_js.locator(".thread > li", has_text="local disk"), "Pick as the fix")
    submit_query(page_without_js, SPOOL_ERROR)
    expect(get_top_match(page_without_js).locator(".fix")).to_contain_text("locks never go stale")


def test_excluded_error_no_longer_matches_the_entry(page_without_js):
    submit_query(page_without_js, SPOOL_ERROR)
    apply_correction(page_without_js, "Not this error")
    submit_query(page_without_js, SPOOL_ERROR)
    assert "/var/spool/locks" not in page_without_js.content()


def test_pinned_notice_is_shown_for_its_error(page_without_js):
    submit_query(page_without_js, UNKNOWN_ERROR)
    page_without_js.get_by_text("Pin a notice to this error").click()
    page_without_js.get_by_label("Notice", exact=True).fill("Outage in <module>, we are on it")
    click_and_navigate(page_without_js, "Pin notice")
    submit_query(page_without_js, UNKNOWN_ERROR)
    expect(page_without_js.locator(".notice")).to_contain_text("Outage in <module>, we are on it")


def test_rejected_notice_keeps_its_text_in_the_form(page_without_js):
    page_without_js.goto("/curate/corrections")
    page_without_js.get_by_label("Error line").fill("<*>")
    page_without_js.get_by_label("Notice", exact=True).fill("We are on it")
    click_and_navigate(page_without_js, "Pin notice")
    expect(page_without_js.get_by_role("alert")).to_contain_text("Give the error's line")
    expect(page_without_js.get_by_label("Notice", exact=True)).to_have_value("We are on it")
