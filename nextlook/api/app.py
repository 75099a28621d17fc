"""Puts the routes together, and turns errors into answers."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from connectors.store import StoreUnavailableError
from nextlook.api import routes
from nextlook.api.body_limit import BodyLimit
from nextlook.api.browser_guard import BrowserGuard
from nextlook.api.console import serve_console
from nextlook.api.cookies import is_secure
from nextlook.api.routes import health
from nextlook.api.routes.oidc import remember_flows
from nextlook.service import Service
from records.discovery import modules_of
from records.errors import ConflictError, ForbiddenError, NextlookError, NotFoundError

_STATUS = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409, StoreUnavailableError: 503}


class Refusal(BaseModel):
    detail: str = Field(description="The place, the cause and the fix.")


def build_health_api(service: Service) -> FastAPI:
    api = FastAPI(openapi_url=None)
    api.state.service = service
    api.include_router(health.router)
    return api


def build_api(service: Service) -> FastAPI:
    api = FastAPI(title="Nextlook", version="1", openapi_url="/api/v1/openapi.json", docs_url=None, redoc_url=None)
    api.state.service = service
    api.add_middleware(BodyLimit)
    remember_flows(api, service.runtime)
    api.add_middleware(BrowserGuard, is_secure(service.runtime))
    for module in modules_of(routes):
        api.include_router(module.router, responses={"4XX": {"model": Refusal, "description": "Refused."}})
    serve_console(api)

    @api.exception_handler(NextlookError)
    def refused(_: Request, error: NextlookError) -> JSONResponse:
        status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 422)
        return JSONResponse({"detail": str(error)}, status, {"Retry-After": "5"} if status == 503 else None)

    @api.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        findings = (f"{'.'.join(map(str, finding['loc']))}: {finding['msg']}" for finding in error.errors()[:10])
        return JSONResponse({"detail": "; ".join(findings).encode(errors="replace").decode()}, 422)

    return api
