"""For load balancers and Prometheus. These routes need no token, and hold nothing from an event."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from nextlook.api.dependencies import Running

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"description": "An agent has crashed or stalled."}})
async def ready(service: Running) -> Response:
    """Events are getting through."""
    troubles = service.troubles
    return JSONResponse({"status": "not ready" if troubles else "ok", "troubles": troubles}, 503 if troubles else 200)


@router.get("/metrics", response_class=Response)
async def metrics() -> Response:
    """In the text format of Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
