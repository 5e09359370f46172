"""Signing in to the web interface with a token."""

from contextlib import closing

import pytest

from tests.support.access_corpus import SECRET_SOURCE, VAULT_ERROR


@pytest.fixture(scope="module")
def reader_token(all_auth_server):
    return all_auth_server.token_store.create_token("reader")


@pytest.mark.parametrize(
    "return_url", ["//other.example", "/\\other.example", "https://other.example", "/\t/x"]
)
def test_sign_in_does_not_redirect_to_another_site(all_auth_server, reader_token, return_url):
    client = all_auth_server.create_client({"X-Forwarded-Proto": "https"})
    response = client.post("/sign-in", data={"token": f" {reader_token}\n", "back": return_url})
    assert response.headers["Location"] == "/"
    assert response.headers["Set-Cookie"].endswith("HttpOnly; SameSite=Lax; Secure")


def test_browser_reads_private_sources_between_sign_in_and_sign_out(start_access_server, browser):
    server = start_access_server(without_source="tracker")
    token = server.token_store.create_token("reporter-a")
    with closing(browser.new_page(base_url=server.url)) as page:
        assert page.goto("/?kind=case").status == 401
        for entered_token in ("mistyped", token):
            page.get_by_label("Token").fill(entered_token)
            page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/?kind=case")
        assert page.evaluate("document.cookie") == ""

        page.get_by_label("Error, log or question").fill(VAULT_ERROR)
        page.get_by_role("button", name="Look up").click()
        page.get_by_text(f"Call {SECRET_SOURCE}.").first.wait_for()

        page.get_by_role("link", name="Account").click()
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Token").wait_for()
        assert page.goto("/").status == 401
