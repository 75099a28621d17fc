"""Bearer tokens. The store holds only their hashes."""

import hashlib
import secrets

from connectors.store import Store
from connectors.tables.access import TOKENS
from records.access import Caller, Role
from records.base import now_ms


def token_id(token: str) -> str:
    """A token is 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def create_token(store: Store, role: Role, name: str | None = None, expires: int | None = None) -> str:
    token = f"nl_{secrets.token_urlsafe(32)}"
    key = token_id(token)
    name = name or f"{role}-{key[:6]}"
    store.add(TOKENS, [{"id": key, "name": name, "role": role.value, "created": now_ms(), "expires": expires}])
    return token


def token_holder(store: Store, token: str) -> Caller | None:
    key = token_id(token)
    row = store.get(TOKENS, [key]).get(key)
    if row is None or (row["expires"] is not None and row["expires"] <= now_ms()):
        return None
    return Caller(row["name"], Role(row["role"]))


def revoke_token(store: Store, token: str) -> None:
    store.delete(TOKENS, {"id": token_id(token)})
