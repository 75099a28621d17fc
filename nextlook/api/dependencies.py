"""What a route can ask for: the service, and a caller who has a certain role."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from connectors.access.sessions import find_session
from connectors.access.tokens import token_holder
from nextlook.api.cookies import session_secret
from nextlook.service import Service
from records.access import Caller, Role, Session
from records.errors import ForbiddenError


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _session(request: Request, service: Running) -> Session:
    secret = session_secret(request, service.runtime)
    if secret and (session := find_session(service.runtime.store, secret)):
        return session
    raise _unknown_caller()


def _caller(request: Request, service: Running, bearer: _Bearer) -> Caller:
    if bearer is None:
        return _session(request, service).caller
    if caller := token_holder(service.runtime.store, bearer.credentials):
        return caller
    raise _unknown_caller()


def _unknown_caller() -> HTTPException:
    cause = "sign in, or send a valid token as `Authorization: Bearer …`"
    return HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


def _with_role(role: Role) -> Callable[[Caller], object]:
    async def check(caller: Annotated[Caller, Depends(_caller)]) -> Caller:
        if not caller.role.covers(role):
            raise ForbiddenError(f"this needs the role {role}, and yours is {caller.role}")
        return caller

    return check


SignedIn = Annotated[Session, Depends(_session)]
Shipper = Annotated[Caller, Depends(_with_role(Role.INGEST))]
Analyst = Annotated[Caller, Depends(_with_role(Role.ANALYST))]
Investigator = Annotated[Caller, Depends(_with_role(Role.INVESTIGATOR))]
Admin = Annotated[Caller, Depends(_with_role(Role.ADMIN))]
