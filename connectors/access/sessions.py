"""Browser sessions, and the one-time links that start one. The store holds only the hashes of their secrets."""

import secrets

from connectors.access.accounts import read_user
from connectors.access.tokens import secret_id
from connectors.store import Between, Row, Store
from connectors.tables.access import ATTEMPTS, LINKS, SESSIONS, USERS
from records.access import Caller, Role, Session
from records.base import HOUR_MS, now_ms
from records.errors import ConflictError, ForbiddenError

LINK_HOURS = 24


def start_session(store: Store, name: str, hours: float, *, sets_password: bool = False) -> str:
    """The secret for the browser's cookie."""
    now, secret = now_ms(), secrets.token_urlsafe(32)
    for table in (SESSIONS, LINKS, ATTEMPTS):
        store.delete(table, {"expires": Between(high=now)})
    row = {"user": name, "created": now, "expires": now + int(hours * HOUR_MS), "sets_password": sets_password}
    store.add(SESSIONS, [row | {"id": secret_id(secret)}])
    store.update(USERS, [{"id": name, "signed_in": now}])
    return secret


def find_session(store: Store, secret: str) -> Session | None:
    """The account is read afresh, so that a change of role applies to the next request."""
    key = secret_id(secret)
    session = store.get(SESSIONS, [key]).get(key)
    if session is None or session["expires"] <= now_ms():
        return None
    user = store.get(USERS, [session["user"]]).get(session["user"])
    if user is None or user["disabled"]:
        return None
    return Session(Caller(user["id"], Role(user["role"])), session["sets_password"], user["password"] is not None)


def end_session(store: Store, secret: str) -> None:
    store.delete(SESSIONS, {"id": secret_id(secret)})


def sign_in_link(store: Store, console_url: str, name: str, *, sets_password: bool = True) -> str:
    """A link that signs the person in once, and replaces their earlier links.

    The secret follows the `#`, which browsers do not send: no proxy logs it, and no link preview uses it up.
    """
    user = read_user(store, name)
    if user.disabled:
        raise ConflictError(f"the account {user.name!r} is disabled: enable it first")
    if user.sign_in == "oidc":
        raise ConflictError(f"{user.name} signs in through the identity provider")
    secret = secrets.token_urlsafe(32)
    row = {"user": user.name, "expires": now_ms() + LINK_HOURS * HOUR_MS, "sets_password": sets_password}
    store.delete(LINKS, {"user": user.name})
    store.add(LINKS, [row | {"id": secret_id(secret), "used": False}])
    return f"{console_url}/#/welcome/{secret}"


def use_link(store: Store, secret: str) -> tuple[str, bool]:
    """Whose link it was, and whether they are to choose a password."""

    def use(row: Row | None) -> Row:
        if row is None or row["used"] or row["expires"] <= now_ms():
            raise ForbiddenError("this link has been used or has expired: an admin can make a new one")
        return {"used": True}

    row = store.modify(LINKS, secret_id(secret), use)
    assert row
    return row["user"], row["sets_password"]
