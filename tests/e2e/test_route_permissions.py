"""The status code of every route for every role."""

import hmac
import time
from typing import NamedTuple

import pytest
from fastapi.routing import iter_route_contexts
from slack_sdk.signature import SignatureVerifier

from tests.support.access_corpus import GLYPH_ERROR, QUOTA_ERROR
from tests.support.access_server import ALL_AUTH_METHODS_SETTINGS
from tests.support.http_server import MCP_HEADERS, post_question

ADMIN_ROLES = {"local", "admin token", "sso admin"}
UNRESTRICTED_ROLES = ADMIN_ROLES | {"reader token", "reader cookie", "sso reader"}
ANONYMOUS_ROLES = {"anonymous", "revoked cookie"}
READER_ROLES = UNRESTRICTED_ROLES | ANONYMOUS_ROLES | {"scoped token"}
BAD_TOKEN_ROLES = {"invalid token", "revoked token"}
SAME_ORIGIN_ROLES = READER_ROLES | BAD_TOKEN_ROLES
ALL_ROLES = SAME_ORIGIN_ROLES | {"cross-origin"}

THREAD = {"key": "7", "url": "https://helpdesk.example/7", "title": "Printing stops", "text": "It stops."}
NOTICE = {"kind": "notice", "error": "PlotterError: no pen", "notice": "Known outage."}


class RouteRule(NamedTuple):
    """The roles that may call a route, the status that they get, and the arguments of `client.request`."""

    allowed_roles: set[str]
    status_code: int
    request_arguments: dict | None = None


RULES_BY_ROUTE = {
    "GET /healthz": RouteRule(ALL_ROLES, 200),
    "GET /readyz": RouteRule(ALL_ROLES, 200),
    "GET /static": RouteRule(ALL_ROLES, 200, {"url": "/static/base.css"}),
    "GET /static/swagger": RouteRule(ALL_ROLES, 200, {"url": "/static/swagger/swagger-ui.css"}),
    "GET /sign-in": RouteRule(SAME_ORIGIN_ROLES, 200),
    "POST /sign-in": RouteRule(SAME_ORIGIN_ROLES, 401, {"data": {"token": "wrong"}}),
    "POST /sign-out": RouteRule(SAME_ORIGIN_ROLES, 303),
    # These two requests have no signature, so every role is rejected.
    "POST /slack/events": RouteRule(SAME_ORIGIN_ROLES, 401, {"json": {}}),
    "POST /github/events": RouteRule(SAME_ORIGIN_ROLES, 401, {"json": {}}),
    "GET /metrics": RouteRule(UNRESTRICTED_ROLES, 200),
    "GET /openapi.json": RouteRule(READER_ROLES, 200),
    "GET /docs": RouteRule(READER_ROLES, 200),
    "POST /api/v1/ask": RouteRule(READER_ROLES, 200, {"json": {"text": QUOTA_ERROR}}),
    "POST /api/v1/ask/batch": RouteRule(READER_ROLES, 200, {"json": {"questions": [{"text": QUOTA_ERROR}]}}),
    "POST /api/v1/feedback": RouteRule(
        READER_ROLES,
        204,
        {"json": {"answer": "{answer_id}", "match": "{match}", "helped": True}},
    ),
    "GET /api/v1/answers/{id}": RouteRule(READER_ROLES, 200, {"url": "/api/v1/answers/{answer_id}"}),
    "DELETE /api/v1/conversations/{id}": RouteRule(
        READER_ROLES, 204, {"url": "/api/v1/conversations/{conversation}"}
    ),
    "GET /api/v1/entries": RouteRule(READER_ROLES, 200),
    "GET /api/v1/entries/{id}": RouteRule(READER_ROLES, 200, {"url": "/api/v1/entries/{entry_id}"}),
    "GET /api/v1/sources": RouteRule(READER_ROLES, 200),
    "POST /api/v1/sources/{name}/entries": RouteRule(ADMIN_ROLES, 200, {"json": {"threads": [THREAD]}}),
    "DELETE /api/v1/sources/{name}/entries/{key:path}": RouteRule(
        ADMIN_ROLES,
        404,
        {"url": "/api/v1/sources/{name}/entries/0"},
    ),
    "POST /mcp": RouteRule(
        READER_ROLES,
        200,
        {"json": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, "headers": MCP_HEADERS},
    ),
    "GET /": RouteRule(READER_ROLES, 200),
    "POST /ask": RouteRule(READER_ROLES, 303, {"data": {"text": QUOTA_ERROR}}),
    "GET /answers/{answer_id}": RouteRule(READER_ROLES, 200),
    "GET /a/{answer_id}": RouteRule(READER_ROLES, 200),
    "POST /answers/{answer_id}/feedback": RouteRule(
        READER_ROLES, 303, {"data": {"match": "{match}", "helped": "true"}}
    ),
    "POST /answers/{answer_id}/summary": RouteRule(READER_ROLES, 200),
    "POST /conversations/{conversation}/delete": RouteRule(READER_ROLES, 303),
    "GET /sources": RouteRule(READER_ROLES, 200),
    "GET /entries": RouteRule(READER_ROLES, 200),
    "GET /entries/{entry_id}": RouteRule(READER_ROLES, 200),
    "GET /embed": RouteRule(READER_ROLES, 200),
    "POST /embed": RouteRule(READER_ROLES, 200, {"data": {"text": QUOTA_ERROR}}),
    "GET /curate": RouteRule(ADMIN_ROLES, 200),
    "GET /curate/questions.csv": RouteRule(ADMIN_ROLES, 200),
    "GET /curate/feedback.jsonl": RouteRule(ADMIN_ROLES, 200),
    "GET /curate/drafts/{answer_id}": RouteRule(ADMIN_ROLES, 200),
    "GET /curate/drafts/{answer_id}/case.md": RouteRule(ADMIN_ROLES, 200),
    "GET /curate/corrections": RouteRule(ADMIN_ROLES, 200),
    "POST /curate/corrections": RouteRule(ADMIN_ROLES, 303, {"data": NOTICE}),
    "POST /curate/corrections/{correction}/undo": RouteRule(ADMIN_ROLES, 404),
}
DEFAULT_PLACEHOLDERS = {
    "answer_id": "0",
    "conversation": "0",
    "match": "0",
    "entry_id": "0",
    "name": "helpdesk",
    "correction": "999",
}


