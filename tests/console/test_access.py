"""Accounts, sessions, tokens and the audit log, through the API and the commands."""

import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from starlette.requests import Request
from starlette.responses import Response

from connectors.access import accounts, attempts, sessions
from connectors.access.tokens import create_token, token_holder
from connectors.tables.access import ATTEMPTS, LINKS, SESSIONS
from nextlook.api import cookies
from nextlook.jobs.first_start import _invite
from nextlook.settings import Settings
from records.access import Role
from records.errors import ForbiddenError, NextlookError
from tests.support.console import PASSWORD
from tests.support.service import Home, json_lines


def sign_in(world, name, password):
    return world.anonymous().post("session", json={"name": name, "password": password})


def actions(world, actor):
    return [entry["action"] for entry in world.api("admin").get("audit", params={"actor": actor}).json()][::-1]


def expire(store, table):
    store.update(table, [{"id": row["id"], "expires": 1} for row in store.scan(table, {})])


def test_the_first_start_prints_a_link_that_works_once(world):
    log = (world.service.home.path / "service.log").read_text()
    (secret,) = re.findall(rf"{world.url}/#/welcome/(\S+)", log)
    assert world.url.startswith("http://127.0.0.1:")
    assert [sign_in(world, "admin", guess).status_code for guess in ("", "admin")] == [401, 401]
    me = world.anonymous().post("session/link", json={"secret": secret}).json()
    assert (me["name"], me["role"], me["sets_password"]) == ("admin", "admin", True)
    assert world.anonymous().post("session/link", json={"secret": secret}).status_code == 403


def test_links_are_printed_only_until_somebody_can_sign_in(tmp_path, capsys):
    with Home(tmp_path).runtime() as runtime:
        _invite(runtime)
        _invite(runtime)
        first, second = re.findall(r"welcome/(\S+)", capsys.readouterr().err)
        with pytest.raises(ForbiddenError):
            sessions.use_link(runtime.store, first)
        assert sessions.use_link(runtime.store, second) == ("admin", True)
        accounts.set_password(runtime.store, "admin", PASSWORD)
        _invite(runtime)
    assert capsys.readouterr().err == ""


def test_a_password_signs_in_whatever_the_letter_case_of_the_name(world):
    name = world.account("analyst")
    world.signed_in(name, PASSWORD)
    answer = sign_in(world, f" {name.upper()} ", PASSWORD)
    assert answer.json()["name"] == name
    assert {"HttpOnly", "SameSite=strict"} <= set(answer.headers["set-cookie"].split("; "))
    wrong, unknown = sign_in(world, name, "not the password"), sign_in(world, "nobody", PASSWORD)
    assert (wrong.status_code, wrong.json()) == (unknown.status_code, unknown.json())
    assert actions(world, name) == ["session.start", "user.password", "session.start", "session.refused"]


def test_behind_https_the_cookie_is_secure(sqlite):
    runtime = SimpleNamespace(store=sqlite, settings=Settings(server={"public_url": "https://nextlook.example.com"}))
    request = Request({"type": "http", "path": "/", "headers": [(b"host", b"nextlook.example.com")]})
    cookies.sign_in(request, response := Response(), runtime, "someone")
    assert re.fullmatch(r"__Host-nextlook=.*; Secure", response.headers["set-cookie"])


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(world):
    name = world.account("analyst")
    mine, other = world.signed_in(name, PASSWORD), world.signed_in(name)
    assert mine.put("session/password", json={"password": PASSWORD * 2, "current": "no"}).status_code == 403
    assert "12 characters" in mine.put("session/password", json={"password": "short", "current": PASSWORD}).text
    assert other.get("queue").is_success
    assert mine.put("session/password", json={"password": PASSWORD * 2, "current": PASSWORD}).is_success
    assert (mine.get("queue").status_code, other.get("queue").status_code) == (200, 401)


def test_guesses_are_limited_even_when_they_come_at_once(world):
    name = world.account("analyst")
    world.signed_in(name, PASSWORD)
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda guess: sign_in(world, name, str(guess)).status_code, range(8)))
    assert statuses == [401] * 5 + [429] * 3
    locked = sign_in(world, name, PASSWORD)
    assert locked.status_code == 429
    assert 0 < int(locked.headers["retry-after"]) <= 900
    expire(world.store, ATTEMPTS)
    assert sign_in(world, name, PASSWORD).is_success


def test_limits_by_address_and_by_name(sqlite):
    for number in range(attempts.FOR_ADDRESS):
        attempts.begin_attempt(sqlite, f"name{number}", "192.0.2.1")
    for number in range(attempts.FOR_NAME):
        attempts.begin_attempt(sqlite, "target", f"198.51.100.{number}")
    for name, address in (("another", "192.0.2.1"), ("target", "203.0.113.1")):
        with pytest.raises(attempts.TooManyAttemptsError):
            attempts.begin_attempt(sqlite, name, address)
    for _ in range(attempts.FOR_ADDRESS + 1):  # a whole team behind one address
        attempts.begin_attempt(sqlite, "another", "203.0.113.2")
        attempts.attempt_succeeded(sqlite, "another", "203.0.113.2")


