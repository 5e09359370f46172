"""Every interface returns the same verdict, first match and citations for one log."""

import asyncio
import json
import os
import re
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from selectolax.lexbor import LexborHTMLParser

from tests.support.fakes.slack import BOT_TOKEN, SIGNING_SECRET, FakeSlack, build_signed_request
from tests.support.fakes.slack_limits import find_links
from tests.support.http_server import ASK_PATH, post_question
from tests.support.processes import CASEBOOK_COMMAND
from tests.support.sample_sources import BUILD_LOG, PRIVATE_URL
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

# A summary is a verdict and a list of distinct URLs: the first match's, then those of its citations.
EXPECTED_SUMMARY = ("known", [PRIVATE_URL, "https://wiki.example/leases#release"])


def summarize_json(answer):
    match = answer["matches"][0]
    quotes = (*match["resolution"]["steps"], *match["resolution"]["did_not_work"])
    urls = [match["url"], *(quote["citation"]["url"] for quote in quotes)]
    return answer["verdict"], list(dict.fromkeys(urls))


def summarize_text(text, urls=None):
    """Return the summary of a rendered answer. `urls` defaults to those before "Next closest" in `text`."""
    urls = urls or re.findall(r"https://[^\s>]+", text.partition("Next closest")[0])
    verdict = "known" if "Known problem" in text else "other"
    return verdict, list(dict.fromkeys(urls))


def ask_through_mcp(url_or_stdio_parameters):
    async def call_tool():
        async with Client(url_or_stdio_parameters) as client:
            return (await client.call_tool("look_up", {"text": BUILD_LOG})).structured_content

    return summarize_json(asyncio.run(call_tool()))


def ask_through_web_page(client):
    page = LexborHTMLParser(client.post("/ask", data={"text": BUILD_LOG}, follow_redirects=True).text)
    # A match's title links to its entry page, so the API supplies the entry's URL.
    entry_path = page.css_first("main a[href^='/entries/']").attributes["href"]
    entry_url = client.get(f"/api/v1{entry_path}").json()["url"]
    citation_urls = [link.attributes["href"] for link in page.css("main a[href^='https://wiki']")]
    return summarize_text(page.text(), [entry_url, *citation_urls])


def ask_through_slack(client, slack):
    body, headers = build_signed_request(slack.build_command(BUILD_LOG))
    client.post("/slack/events", content=body, headers=headers)
    (post,) = wait_until(lambda: slack.posts, "the bot posts its answer")
    return summarize_text(post.body["text"], find_links(post.body))


def ask_through_run_command(casebook_command):
    command = [*casebook_command, "run", "--", "sh", "-c", "cat; exit 2"]
    return summarize_text(subprocess.run(command, input=BUILD_LOG, capture_output=True, text=True).stderr)


def test_all_interfaces_return_the_same_match_and_citations(
    start_server, server_exit_stack, serve_app, run_cli, data_directory
):
    slack = FakeSlack(["commands", "users:read"])
    slack.url = server_exit_stack.enter_context(serve_app(slack.app))
    server = start_server(
        slack_signing_secret=SIGNING_SECRET, slack_bot_token=BOT_TOKEN, slack_api_url=slack.url
    )
    client = server.client
    command = [*CASEBOOK_COMMAND, "--data", str(data_directory)]
    stdio_parameters = StdioServerParameters(
        command=command[0], args=[*command[1:], "mcp"], env=dict(os.environ)
    )
    batch_response = client.post(f"{ASK_PATH}/batch", json={"questions": [{"text": BUILD_LOG}]})
    raw_response = client.post(ASK_PATH, content=BUILD_LOG, headers={"Content-Type": "text/plain"})

    summaries = {
        "ask": summarize_text(run_cli("ask", BUILD_LOG).stdout),
        "ask --json": summarize_json(json.loads(run_cli("ask", "--json", BUILD_LOG).stdout)),
        "ask --format markdown": summarize_text(run_cli("ask", "--format", "markdown", BUILD_LOG).stdout),
        "ask --server": summarize_text(run_cli("ask", "--server", server.url, BUILD_LOG).stdout),
        "run": ask_through_run_command(command),
        "API": summarize_json(post_question(client, BUILD_LOG).json()),
        "API, raw": summarize_json(raw_response.json()),
        "API, batch": summarize_json(batch_response.json()["results"][0]["answer"]),
        "web page": ask_through_web_page(client),
        "Slack": ask_through_slack(client, slack),
        "MCP, HTTP": ask_through_mcp(f"{server.url}/mcp"),
        "MCP, stdio": ask_through_mcp(stdio_parameters),
    }
    assert summaries == dict.fromkeys(summaries, EXPECTED_SUMMARY)
