"""Starts `nextlook retrain` when a profile is due. It has a process of its own, so the service stays light."""

import asyncio
import logging
import os
import sys
from contextlib import suppress

from connectors.leases import is_leased
from connectors.retraining import LEASE, last_attempt, note_attempt
from nextlook.learning.schedule import profiles_with_feedback, why_due
from nextlook.runtime import Runtime
from nextlook.service import Service
from records.base import now_ms
from records.bundles import Attempt
from records.errors import NotFoundError, UnconfiguredError
from streams import metrics

log = logging.getLogger(__name__)

_CHECK_SECONDS = 5


async def run(service: Service) -> None:
    runtime = service.runtime
    while runtime.settings.retraining.automatic:
        await asyncio.sleep(_CHECK_SECONDS)
        for profile in await asyncio.to_thread(profiles_with_feedback, runtime.store):
            if reason := await asyncio.to_thread(_due, runtime, profile):
                await _retrain(runtime, profile, reason)


def _due(runtime: Runtime, profile: str) -> str | None:
    with suppress(NotFoundError, UnconfiguredError):  # a profile that has been removed must not hold up the others
        return None if is_leased(runtime.store, LEASE) else why_due(runtime, profile, now_ms())
    return None


async def _retrain(runtime: Runtime, profile: str, reason: str) -> None:
    log.info("retraining %s: %s", profile, reason)
    started = now_ms()
    environment = {"OMP_WAIT_POLICY": "passive"} | os.environ | {"NEXTLOOK_HOME": str(runtime.home)}
    # -P keeps the working folder off the path, where a user's `records` or `features` would hide ours.
    command = "-P", "-m", "nextlook", "retrain", f"--profile={profile}", f"--scheduled={reason}"
    process = await asyncio.create_subprocess_exec(
        sys.executable, *command, stdin=asyncio.subprocess.DEVNULL, env=environment
    )
    try:
        status = await process.wait()
    finally:
        with suppress(ProcessLookupError):  # the service is stopping, and a retraining is safe to end at any point
            process.kill()
    attempt = await asyncio.to_thread(last_attempt, runtime.store, profile)
    if attempt is None or attempt.started < started:  # it ended before it could record anything
        message = f"Its process ended with status {status}: see the service's log."
        attempt = Attempt(reason=reason, started=started, finished=now_ms(), outcome="failed", message=message)
        await asyncio.to_thread(note_attempt, runtime.store, profile, attempt)
    metrics.RETRAININGS.labels(profile, attempt.outcome).inc()
    level = logging.ERROR if attempt.outcome == "failed" else logging.INFO
    log.log(level, "retraining %s: %s", profile, " ".join(attempt.message.split()))
