"""Looks after stacks."""

import asyncio

from connectors.triage.stacks import mend
from nextlook.service import Service

_EVERY_SECONDS = 60


async def run(service: Service) -> None:
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        await asyncio.to_thread(mend, service.runtime.store)
