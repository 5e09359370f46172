"""Error messages and Playwright actions that the browser tests share."""

SPOOL_ERROR = "SpoolLockError: spool directory is locked by a stale worker"
SPOOL_TITLE = "Jobs hang after a crash with SpoolLockError"
TONER_ERROR = "TonerProfileError: calibration profile matte-7 is missing from the cartridge store"
GLYPH_ERROR = "GlyphCacheError: glyph table is corrupt in <module>"
UNKNOWN_ERROR = "ZymurgyError: kumquat fermentation stalled"


def click_and_navigate(container, name):
    """Click the button or link `name` in `container` (a page or a locator), and wait for the navigation."""
    button = container.get_by_role("button", name=name, exact=True)
    control = button.or_(container.get_by_role("link", name=name, exact=True))
    with control.page.expect_navigation():
        control.first.click()


def submit_query(page, text):
    """Open the home page in `page`, submit `text`, and wait for the answer."""
    page.goto("/")
    page.get_by_label("Error, log or question").fill(text)
    click_and_navigate(page, "Look up")


def get_top_match(page):
    """Return the locator of the first match on `page`."""
    return page.locator("article.match").first


def read_clipboard(page):
    """Return the clipboard text of the browser context of `page`."""
    return page.evaluate("navigator.clipboard.readText()")
