"""Applies retention every hour, or more often where it is so short that an hour would matter."""

import asyncio
import logging

from nextlook.service import Service
from nextlook.upkeep.retention import prune
from records.base import DAY_MS, now_ms

log = logging.getLogger(__name__)

_LEAST_SECONDS, _MOST_SECONDS = 60, 3600


async def run(service: Service) -> None:
    runtime = service.runtime
    tenth = runtime.settings.retention.events_days * DAY_MS / 1000 / 10
    await asyncio.sleep(_LEAST_SECONDS)
    while True:
        if removed := await asyncio.to_thread(prune, runtime.store, runtime.settings.retention, now_ms()):
            log.info("retention removed %s", ", ".join(f"{kind}: {count:,}" for kind, count in removed.items()))
        await asyncio.sleep(min(max(tenth, _LEAST_SECONDS), _MOST_SECONDS))
