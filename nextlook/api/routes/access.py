"""Accounts, tokens and the audit log. Times are milliseconds since 1970."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from connectors.access import accounts, tokens
from connectors.access.audit import audit
from connectors.access.sessions import sign_in_link
from connectors.store import Between
from connectors.tables.access import AUDIT
from nextlook.api.dependencies import Admin, Running
from records.access import Role, Token, User, account_name
from records.base import Frozen

router = APIRouter(prefix="/api/v1", tags=["access"])


class NewUser(Frozen):
    name: str = Field(max_length=1000)
    role: Role


class UserChange(Frozen):
    role: Role | None = None
    disabled: bool | None = None


class Invitation(BaseModel):
    name: str
    link: str = Field(description="Signs the person in once, to choose a password.")


class NewToken(Frozen):
    name: str = Field(min_length=1, max_length=100)
    role: Role
    days: int | None = Field(None, ge=1, le=3650, description="Until it expires. By default it does not.")


class IssuedToken(BaseModel):
    id: str
    token: str = Field(description="Shown this once.")


class AuditEntry(BaseModel):
    id: str
    time: int
    actor: str
    action: str
    subject: str


@router.get("/users")
def list_users(service: Running, _: Admin) -> list[User]:
    """Every account."""
    return accounts.list_users(service.runtime.store)


@router.post("/users", status_code=201)
def invite_user(new: NewUser, service: Running, admin: Admin) -> Invitation:
    """Makes a local account, and a one-time link to it."""
    runtime = service.runtime
    user = accounts.create_user(runtime.store, new.name, new.role)
    audit(runtime.store, admin.name, "user.create", f"{user.name} as {user.role}")
    return Invitation(name=user.name, link=sign_in_link(runtime.store, runtime.settings.server.console_url, user.name))


@router.patch("/users/{name}")
def change_user(name: str, change: UserChange, service: Running, admin: Admin) -> User:
    """Changes an account's role, or disables or enables it."""
    return accounts.change_user(service.runtime.store, admin.name, name, change.role, change.disabled)


@router.post("/users/{name}/link")
def reset_password(name: str, service: Running, admin: Admin) -> Invitation:
    """Makes a new one-time link, for someone who has lost their password."""
    runtime, name = service.runtime, account_name(name)
    link = sign_in_link(runtime.store, runtime.settings.server.console_url, name)
    audit(runtime.store, admin.name, "user.link", name)
    return Invitation(name=name, link=link)


@router.get("/tokens")
def list_tokens(service: Running, _: Admin) -> list[Token]:
    """Every bearer token, without its secret."""
    return tokens.list_tokens(service.runtime.store)


@router.post("/tokens", status_code=201)
def create_token(new: NewToken, service: Running, admin: Admin) -> IssuedToken:
    """Makes a bearer token."""
    token = tokens.create_token(service.runtime.store, new.role, new.name, tokens.expiry(new.days))
    audit(service.runtime.store, admin.name, "token.create", f"{tokens.shown_id(token)} for {new.name} as {new.role}")
    return IssuedToken(id=tokens.shown_id(token), token=token)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, service: Running, admin: Admin) -> None:
    """Revokes a token, with effect from the next request."""
    tokens.revoke_tokens(service.runtime.store, token_id)
    audit(service.runtime.store, admin.name, "token.revoke", token_id)


@router.get("/audit")
def read_audit(
    service: Running,
    _: Admin,
    actor: str | None = None,
    action: str | None = None,
    before: Annotated[str | None, Query(description="An entry's id, for the page that follows it.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[AuditEntry]:
    """The audit log, latest first."""
    where = {"actor": actor, "action": action, "id": before and Between(high=before)}
    rows = service.runtime.store.find(AUDIT, {key: value for key, value in where.items() if value}, ["-id"], limit)
    return [AuditEntry(**row) for row in rows]
