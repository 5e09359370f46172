"""Summaries that are streamed from a fake chat completions server."""

import json
import socket

from service.summaries.llm_client import SummaryGenerator, SummarySettings
from tests.support.conversation_corpus import (
    LEASE,
    LEASE_URL,
    UNKNOWN,
    USER,
)
from tests.support.fakes.server import FakeResponse, JsonServer


def build_stream_reply(text, finish_reason="stop"):
    """Return a server-sent events reply that streams `text` in chunks of three characters."""
    chunks = [{"choices": [{"delta": {"role": "assistant"}}]}]
    chunks += [
        {"choices": [{"delta": {"content": text[offset : offset + 3]}}]} for offset in range(0, len(text), 3)
    ]
    chunks += [{"choices": [{"delta": {}, "finish_reason": finish_reason}]}, {"choices": []}]
    return FakeResponse(
        "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]")).encode()
    )


def generate_summary(answer, reply, **settings):
    """Summarize `answer` with a server that returns `reply`. Return the sentences and its requests."""
    with JsonServer() as llm_server:
        llm_server.intercept = lambda _: reply
        generator = SummaryGenerator(SummarySettings(llm_url=f"{llm_server.url}/v1", **settings))
        return list(generator.stream_summary(answer)), llm_server.requests


def test_summary_keeps_cited_sentences_with_their_cautions(application):
    text = (
        "Sure! Release the lease with `ledgerctl release --all` [1]. Run `sudo rm -rf /var/lib/ledger`. [2]"
    )
    answer = application.answer_message(f"job narwhal started\n{LEASE} password=hunter2-Xk29fj3LQ", USER)
    (first, second), (request,) = generate_summary(answer, build_stream_reply(text), llm_api_key="key-a")
    assert (first.text, first.citations[0].url) == (
        "Release the lease with `ledgerctl release --all`.",
        LEASE_URL,
    )
    assert second.caution == answer.matches[0].resolution.steps[1].caution is not None
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer key-a")
    assert not any(private_text in repr(request.body) for private_text in ("hunter2", "narwhal"))


def test_sentence_truncated_by_the_token_limit_is_dropped(application):
    assert (
        generate_summary(
            application.answer_message(LEASE, USER),
            build_stream_reply("Release the lease [1] with", "length"),
        )[0]
        == []
    )


def test_error_or_malformed_response_yields_no_summary(application):
    answer = application.answer_message(LEASE, USER)
    malformed_bodies = [
        b"<html>",
        b"data: {",
        b'data: {"error": {}}\n',
        b"data: []\n",
        b'data: {"choices": [1]}\n',
    ]
    for reply in (FakeResponse({"error": {"message": "loading"}}, 503), *map(FakeResponse, malformed_bodies)):
        assert generate_summary(answer, reply)[0] == []


def test_timeout_yields_no_summary(application, caplog):
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        settings = SummarySettings(
            llm_url=f"http://127.0.0.1:{unresponsive_server.getsockname()[1]}", llm_timeout=0.2
        )
        assert list(SummaryGenerator(settings).stream_summary(application.answer_message(LEASE, USER))) == []
    assert "Timeout" in caplog.text


def test_no_request_is_sent_by_default_or_without_a_known_fix(application):
    assert (
        application.summary_generator.is_enabled,
        list(application.summary_generator.stream_summary(application.answer_message(LEASE, USER))),
    ) == (False, [])
    assert generate_summary(
        application.answer_message(UNKNOWN, USER), build_stream_reply("Anything [1].")
    ) == ([], [])
