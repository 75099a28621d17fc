"""Prepares batches on their schedules."""

import asyncio

from nextlook.labelling.schedule import run_if_due
from nextlook.service import Service
from records.errors import NextlookError

_CHECK_SECONDS = 1


async def run(service: Service) -> None:
    while schedules := service.runtime.settings.batches.schedule:
        faults = []
        for number, schedule in enumerate(schedules, 1):
            try:
                await asyncio.to_thread(run_if_due, service.runtime, schedule)
            except NextlookError as error:  # one schedule's fault must not hold up the others
                faults.append(f"batches.schedule {number}: {error}")
        if faults:
            raise NextlookError("; ".join(faults))
        await asyncio.sleep(_CHECK_SECONDS)
