"""The query form and the answer page."""

import re

import pytest
from playwright.sync_api import expect

from kb.paste import MAX_PASTE_BYTES
from tests.support.page_actions import (
    SPOOL_ERROR,
    SPOOL_TITLE,
    TONER_ERROR,
    UNKNOWN_ERROR,
    click_and_navigate,
    get_top_match,
    read_clipboard,
    submit_query,
)

INFO_LINES = [f"INFO warming shelf {a}{b}" for a in "abcdef" for b in "uvwxyz"]


def upload_log(page, content):
    page.get_by_label("Log file").set_input_files(
        {"name": "job.log", "mimeType": "text/plain", "buffer": content}
    )


def test_answer_shows_the_verdict_the_cited_fix_and_the_matched_lines(page_without_js):
    submit_query(page_without_js, SPOOL_ERROR)
    expect(page_without_js.locator("h1")).to_have_text("Known problem")
    fix = get_top_match(page_without_js).locator(".fix")
    expect(fix).to_contain_text("sudo rm -rf /var/spool/locks")
    expect(fix).to_contain_text("Caution:")
    expect(fix).to_contain_text("maintainer-a (maintainer), 2026-03-04")
    expect(fix.get_by_role("link").first).to_have_attribute("href", re.compile("/issues/1#issuecomment-3$"))
    expect(get_top_match(page_without_js).locator(".vain")).to_contain_text("systemctl restart spoold")
    expect(page_without_js.locator(".side .why td")).to_contain_text([SPOOL_ERROR, SPOOL_ERROR])
    expect(page_without_js.get_by_role("button", name="Copy")).to_have_count(0)
    expect(page_without_js.locator(".runner-up").last).to_be_hidden()
    page_without_js.get_by_text("less likely match").click()
    expect(page_without_js.locator(".runner-up").last).to_be_visible()


def test_version_note_is_shown_and_a_local_file_is_cited_by_its_entry_page(page_without_js):
    submit_query(page_without_js, f"spoold 4.1.0\n{TONER_ERROR}")
    expect(get_top_match(page_without_js).locator(".callout")).to_contain_text(
        [re.compile(r"4\.2\.0.*4\.1\.0")]
    )
    assert "file:" not in page_without_js.content()
    click_and_navigate(get_top_match(page_without_js), "Read in context")
    expect(page_without_js.locator("h1")).to_have_text("Toner profile is missing after an upgrade")


def test_example_is_answered_and_then_listed_as_recent(page_without_js):
    page_without_js.goto("/")
    example = page_without_js.locator(".examples button").last.inner_text()
    click_and_navigate(page_without_js, example)
    expect(get_top_match(page_without_js).locator(".fix")).to_be_visible()
    click_and_navigate(page_without_js, "New lookup")
    expect(page_without_js.get_by_role("link", name=example)).to_be_visible()


def test_uploaded_log_is_collapsed_around_its_error(page_without_js):
    page_without_js.goto("/")
    upload_log(page_without_js, "\r\n".join([*INFO_LINES, SPOOL_ERROR]).encode("utf-16"))
    click_and_navigate(page_without_js, "Look up")
    expect(page_without_js.locator(".decisive")).to_have_text(f"37{SPOOL_ERROR}")
    first_line = page_without_js.locator(".paste").get_by_text("warming shelf au")
    expect(first_line).to_be_hidden()
    page_without_js.get_by_text("34 more lines").click()
    expect(first_line).to_be_visible()


def test_dropped_file_is_submitted(page):
    page.goto("/")
    data_transfer = page.evaluate_handle(
        "text => { const d = new DataTransfer(); d.items.add(new File([text], 'job.log')); return d }",
        SPOOL_ERROR,
    )
    page.dispatch_event(".box", "drop", {"dataTransfer": data_transfer})
    expect(get_top_match(page)).to_contain_text("/var/spool/locks")


def test_paste_of_several_megabytes_is_answered(page):
    response = page.request.post("/ask", multipart={"text": "\n".join([*INFO_LINES * 2500, SPOOL_ERROR])})
    assert "/var/spool/locks" in response.text()


def test_each_failure_in_a_log_gets_a_separate_answer(page_without_js):
    submit_query(page_without_js, "\n".join([f"ERROR {SPOOL_ERROR}", *INFO_LINES, f"ERROR {TONER_ERROR}"]))
    titles = page_without_js.locator(".headline").all_inner_texts()
    assert sorted(titles) == [SPOOL_TITLE, "Toner profile is missing after an upgrade"]
    expect(page_without_js.locator(".callout a")).to_have_text(re.compile(rf"Line \d+\. Known: {titles[1]}"))


def test_unknown_failure_among_known_ones_gets_an_issue_report(page_without_js):
    submit_query(
        page_without_js,
        "\n".join(
            [
                f"ERROR {UNKNOWN_ERROR}",
                *INFO_LINES,
                f"ERROR {TONER_ERROR}",
                *INFO_LINES,
                f"ERROR {SPOOL_ERROR}",
            ]
        ),
    )
    expect(page_without_js.get_by_label("Issue report")).to_have_value(re.compile("^# .*kumquat"))


