"""Signing in through the small provider in tests/support."""

import pytest
from pydantic import ValidationError

from records.settings.console import OidcSettings
from tests.support.identity_provider import new_key


def attempt(world, **claims):
    """The client, and the place in the console at which it ends up."""
    name = world.unique("sso")
    world.provider.claims = {"sub": name, "preferred_username": name, "groups": ["soc"]} | claims
    client = world.anonymous()
    return client, client.get("oidc/start", follow_redirects=True).url.fragment


def test_groups_decide_the_role_at_every_sign_in(world):
    name = world.unique("sso")
    client, _ = attempt(world, sub="s1", preferred_username=name.upper(), groups=["other", "night shift"])
    assert [client.get("session").json()[key] for key in ("name", "role")] == [name, "analyst"]
    client, _ = attempt(world, sub="s1", preferred_username="renamed", groups=["soc", "responders"])
    assert [client.get("session").json()[key] for key in ("name", "role")] == [name, "investigator"]
    admin = world.api("admin")
    assert admin.post(f"users/{name}/link").status_code == 409
    admin.patch(f"users/{name}", json={"disabled": True})
    assert attempt(world, sub="s1")[1] == "/refused/access"


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"groups": ["sales"]}, "access"),
        ({"groups": "socks"}, "access"),
        ({"groups": None}, "access"),
        ({"preferred_username": "Admin"}, "name"),
        ({"aud": "another-client"}, "provider"),
        ({"iss": "https://another.example"}, "provider"),
        ({"nonce": "another"}, "provider"),
        ({"exp": 1}, "provider"),
    ],
)
def test_the_wrong_claims_give_no_session(world, claims, reason):
    client, place = attempt(world, **claims)
    assert (place, client.get("session").status_code) == (f"/refused/{reason}", 401)


@pytest.mark.parametrize(("subject", "status"), [("terse", 200), ("someone else", 401)])
def test_groups_may_come_as_user_info_of_the_same_subject(world, monkeypatch, subject, status):
    world.provider.claims = {"sub": "terse"}
    monkeypatch.setattr(world.provider, "user_info", {"sub": subject, "groups": ["soc"]})
    client = world.anonymous()
    client.get("oidc/start", follow_redirects=True)
    assert client.get("session").status_code == status


def test_a_token_signed_with_another_key_gives_no_session(world, monkeypatch):
    monkeypatch.setattr(world.provider, "signing_key", new_key())
    client, place = attempt(world)
    assert (place, client.get("session").status_code) == ("/refused/provider", 401)


def test_only_the_browser_that_began_can_finish(world):
    attempt(world)
    first, second = world.anonymous(), world.anonymous()
    callback = first.get(first.get("oidc/start").headers["location"]).headers["location"]
    for client in (second, first):
        client.get(callback)
    assert (second.get("session").status_code, first.get("session").status_code) == (401, 200)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"issuer": "http://id.example"}, "https"),
        ({"client_secret": ""}, "client_secret"),
        ({"admin_groups": []}, "nobody"),
    ],
)
def test_unsafe_or_useless_settings_are_refused(changes, cause):
    sound = {"issuer": "https://id.example", "client_id": "a", "client_secret": "b", "admin_groups": ["leads"]}
    with pytest.raises(ValidationError, match=cause):
        OidcSettings(**sound | changes)
