"""Tokens in a database that several replicas share."""

import asyncio

import pytest

from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.auth.cache import AuthCache
from service.auth.tokens import TokenStore
from service.store.database import ActivityDatabase
from tests.support.databases import database_url, knowledge_base, open_replica

__all__ = ["database_url", "knowledge_base", "open_replica"]


@pytest.mark.slow
def test_replica_sees_a_created_or_revoked_token_immediately(knowledge_base, open_replica):
    token_store = TokenStore(ActivityDatabase(knowledge_base))
    replica = Application(AnswerPipeline(open_replica()))
    replica_cache = AuthCache(replica, TokenStore(replica.pipeline.activity_database))

    async def check_token_lifecycle():
        assert not (await replica_cache.get_access_state()).has_tokens
        secret = token_store.create_token("ci", sources=["cases"])
        assert (await replica_cache.get_access_state()).has_tokens
        assert (await replica_cache.find_principal(secret)).scope.sources == {"cases"}
        token_store.revoke_token("ci")
        assert await replica_cache.find_principal(secret) is None

    asyncio.run(check_token_lifecycle())