def test_sessions_and_links_end(store):
    accounts.create_user(store, "Someone", Role.ANALYST)
    link = sessions.sign_in_link(store, "", "someone").rpartition("/")[2]
    ended, aged = (sessions.start_session(store, "someone", 1) for _ in range(2))
    sessions.end_session(store, ended)
    assert (sessions.find_session(store, ended), sessions.find_session(store, aged).caller.name) == (None, "someone")
    expire(store, SESSIONS)
    expire(store, LINKS)
    assert sessions.find_session(store, aged) is None
    with pytest.raises(ForbiddenError, match="expired"):
        sessions.use_link(store, link)


def test_a_change_of_role_applies_at_once_and_disabling_ends_all_access(world):
    name, boss = world.account("analyst"), world.account("admin")
    admin, session, token = world.signed_in(boss), world.signed_in(name), world.api("analyst", name.title())
    assert session.get("queue/export").status_code == 403
    admin.patch(f"users/{name}", json={"role": "investigator"})
    assert session.get("queue/export").status_code == 200
    admin.patch(f"users/{name}", json={"disabled": True})
    assert admin.post(f"users/{name}/link").status_code == 409
    admin.patch(f"users/{name}", json={"disabled": False})
    assert [client.get("queue").status_code for client in (session, token)] == [401, 401]
    assert admin.patch(f"users/{boss}", json={"disabled": True}).status_code == 409
    assert actions(world, boss) == ["session.start", "user.role", "user.disable", "user.enable"]


@pytest.mark.parametrize("by_provider", [False, True])
def test_a_demotion_revokes_the_tokens_that_outrank_the_person(sqlite, by_provider):
    tokens = {role: create_token(sqlite, role, "Ivy") for role in Role}
    if by_provider:
        for role in (Role.ADMIN, Role.ANALYST):
            accounts.admit_from_provider(sqlite, "issuer subject", "ivy", role)
    else:
        accounts.create_user(sqlite, "ivy", Role.ADMIN)
        accounts.change_user(sqlite, "root", "ivy", Role.ANALYST, None)
    assert [role for role, token in tokens.items() if token_holder(sqlite, token)] == [Role.INGEST, Role.ANALYST]


def test_no_token_passes_for_the_command_line(sqlite):
    with pytest.raises(NextlookError, match="choose another"):
        create_token(sqlite, Role.ADMIN, "command line")


@pytest.mark.parametrize(
    ("name", "role", "cause"),
    [
        ("Admin", "analyst", "already"),
        ("a/b", "analyst", "letter"),
        ("Command line", "admin", "audit"),
        ("x", "ingest", "token"),
    ],
)
def test_an_account_that_cannot_be_is_refused(world, name, role, cause):
    assert cause in world.api("admin").post("users", json={"name": name, "role": role}).json()["detail"]


def test_no_secret_is_stored(world):
    name = world.account("analyst")
    session = world.signed_in(name, PASSWORD)
    token = world.api("admin").post("tokens", json={"name": name, "role": "ingest"}).json()["token"]
    secrets = [PASSWORD, token, world.link(name).rpartition("/")[2], *session.cookies.values()]
    stored = b"".join(path.read_bytes() for path in world.service.home.path.glob("nextlook.db*"))
    assert name.encode() in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []


def test_the_token_commands(world):
    home, name, client = world.service.home, world.unique("script"), world.anonymous()
    token = home.run("token", "create", "--role", "analyst", "--name", name, "--days", 1).stdout.strip()
    client.headers["Authorization"] = f"Bearer {token}"
    (listed,) = (line for line in json_lines(home.run("token", "list").stdout) if line["name"] == name)
    assert listed["expires"] - listed["created"] == pytest.approx(86_400_000, abs=5000)
    assert client.get("queue").status_code == 200
    home.run("token", "revoke", listed["id"])
    assert client.get("queue").status_code == 401
    assert "no token" in home.run("token", "revoke", listed["id"], status=1).stderr


def test_the_user_commands(world):
    home, name = world.service.home, world.unique("person")
    assert home.run("user", "add", name, "--role", "analyst").stdout.startswith(f"{world.url}/#/welcome/")
    home.run("user", "change", name, "--role", "admin")
    secret = home.run("user", "link", name).stdout.strip().rpartition("/")[2]
    assert world.anonymous().post("session/link", json={"secret": secret}).json()["role"] == "admin"
    assert name in [user["name"] for user in json_lines(home.run("user", "list").stdout)]
    assert actions(world, "command line")[-3:] == ["user.create", "user.role", "user.link"]


def test_the_audit_log_pages(world):
    admin = world.api("admin")
    for _ in range(4):
        admin.post("tokens", json={"name": "paged", "role": "ingest"})
    whole = admin.get("audit", params={"limit": 4}).json()
    assert admin.get("audit", params={"limit": 2, "before": whole[1]["id"]}).json() == whole[2:]
