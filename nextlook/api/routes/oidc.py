"""Signing in through an OpenID Connect provider: the authorisation code flow, with PKCE."""

import asyncio
import hmac
import logging
from functools import cache
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import RedirectResponse
from starlette.middleware.sessions import SessionMiddleware

from connectors.access.accounts import admit_from_provider
from connectors.access.audit import audit
from nextlook.api import cookies
from nextlook.api.dependencies import Running
from nextlook.runtime import Runtime
from records.errors import ConflictError, ForbiddenError, NextlookError, NotFoundError
from records.settings.console import OidcSettings

log = logging.getLogger(__name__)

router = APIRouter(prefix="/api/v1/oidc", tags=["session"])

_FLOW_SECONDS = 600


def remember_flows(api: FastAPI, runtime: Runtime) -> None:
    """A signed cookie carries the state, nonce and verifier, so any server may take the callback."""
    if runtime.settings.oidc.issuer:
        key = hmac.new(runtime.settings.oidc.client_secret.get_secret_value().encode(), b"flow", "sha256").hexdigest()
        secure = cookies.is_secure(runtime)
        api.add_middleware(SessionMiddleware, key, "nextlook_oidc", _FLOW_SECONDS, https_only=secure)


@router.get("/start", status_code=302, response_class=RedirectResponse)
async def start_oidc(request: Request, service: Running) -> RedirectResponse:
    """Sends the browser to the provider."""
    settings = service.runtime.settings
    provider = _provider(settings.oidc)
    try:
        answer: RedirectResponse = await provider.authorize_redirect(
            request, f"{settings.server.console_url}{router.prefix}/callback"
        )
    except Exception as error:  # Authlib passes on whatever its HTTP and JSON libraries raise
        return _refusal(service.runtime, "provider", error)
    return answer


@router.get("/callback", status_code=302, response_class=RedirectResponse)
async def finish_oidc(request: Request, service: Running) -> RedirectResponse:
    """Where the provider sends the browser back. Sets the session cookie."""
    runtime = service.runtime
    provider = _provider(runtime.settings.oidc)
    try:
        claims = await _claims(provider, request, runtime.settings.oidc)
    except Exception as error:
        return _refusal(runtime, "provider", error)
    return await asyncio.to_thread(_admit, request, runtime, claims)


async def _claims(provider: Any, request: Request, oidc: OidcSettings) -> dict[str, Any]:
    """The standard lets a provider keep all but the subject out of the ID token, and give it as user info."""
    token = await provider.authorize_access_token(request)
    claims = dict(token["userinfo"])
    if oidc.groups_claim not in claims and "userinfo_endpoint" in provider.server_metadata:
        more = await provider.userinfo(token=token)
        if more["sub"] == claims["sub"]:
            return dict(more) | claims
    return claims


def _admit(request: Request, runtime: Runtime, claims: dict[str, Any]) -> RedirectResponse:
    oidc = runtime.settings.oidc
    name = str(claims.get(oidc.name_claim) or claims.get("email") or claims["sub"])
    groups = claims.get(oidc.groups_claim) or []
    try:
        if (role := oidc.role_of([groups] if isinstance(groups, str) else groups)) is None:
            raise ForbiddenError(f"{name!r} is in none of the groups that grant a role")
        name = admit_from_provider(runtime.store, f"{claims['iss']} {claims['sub']}", name, role)
    except NextlookError as error:
        audit(runtime.store, name[:100], "session.refused", str(error))
        return _refusal(runtime, "name" if isinstance(error, ConflictError) else "access", error)
    audit(runtime.store, name, "session.start", f"OpenID Connect as {role}")
    answer = RedirectResponse(f"{runtime.settings.server.console_url}/", 302)
    cookies.sign_in(request, answer, runtime, name)
    return answer


def _refusal(runtime: Runtime, reason: str, error: Exception) -> RedirectResponse:
    """The page gets a fixed word, so that no link can make it say something else. The log has the cause."""
    log.warning("OpenID Connect sign-in failed: %r", error)
    return RedirectResponse(f"{runtime.settings.server.console_url}/#/refused/{reason}", 302)


@cache
def _provider(oidc: OidcSettings) -> Any:
    if oidc.issuer is None:
        raise NotFoundError("OpenID Connect is not set up: see oidc.issuer in the settings")
    from authlib.integrations.starlette_client import OAuth

    return OAuth().register(
        "provider",
        client_id=oidc.client_id,
        client_secret=oidc.client_secret.get_secret_value(),
        server_metadata_url=f"{oidc.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": oidc.scope, "code_challenge_method": "S256", "timeout": 10},
    )
