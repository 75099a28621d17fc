"""People's accounts: local ones with a password, and those that an OpenID Connect provider vouches for."""

import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from connectors.access.audit import audit
from connectors.access.tokens import tokens_of
from connectors.store import OneOf, Row, Store
from connectors.tables.access import LINKS, SESSIONS, TOKENS, USERS
from records.access import Caller, Role, User, account_name
from records.base import now_ms
from records.errors import ConflictError, ForbiddenError, NextlookError, NotFoundError

SHORTEST_PASSWORD = 12

_hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # each hash takes 64 MiB


def create_user(store: Store, name: str, role: Role) -> User:
    name = account_name(name)
    if store.add(USERS, [_new_row(name, role)]).existing:
        raise ConflictError(f"there is already an account named {name!r}")
    return read_user(store, name)


def ensure_user(store: Store, name: str, role: Role) -> None:
    """An account that exists is left as it is."""
    store.add(USERS, [_new_row(account_name(name), role)])


def read_user(store: Store, name: str) -> User:
    name = account_name(name)
    if (row := store.get(USERS, [name]).get(name)) is None:
        raise NotFoundError(f"no account is named {name!r}: `nextlook user list` shows them")
    return _user(row)


def caller_named(store: Store, name: str) -> Caller | None:
    """The person for whom a batch is prepared, by their account or else their tokens. None if they are disabled."""
    name = account_name(name)
    if row := store.get(USERS, [name], ["role", "disabled"]).get(name):
        return None if row["disabled"] else Caller(name, Role(row["role"]))
    investigates = Role.INVESTIGATOR in tokens_of(store, name).values()
    return Caller(name, Role.INVESTIGATOR if investigates else Role.ANALYST)


def list_users(store: Store) -> list[User]:
    return [_user(row) for row in store.scan(USERS, {}, ["id"])]


def change_user(store: Store, actor: str, name: str, role: Role | None, disabled: bool | None) -> User:
    """The person keeps no token that outranks them. Disabling ends all their sessions, links and tokens."""
    user = read_user(store, name)
    name = user.name
    if name == actor.casefold():
        raise ConflictError("you cannot change your own account, so that an admin always remains: ask another")
    if role and user.sign_in == "oidc":
        raise ConflictError(f"{name} gets a role from the identity provider: change their groups there")
    if role:
        audit(store, actor, "user.role", f"{name} as {_personal(role)}")
        store.update(USERS, [{"id": name, "role": role.value}])
        _revoke_above(store, name, role)
    if disabled is not None:
        audit(store, actor, "user.disable" if disabled else "user.enable", name)
        store.update(USERS, [{"id": name, "disabled": disabled}])
    if disabled:
        store.delete(TOKENS, {"id": OneOf(list(tokens_of(store, name)))})
        _sign_out(store, name)
    return read_user(store, name)


def set_password(store: Store, name: str, password: str) -> None:
    """This ends all of the person's sessions and links."""
    if len(password) < SHORTEST_PASSWORD or password.casefold() == name:
        raise NextlookError(f"a password needs at least {SHORTEST_PASSWORD} characters, and cannot be your name")
    with _hashing:
        hashed = _hasher.hash(_normal(password))
    store.update(USERS, [{"id": name, "password": hashed}])
    _sign_out(store, name)


def password_matches(store: Store, name: str, password: str) -> bool:
    """Takes as long for an account that does not exist, so that the time gives no names away."""
    row = store.get(USERS, [name]).get(name)
    hashed = row["password"] if row and not row["disabled"] else None
    with _hashing:
        try:
            return _hasher.verify(hashed or _decoy(), _normal(password)) and hashed is not None
        except VerificationError:
            return False


def admit_from_provider(store: Store, identity: str, name: str, role: Role) -> str:
    """The account of someone whom the provider knows as `identity`. It keeps its first name, and takes the role."""
    known = store.find(USERS, {"identity": identity}, [], 1, ["role"])
    name = known[0]["id"] if known else account_name(name)

    def admit(row: Row | None) -> Row:
        if row is None:
            return _new_row(name, role) | {"identity": identity}
        if row["identity"] != identity:
            raise ConflictError(f"another account is already named {name!r}")
        if row["disabled"]:
            raise ForbiddenError(f"the account {name!r} is disabled")
        return {"role": role.value}

    store.modify(USERS, name, admit)
    if known and known[0]["role"] != role:
        _revoke_above(store, name, role)
    return name


def _new_row(name: str, role: Role) -> Row:
    return {"id": name, "role": _personal(role), "created": now_ms(), "disabled": False}


def _personal(role: Role) -> str:
    if role is Role.INGEST:
        raise NextlookError("the role ingest is for shippers, which use a token: `nextlook token create --role ingest`")
    return role.value


def _user(row: Row) -> User:
    return User(
        name=row["id"],
        role=row["role"],
        sign_in="oidc" if row["identity"] else "password" if row["password"] else "invited",
        disabled=row["disabled"],
        created=row["created"],
        signed_in=row["signed_in"],
    )


def _revoke_above(store: Store, name: str, role: Role) -> None:
    """A shipper's token reads nothing, and a feed may depend on it."""
    above = [key for key, its in tokens_of(store, name).items() if its is not Role.INGEST and not role.covers(its)]
    store.delete(TOKENS, {"id": OneOf(above)})


def _sign_out(store: Store, name: str) -> None:
    for table in (SESSIONS, LINKS):
        store.delete(table, {"user": name})


def _normal(password: str) -> str:
    """Keyboards differ in how they compose accented letters."""
    return unicodedata.normalize("NFKC", password)


@cache
def _decoy() -> str:
    return _hasher.hash("")
