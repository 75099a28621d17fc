"""Bearer tokens. The store holds only their hashes."""

import hashlib
import secrets

from connectors.store import OneOf, Store
from connectors.tables.access import TOKENS
from records.access import COMMAND_LINE, Caller, Role, Token
from records.base import DAY_MS, now_ms
from records.batches import NEXT_ANALYST
from records.errors import NextlookError, NotFoundError

_SHOWN_ID = 12


def secret_id(secret: str) -> str:
    """Tokens, cookies and links are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(store: Store, role: Role, name: str | None = None, expires: int | None = None) -> str:
    if name in (COMMAND_LINE, NEXT_ANALYST):
        raise NextlookError(f"Nextlook itself acts under the name {name!r}: choose another for the token")
    token = f"nl_{secrets.token_urlsafe(32)}"
    key = secret_id(token)
    name = name or f"{role}-{key[:6]}"
    store.add(TOKENS, [{"id": key, "name": name, "role": role.value, "created": now_ms(), "expires": expires}])
    return token


def expiry(days: int | None) -> int | None:
    return days and now_ms() + days * DAY_MS


def token_holder(store: Store, token: str) -> Caller | None:
    key = secret_id(token)
    row = store.get(TOKENS, [key]).get(key)
    if row is None or (row["expires"] is not None and row["expires"] <= now_ms()):
        return None
    return Caller(row["name"], Role(row["role"]))


def shown_id(token: str) -> str:
    return secret_id(token)[:_SHOWN_ID]


def list_tokens(store: Store) -> list[Token]:
    return [Token(**row | {"id": row["id"][:_SHOWN_ID]}) for row in store.scan(TOKENS, {}, ["created"])]


def tokens_of(store: Store, account: str) -> dict[str, Role]:
    """The roles of the tokens in this account's name, in any letter case, by their keys."""
    rows = store.scan(TOKENS, {}, columns=["name", "role"])
    return {row["id"]: Role(row["role"]) for row in rows if row["name"].casefold() == account}


def revoke_token(store: Store, token: str) -> None:
    store.delete(TOKENS, {"id": secret_id(token)})


def revoke_tokens(store: Store, reference: str) -> int:
    """Revoke the token with this id, or every token with this name, and say how many there were."""
    rows = store.scan(TOKENS, {}, columns=["name"])
    keys = [row["id"] for row in rows if reference in (row["id"][:_SHOWN_ID], row["name"])]
    if not keys:
        raise NotFoundError(f"no token has the id or name {reference!r}: `nextlook token list` shows them")
    return store.delete(TOKENS, {"id": OneOf(keys)})