def fill_placeholders(template, placeholders):
    """Return `template` with `placeholders` substituted in it, or in its values if it is a dict."""
    if isinstance(template, dict):
        return {key: fill_placeholders(value, placeholders) for key, value in template.items()}
    if isinstance(template, str):
        return template.format(**placeholders)
    return template


def fetch_placeholders(client):
    """Return the IDs of a new answer that `client` owns, or the defaults if `client` may not ask."""
    response = post_question(client, GLYPH_ERROR)
    if not response.is_success:
        return DEFAULT_PLACEHOLDERS
    answer = response.json()
    match_id = answer["matches"][0]["id"]
    return DEFAULT_PLACEHOLDERS | {
        "answer_id": answer["id"],
        "conversation": answer["conversation"],
        "match": match_id,
        "entry_id": match_id,
    }


def fetch_route_status(client, route):
    """Send the request that RULES_BY_ROUTE gives for `route`, and return its status code."""
    method, path = route.split()
    arguments = {"url": path} | (RULES_BY_ROUTE[route].request_arguments or {})
    has_placeholders = fill_placeholders(arguments, DEFAULT_PLACEHOLDERS) != arguments
    if has_placeholders:
        arguments = fill_placeholders(arguments, fetch_placeholders(client))
    return client.request(method, **arguments).status_code


def get_expected_status(rule, role):
    if role in rule.allowed_roles:
        return rule.status_code
    return 401 if role in BAD_TOKEN_ROLES | ANONYMOUS_ROLES else 403


def test_every_route_has_a_rule(all_auth_server):
    served_routes = {
        f"{method} {route.path}"
        for route in iter_route_contexts(all_auth_server.app.routes)
        for method in set(route.methods or ["GET"]) - {"HEAD"}
    }
    assert served_routes == set(RULES_BY_ROUTE)


@pytest.mark.parametrize("route", RULES_BY_ROUTE)
def test_route_accepts_only_its_allowed_roles(clients_by_role, route):
    expected_statuses = {role: get_expected_status(RULES_BY_ROUTE[route], role) for role in ALL_ROLES}
    actual_statuses = {role: fetch_route_status(client, route) for role, client in clients_by_role.items()}
    assert actual_statuses == expected_statuses


@pytest.mark.slow
def test_anonymous_caller_is_rejected_when_no_source_is_public(start_access_server):
    server = start_access_server(ALL_AUTH_METHODS_SETTINGS, without_source="tracker")
    client = server.create_anonymous_client()
    protected_routes = [route for route, rule in RULES_BY_ROUTE.items() if rule.allowed_roles <= READER_ROLES]
    statuses = {route: fetch_route_status(client, route) for route in protected_routes}
    assert statuses == dict.fromkeys(protected_routes, 401)
    assert client.get("/no/such/page").headers["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.slow
def test_signed_webhooks_are_accepted_through_a_proxy_without_a_token(start_access_server):
    server = start_access_server(ALL_AUTH_METHODS_SETTINGS, without_source="tracker")
    client = server.create_anonymous_client()
    body = b'{"type": "url_verification", "challenge": "c"}'
    timestamp = str(int(time.time()))
    slack_signature = SignatureVerifier("slack-secret").generate_signature(timestamp=timestamp, body=body)
    headers = {
        "Host": "casebook.example",
        "Content-Type": "application/json",
        "X-Slack-Request-Timestamp": timestamp,
        "X-Slack-Signature": slack_signature,
        "X-Hub-Signature-256": "sha256=" + hmac.new(b"github-secret", body, "sha256").hexdigest(),
    }
    assert client.post("/slack/events", content=body, headers=headers).json() == {"challenge": "c"}
    assert client.post("/github/events", content=body, headers=headers).status_code == 202


@pytest.mark.parametrize("path", ["/static/../api/v1/sources", "/static/%2e%2e/templates/base.html"])
def test_static_route_does_not_allow_path_traversal(clients_by_role, path):
    # The `target` extension sends `path` without normalizing it.
    response = clients_by_role["invalid token"].get("/", extensions={"target": path.encode()})
    assert response.status_code == 404
