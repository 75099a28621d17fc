"""Applies retention every hour."""

import asyncio
import logging

from nextlook.retention import prune
from nextlook.service import Service
from records.base import now_ms

log = logging.getLogger(__name__)

_FIRST_SECONDS, _EVERY_SECONDS = 60, 3600


async def run(service: Service) -> None:
    runtime = service.runtime
    await asyncio.sleep(_FIRST_SECONDS)
    while True:
        if removed := await asyncio.to_thread(prune, runtime.store, runtime.settings.retention, now_ms()):
            log.info("retention removed %s", ", ".join(f"{kind}: {count:,}" for kind, count in removed.items()))
        await asyncio.sleep(_EVERY_SECONDS)
