"""HTML escaping, the Content Security Policy and access control of pages."""

import re

from playwright.sync_api import expect

from tests.support.page_actions import (
    GLYPH_ERROR,
    SPOOL_ERROR,
    TONER_ERROR,
    click_and_navigate,
    get_top_match,
    submit_query,
)

SCRIPT = "<script>window.ran = true</script>"


def assert_no_active_content(page):
    assert page.evaluate("window.ran") is None
    expect(page.locator("main :is(script, img, module, iframe, [style], [onerror])")).to_have_count(0)
    assert set(page.evaluate("[...document.links].map(link => link.protocol)")) <= {"http:", "https:"}


def test_markup_in_an_indexed_thread_is_escaped(page):
    submit_query(page, GLYPH_ERROR)
    expect(get_top_match(page)).to_contain_text(SCRIPT)
    assert_no_active_content(page)
    with page.expect_navigation():
        get_top_match(page).locator(".headline a").click()
    for text in (SCRIPT, "in <module>", "[run me](javascript:", "[image: tracking pixel]"):
        expect(page.locator(".thread")).to_contain_text(text)
    assert_no_active_content(page)
    page.goto("/entries?source=tracker")
    assert_no_active_content(page)


def test_markup_in_a_paste_is_escaped_on_every_page(page):
    submit_query(
        page,
        f'OrchardError: </textarea>"> {SCRIPT} <img src=//images.example/a> [a](javascript:1) in <module>',
    )
    for path in (page.url, "/", "/curate"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(SCRIPT)
        assert_no_active_content(page)
    click_and_navigate(page, "Draft a case")
    assert_no_active_content(page)


def test_content_security_policy_blocks_an_inline_script(browser, server_url):
    with browser.new_page() as page:
        policy = page.goto(server_url).headers["content-security-policy"]
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))"
        )
        assert page.evaluate("window.ran") is None
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_non_admin_gets_no_curation_pages_controls_or_file_paths(
    page_without_js, sign_in_as, indexed_data_directory
):
    sign_in_as("reader-a")
    submit_query(page_without_js, TONER_ERROR)
    answer_id = page_without_js.url.rpartition("/")[2]
    for path in (
        page_without_js.url,
        get_top_match(page_without_js).locator(".title").get_attribute("href"),
        "/sources",
    ):
        html = page_without_js.goto(path).text()
        assert '"/curate' not in html
        assert str(indexed_data_directory.parent) not in html
    draft_path = f"/drafts/{answer_id}"
    for path in (
        "",
        "/corrections",
        "/questions.csv",
        "/feedback.jsonl",
        draft_path,
        f"{draft_path}/case.md",
    ):
        assert page_without_js.request.get(f"/curate{path}").status == 403
    for path in ("", "/1/undo"):
        assert (
            page_without_js.request.post(f"/curate/corrections{path}", form={"kind": "notice"}).status == 403
        )


def test_other_user_sees_the_matches_but_not_the_paste(page_without_js, sign_in_as):
    sign_in_as("reader-a")
    submit_query(page_without_js, f"{SPOOL_ERROR} on host-zebra")
    sign_in_as("reader-b")
    page_without_js.reload()
    expect(get_top_match(page_without_js)).to_contain_text("/var/spool/locks")
    assert "zebra" not in page_without_js.content() + page_without_js.goto("/").text()


def test_no_page_shows_a_source_outside_the_scope(page_without_js, sign_in_as):
    submit_query(page_without_js, SPOOL_ERROR)
    links = [
        get_top_match(page_without_js).locator(".title"),
        page_without_js.get_by_role("link", name="Link to share"),
    ]
    paths = [page_without_js.url, *(link.get_attribute("href") for link in links)]
    sign_in_as("reader-a", "notes")
    for path in (*paths, "/", "/sources", "/entries", "/entries?source=tracker"):
        assert not re.search("tracker|Spool|neuron", page_without_js.goto(path).text())
    submit_query(page_without_js, SPOOL_ERROR)
    assert "/var/spool/locks" not in page_without_js.content()