def test_copy_buttons_copy_commands_and_whole_fixes(page):
    submit_query(page, TONER_ERROR)
    get_top_match(page).get_by_role("button", name="Copy", exact=True).click()
    assert read_clipboard(page) == "toner import --all"
    get_top_match(page).get_by_role("button", name="Copy toner export").click()
    assert read_clipboard(page) == "toner export"
    get_top_match(page).get_by_role("button", name="Copy the fix").click()
    assert read_clipboard(page).startswith(
        "1. Export the profiles with `toner export`.\n2. Import them again:"
    )


def test_unknown_answer_offers_a_redacted_report_and_no_fix(page):
    submit_query(page, f'{UNKNOWN_ERROR} in "<lane>"\npassword=hunter2hunter2')
    expect(page.locator("h1")).to_contain_text("Unknown")
    expect(page.locator(".match, .fix").locator("visible=true")).to_have_count(0)
    expect(page.get_by_text("Closest, but not a match")).to_be_visible()
    page.get_by_role("button", name="Copy the report").click()
    assert f'{UNKNOWN_ERROR} in "<lane>"' in read_clipboard(page)
    assert "hunter2" not in page.content()


@pytest.mark.parametrize(
    ("label", "choice"), [("Source", "notes"), ("Kind", "case"), ("Status", "unresolved")]
)
def test_filter_restricts_the_search_until_it_is_cleared(page_without_js, label, choice):
    page_without_js.goto("/")
    page_without_js.get_by_label("Error, log or question").fill(SPOOL_ERROR)
    page_without_js.get_by_text("Filters").click()
    page_without_js.get_by_role("combobox", name=label).select_option(choice)
    click_and_navigate(page_without_js, "Look up")
    assert "/var/spool/locks" not in page_without_js.content()
    page_without_js.get_by_role("combobox", name=label).select_option("")
    click_and_navigate(page_without_js, "Look again")
    expect(get_top_match(page_without_js)).to_contain_text("/var/spool/locks")


def test_shared_link_shows_the_matches_but_not_the_paste(page):
    submit_query(page, f"job of customer-zebra\n{SPOOL_ERROR} on host-zebra")
    page.get_by_role("link", name="Copy link to share").click()
    page.goto(read_clipboard(page))
    expect(get_top_match(page)).to_contain_text("/var/spool/locks")
    assert "zebra" not in page.content()


def test_deleted_paste_is_removed_from_its_page(page_without_js):
    submit_query(page_without_js, f"{SPOOL_ERROR} on host-zebra")
    answer_url = page_without_js.url
    page_without_js.get_by_text("Delete", exact=True).click()
    click_and_navigate(page_without_js, "Delete this conversation and its pastes")
    assert "zebra" not in page_without_js.content() + page_without_js.goto(answer_url).text()


@pytest.mark.parametrize("settings_text", ["CASEBOOK_KEEP_PASTES_DAYS=0"])
def test_matched_lines_are_shown_with_zero_retention(page_without_js):
    submit_query(page_without_js, f"{SPOOL_ERROR} on host-zebra")
    expect(page_without_js.locator(".side .why")).to_contain_text("host-zebra")
    assert "zebra" not in page_without_js.goto("/").text()


@pytest.mark.parametrize(
    ("input_text", "content", "expected_message"),
    [("\n  ", b"", "empty"), ("see <file>", bytes(range(32)) * 99, "binary"), ("see <file>", None, "32 MiB")],
    ids=["empty", "binary", "oversized"],
)
def test_rejected_input_is_preserved_on_the_error_page(
    page_without_js, tmp_path, input_text, content, expected_message
):
    log_path = tmp_path / "job.log"
    log_path.write_bytes(b"x" * (MAX_PASTE_BYTES + 1) if content is None else content)
    page_without_js.goto("/")
    page_without_js.get_by_label("Error, log or question").fill(input_text)
    page_without_js.get_by_label("Log file").set_input_files(log_path)
    click_and_navigate(page_without_js, "Look up")
    expect(page_without_js.get_by_role("alert")).to_contain_text(expected_message)
    expect(page_without_js.get_by_label("Error, log or question")).to_have_value(input_text)


def test_oversized_file_is_rejected_before_upload(page, tmp_path):
    log_path = tmp_path / "job.log"
    log_path.write_bytes(b"x" * (MAX_PASTE_BYTES + 1))
    page.goto("/")
    page.get_by_label("Log file").set_input_files(log_path)
    page.get_by_role("button", name="Look up").click()
    expect(page.get_by_role("alert")).to_contain_text("That is over 32 MiB")


def test_invalid_url_returns_html_to_browsers_and_json_to_api_clients(page_without_js):
    statuses_by_path = {
        "/nowhere": 404,
        "/a/none": 404,
        "/entries/none": 404,
        "/entries?kind=x": 422,
        "/curate?end=x": 422,
    }
    for path, status in statuses_by_path.items():
        assert page_without_js.goto(path).status == status
        expect(page_without_js.get_by_role("alert")).to_be_visible()
        assert page_without_js.request.get(path).json()["status"] == status
