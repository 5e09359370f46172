"""The routes for stored answers, feedback and conversations."""

import pytest

from service.models.principal import LOCAL_PRINCIPAL
from tests.support.http_server import post_question
from tests.support.sample_sources import PRIVATE_ERROR, PUBLIC_ERROR


@pytest.mark.slow
def test_feedback_is_counted_in_the_usage_statistics(start_server):
    server = start_server()
    answer = post_question(server.client, PRIVATE_ERROR).json()
    feedback = {"answer": answer["id"], "match": answer["matches"][0]["id"], "helped": True}
    assert server.client.post("/api/v1/feedback", json=feedback).status_code == 204
    assert server.client.post("/api/v1/feedback", json=feedback | {"match": "other"}).status_code == 404
    entry_usages = server.application.usage.list_most_hit_entries(LOCAL_PRINCIPAL)
    assert [usage.helped for usage in entry_usages] == [1]


def test_paste_is_readable_only_by_its_owner_until_it_is_deleted(shared_server):
    owner_client = shared_server.admin_client
    other_client = shared_server.guest_client
    answer = post_question(owner_client, PUBLIC_ERROR).json()
    answer_path = f"/api/v1/answers/{answer['id']}"
    conversation_path = f"/api/v1/conversations/{answer['conversation']}"

    assert owner_client.get(answer_path).json()["error"] == answer["error"]
    assert other_client.get(answer_path).json()["error"]["lines"] == []
    assert other_client.delete(conversation_path).status_code == 404
    assert owner_client.delete(conversation_path).status_code == 204
    assert owner_client.get(answer_path).json()["error"]["lines"] == []
