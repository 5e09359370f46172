"""`POST /api/v1/ask` and `POST /api/v1/ask/batch`."""

import json

import pytest

from kb.paste import MAX_PASTE_BYTES
from service.api.ask import MAX_BATCH_QUESTIONS
from tests.support.http_server import ASK_PATH, JSON_HEADERS
from tests.support.sample_sources import (
    BINARY_CONTENT,
    BUILD_LOG,
    PRIVATE_ERROR,
    PRIVATE_URL,
    PUBLIC_ERROR,
    PUBLIC_URL,
    UNKNOWN_ERROR,
)

BATCH_PATH = f"{ASK_PATH}/batch"
CURL_DEFAULT_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}
PLAIN_TEXT_HEADERS = {"Content-Type": "text/plain"}


@pytest.fixture
def client(shared_server):
    return shared_server.admin_client


def get_problem_detail(response, expected_status):
    """Assert that `response` is a problem document with `expected_status`, and return its `detail`."""
    assert response.status_code == expected_status
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("headers", [CURL_DEFAULT_HEADERS, PLAIN_TEXT_HEADERS, {}])
def test_raw_log_is_accepted_in_each_encoding_and_content_type(client, headers, encoding):
    answer = client.post(ASK_PATH, content=BUILD_LOG.encode(encoding), headers=headers).json()
    assert answer["matches"][0]["url"] == PRIVATE_URL
    assert answer["error"]["lines"][0] == {"number": 3, "text": PRIVATE_ERROR}


def test_json_question_is_recognized_without_the_json_content_type(client):
    body = json.dumps({"text": PUBLIC_ERROR, "limit": 1})
    answer = client.post(ASK_PATH, content=body, headers=CURL_DEFAULT_HEADERS).json()
    assert len(answer["matches"]) == 1
    assert answer["error"]["lines"][0]["text"] == PUBLIC_ERROR


def test_json_log_line_is_parsed_as_a_log(client):
    body = json.dumps({"level": "error", "text": "export failed", "error": PRIVATE_ERROR})
    answer = client.post(ASK_PATH, content=body, headers=CURL_DEFAULT_HEADERS).json()
    assert answer["matches"][0]["url"] == PRIVATE_URL


def test_raw_log_takes_options_from_the_query_string(client):
    response = client.post(f"{ASK_PATH}?limit=2&source=neuron", content=BUILD_LOG, headers=PLAIN_TEXT_HEADERS)
    assert [match["source"] for match in response.json()["matches"]] == ["neuron", "neuron"]

    response = client.post(f"{ASK_PATH}?format=markdown", content=BUILD_LOG, headers=PLAIN_TEXT_HEADERS)
    assert response.headers["content-type"].startswith("text/markdown")
    assert "`ledgerctl release`" in response.text


@pytest.mark.parametrize(
    ("request_arguments", "expected_status", "expected_message"),
    [
        ({"content": b""}, 422, "empty"),
        ({"json": {"text": " \n"}}, 422, "empty"),
        ({"content": BINARY_CONTENT}, 422, "binary"),
        ({"json": {"text": BINARY_CONTENT.decode("latin-1")}}, 422, "binary"),
        ({"json": {"limit": 1}}, 422, "body.text"),
        ({"json": {"text": "x", "limit": 0}}, 422, "body.limit"),
        ({"content": b"{", "headers": JSON_HEADERS}, 422, "not valid JSON"),
        ({"files": {"log": BUILD_LOG}}, 415, "--data-binary"),
        ({"json": {"text": "why?", "conversation": "missing"}}, 404, "no such conversation"),
    ],
)
def test_invalid_request_is_rejected_with_the_reason(
    client, request_arguments, expected_status, expected_message
):
    response = client.post(ASK_PATH, **request_arguments)
    assert expected_message in get_problem_detail(response, expected_status)


def test_oversized_log_is_rejected(client):
    response = client.post(ASK_PATH, content=b"x" * (MAX_PASTE_BYTES + 1))
    assert "MiB" in get_problem_detail(response, 413)


def test_source_outside_the_scope_gets_the_same_error_as_a_nonexistent_source(shared_server):
    hidden_response = shared_server.guest_client.post(f"{ASK_PATH}?source=internal", content=BUILD_LOG)
    missing_response = shared_server.guest_client.post(f"{ASK_PATH}?source=internol", content=BUILD_LOG)
    hidden_detail = get_problem_detail(hidden_response, 422)
    assert hidden_detail == get_problem_detail(missing_response, 422).replace("internol", "internal")
    assert hidden_detail.endswith("The sources are: neuron.")


def test_batch_keeps_its_order_and_reports_an_invalid_paste_separately(client):
    questions = [{"text": text} for text in (PUBLIC_ERROR, "", UNKNOWN_ERROR)]
    response = client.post(BATCH_PATH, json={"questions": questions})
    known_result, empty_result, unknown_result = response.json()["results"]
    assert known_result["answer"]["matches"][0]["url"] == PUBLIC_URL
    assert empty_result["answer"] is None
    assert empty_result["problem"]["status"] == 422
    assert unknown_result["answer"]["verdict"] == "unknown"


def test_lone_surrogate_does_not_fail_the_request(client):
    def post_escaped_json(path, body):
        return client.post(path, content=json.dumps(body), headers=JSON_HEADERS)

    question = {"text": f"{PUBLIC_ERROR}\n\ud83d"}
    assert post_escaped_json(ASK_PATH, question).json()["matches"][0]["url"] == PUBLIC_URL
    questions = [question, question | {"filters": {"sources": ["\ud83d"]}}]
    results = post_escaped_json(BATCH_PATH, {"questions": questions}).json()["results"]
    assert [bool(result["answer"]) for result in results] == [True, False]


def test_oversized_batch_error_states_the_limit(client):
    response = client.post(
        BATCH_PATH, json={"questions": [{"text": PUBLIC_ERROR}] * (MAX_BATCH_QUESTIONS + 1)}
    )
    assert str(MAX_BATCH_QUESTIONS) in get_problem_detail(response, 422)
