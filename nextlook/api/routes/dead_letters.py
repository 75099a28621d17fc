"""Dead letters."""

import asyncio

from fastapi import APIRouter

from connectors.access.audit import audit
from nextlook.api.dependencies import Admin, Running
from nextlook.upkeep.resending import Resent, resend

router = APIRouter(prefix="/api/v1", tags=["intake"])


@router.post("/dead-letters/resend")
async def resend_dead_letters(service: Running, caller: Admin, profile: str | None = None) -> Resent:
    """Sends the dead letters through again. Those that fail again stay, with their latest cause."""
    await asyncio.to_thread(audit, service.runtime.store, caller.name, "dead_letters.resend", profile or "")
    return await resend(service, profile)
