"""Accessibility rules, color schemes and keyboard navigation."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.page_actions import (
    GLYPH_ERROR,
    SPOOL_ERROR,
    TONER_ERROR,
    UNKNOWN_ERROR,
    click_and_navigate,
    get_top_match,
    submit_query,
)


def visit_each_page(page):
    """Navigate `page` to each type of page, populated with data, and yield its name."""
    submit_query(page, SPOOL_ERROR)
    shared_path = page.get_by_role("link", name="to share").get_attribute("href")
    click_and_navigate(page, "That didn't work")
    yield "conversation"
    page.request.post("/curate/corrections", form={"error": GLYPH_ERROR, "notice": "We are on it"})
    submit_query(page, f"{GLYPH_ERROR} at /{'long' * 60}")
    yield "answer"
    thread_path = get_top_match(page).locator(".title").get_attribute("href")
    submit_query(page, UNKNOWN_ERROR)
    yield "unknown"
    for path in (
        "/",
        shared_path,
        thread_path,
        "/entries?source=notes",
        "/sources",
        "/none",
        "/curate/corrections",
        "/curate",
    ):
        page.goto(path)
        yield path
    click_and_navigate(page, "Draft a case")
    yield "draft"


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_every_page_passes_axe_and_fits_the_viewport(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    violations = []
    for page_name in visit_each_page(page):
        page.evaluate("document.querySelectorAll('details:not(li + li > *)').forEach(d => d.open = true)")
        for violation in Axe().run(page).response["violations"]:
            violations.append(
                (page_name, violation["id"], violation["impact"], violation["nodes"][0]["html"])
            )
        if page.evaluate("document.documentElement.scrollWidth") > width:
            violations.append((page_name, "horizontal overflow"))
    assert violations == []


def test_page_follows_the_preferred_color_scheme(page):
    def get_background_red_value(scheme):
        page.emulate_media(color_scheme=scheme)
        return int(page.evaluate(r"getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]"))

    page.goto("/")
    assert get_background_red_value("dark") < 40 < 220 < get_background_red_value("light")


def test_query_vote_and_follow_up_work_with_only_a_keyboard(page):
    page.goto("/")
    expect(page.get_by_label("Error, log or question")).to_be_focused()
    page.keyboard.insert_text(TONER_ERROR)
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to content")).to_be_focused()
    page.keyboard.press("Enter")
    for _ in range(20):
        page.keyboard.press("Tab")
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
        if page.evaluate("document.activeElement.textContent") == "This fixed it":
            break
    page.keyboard.press("Space")
    expect(get_top_match(page)).to_contain_text("Thanks, noted.")
    page.keyboard.type("/why?\n")
    expect(page.locator(".reply")).to_contain_text("leaves the old profiles behind")
