"""Makes the webhook calls that wait in the store."""

import asyncio

from connectors.webhook import send_next
from nextlook.service import Service

_IDLE_SECONDS = 1


async def run(service: Service) -> None:
    store, settings = service.runtime.store, service.runtime.settings.webhook
    while settings.batch_url or settings.escalation_url:
        if not await asyncio.to_thread(send_next, store, settings):
            await asyncio.sleep(_IDLE_SECONDS)
