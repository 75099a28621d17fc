"""Signing in to the console, and out."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from connectors.access.accounts import password_matches, set_password
from connectors.access.attempts import TooManyAttemptsError, attempt_succeeded, begin_attempt
from connectors.access.audit import audit
from connectors.access.sessions import end_session, find_session, use_link
from connectors.store import Store
from nextlook.api import cookies
from nextlook.api.dependencies import Running, SignedIn
from nextlook.runtime import Runtime
from records.access import Role, Session, account_name
from records.base import Frozen
from records.errors import ForbiddenError

router = APIRouter(prefix="/api/v1/session", tags=["session"])

Typed = Annotated[str, Field(max_length=1000)]


class Credentials(Frozen):
    name: Typed
    password: Typed


class Link(Frozen):
    secret: Typed


class NewPassword(Frozen):
    password: Typed
    current: Typed = ""


class Site(BaseModel):
    notice: str
    oidc: str | None = Field(description="The name of the OpenID Connect provider, if there is one.")


class Me(BaseModel):
    name: str
    role: Role
    sets_password: bool = Field(description="The session came from a one-time link, and is to choose a password.")
    has_password: bool
    csrf_token: str = Field(description="Send it as `X-CSRF-Token` with every request but GET.")


@router.get("/site")
async def describe_site(service: Running) -> Site:
    """What the console shows before anyone has signed in."""
    settings = service.runtime.settings
    return Site(notice=settings.console.notice, oidc=settings.oidc.label if settings.oidc.issuer else None)


@router.get("")
def who_am_i(request: Request, service: Running, session: SignedIn) -> Me:
    """The person whom this browser is signed in as."""
    return _me(session, cookies.session_secret(request, service.runtime) or "")


@router.post("")
def sign_in_with_password(credentials: Credentials, request: Request, response: Response, service: Running) -> Me:
    """Sets the session cookie."""
    name = account_name(credentials.name)
    if not _guess(service.runtime.store, request, name, credentials.password):
        raise HTTPException(401, "the name or password is wrong")
    audit(service.runtime.store, name, "session.start", f"password from {_address(request)}")
    return _start(request, response, service.runtime, name)


@router.post("/link")
def sign_in_with_link(link: Link, request: Request, response: Response, service: Running) -> Me:
    """Uses up a one-time link, and sets the session cookie."""
    name, sets_password = use_link(service.runtime.store, link.secret)
    audit(service.runtime.store, name, "session.start", f"one-time link from {_address(request)}")
    return _start(request, response, service.runtime, name, sets_password=sets_password)


@router.put("/password")
def choose_password(new: NewPassword, request: Request, response: Response, service: Running, session: SignedIn) -> Me:
    """Changes your password, and signs your other browsers out."""
    store, name = service.runtime.store, session.caller.name
    if not session.sets_password and not _guess(store, request, name, new.current):
        raise ForbiddenError("the current password is wrong")
    set_password(store, name, new.password)
    audit(store, name, "user.password", name)
    return _start(request, response, service.runtime, name)


@router.delete("", status_code=204)
def sign_out(request: Request, response: Response, service: Running, session: SignedIn) -> None:
    """Ends the session."""
    end_session(service.runtime.store, cookies.session_secret(request, service.runtime) or "")
    audit(service.runtime.store, session.caller.name, "session.end")
    cookies.forget(request, response, service.runtime)


def _guess(store: Store, request: Request, name: str, password: str) -> bool:
    try:
        begin_attempt(store, name, _address(request))
    except TooManyAttemptsError as error:
        raise HTTPException(429, str(error), {"Retry-After": str(error.seconds)}) from None
    if right := password_matches(store, name, password):
        attempt_succeeded(store, name, _address(request))
    else:
        audit(store, name, "session.refused", f"password from {_address(request)}")
    return right


def _start(request: Request, response: Response, runtime: Runtime, name: str, *, sets_password: bool = False) -> Me:
    secret = cookies.sign_in(request, response, runtime, name, sets_password=sets_password)
    if (session := find_session(runtime.store, secret)) is None:
        raise ForbiddenError(f"the account {name!r} is disabled")
    return _me(session, secret)


def _me(session: Session, secret: str) -> Me:
    return Me(
        name=session.caller.name,
        role=session.caller.role,
        sets_password=session.sets_password,
        has_password=session.has_password,
        csrf_token=cookies.csrf_token(secret),
    )


def _address(request: Request) -> str:
    return request.client.host if request.client else "an unknown address"
