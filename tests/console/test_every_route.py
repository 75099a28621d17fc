"""Every route of the app, whoever wrote it, held against the role that docs/api.md gives it."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from nextlook.api.app import build_api

GUIDE = Path(__file__).parents[2] / "docs" / "api.md"
ROUTES = {
    (method, path): role
    for method, path, role in re.findall(r"^\| `([A-Z]+) (/\S*)` \| (\w+) \|", GUIDE.read_text(), re.MULTILINE)
}
MAY_CALL = {
    None: {"anyone"},
    "ingest": {"anyone", "ingest"},
    "analyst": {"anyone", "analyst"},
    "investigator": {"anyone", "analyst", "investigator"},
    "admin": {"anyone", "ingest", "analyst", "investigator", "admin"},
}


def call(world, client, method, path):
    """The status, for a subject that does not exist and an empty body, so that a permitted call changes nothing."""
    address = world.url + re.sub(r"\{\w+\}", "nothing", path)
    answer = client.request(method, address, json=None if method == "GET" else {})
    assert answer.status_code < 500, f"{method} {path}: {answer.text}"
    assert "default-src 'none'" in answer.headers["content-security-policy"]
    return answer.status_code


def refusals(world, client):
    last = ("DELETE", "/api/v1/session")
    statuses = {route: call(world, client, *route) for route in sorted(ROUTES, key=last.__eq__)}
    return {route: status for route, status in statuses.items() if status in (401, 403)}


def test_the_guide_lists_exactly_the_routes_of_the_app(world):
    api = build_api(SimpleNamespace(runtime=world.runtime))
    described = {
        (method.upper(), path): it for path, its in api.openapi()["paths"].items() for method, it in its.items()
    }
    hidden = {
        route.path for route in api.routes if hasattr(route, "path") and not getattr(route, "include_in_schema", 0)
    }
    assert hidden == {"/", "/console", "/api/v1/openapi.json"}
    assert set(described) == set(ROUTES)
    assert [route for route, operation in described.items() if not operation.get("description")] == []


@pytest.mark.parametrize("credentials", [{}, {"Authorization": "Bearer nl_unknown"}])
def test_a_stranger_gets_only_the_public_routes(world, credentials):
    with world.anonymous() as client:
        client.headers.update(credentials)
        assert refusals(world, client) == {route: 401 for route, needed in ROUTES.items() if needed != "anyone"}


@pytest.mark.parametrize("role", ["ingest", "analyst", "investigator", "admin"])
def test_a_token_gets_the_routes_of_its_role(world, role):
    closed = {route: needed for route, needed in ROUTES.items() if needed not in MAY_CALL[role]}
    with world.api(role) as client:
        assert refusals(world, client) == {
            route: 401 if needed == "session" else 403 for route, needed in closed.items()
        }


@pytest.mark.parametrize("role", ["analyst", "investigator", "admin"])
def test_a_session_gets_the_routes_of_its_role(world, role):
    closed = {route: 403 for route, needed in ROUTES.items() if needed not in {*MAY_CALL[role], "session"}}
    assert refusals(world, world.signed_in(world.account(role))) == closed


@pytest.mark.parametrize("token", ["", "wrong"])
def test_a_cookie_changes_nothing_without_its_csrf_token(world, token):
    client = world.signed_in(world.account("admin"))
    client.headers["X-CSRF-Token"] = token
    changing = {route: 403 for route, needed in ROUTES.items() if route[0] != "GET" and needed != "anyone"}
    assert refusals(world, client) == changing


def test_another_sites_page_cannot_even_sign_in(world):
    client = world.signed_in(world.account("admin"))
    client.headers["Sec-Fetch-Site"] = "cross-site"
    assert refusals(world, client) == {route: 403 for route in ROUTES if route[0] != "GET"}
