"""The examples in the OpenAPI document."""

import pytest
from pydantic import TypeAdapter

from service.models.answer import Answer
from tests.support.http_server import ASK_PATH

PATHS_BY_SCHEMA_NAME = {
    "Question": ASK_PATH,
    "Batch": f"{ASK_PATH}/batch",
    "Push": "/api/v1/sources/helpdesk/entries",
}


@pytest.mark.slow
def test_openapi_examples_are_valid(start_server):
    client = start_server().client
    document = client.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    ask_operation = document["paths"][ASK_PATH]["post"]

    previous_conversation_id = None
    for example in ask_operation["requestBody"]["content"]["application/json"]["examples"].values():
        question = example["value"]
        if question.get("conversation"):
            question["conversation"] = previous_conversation_id
        answer = client.post(ASK_PATH, json=question).json()
        assert answer["verdict"] != "unknown"
        previous_conversation_id = answer["conversation"]

    response_example = ask_operation["responses"]["200"]["content"]["application/json"]["example"]
    assert TypeAdapter(Answer).validate_python(response_example | {"question": None}).verdict == "known"
    for schema_name, path in PATHS_BY_SCHEMA_NAME.items():
        assert client.post(path, json=schemas[schema_name]["examples"][0]).status_code == 200
    assert "ProblemDocument" in schemas
