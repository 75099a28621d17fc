"""Watches each live model for drift, and records what it finds for the schedule and the console."""

import asyncio
import logging

from connectors.bundles import live_since
from connectors.retraining import drift_from, note_drift
from nextlook.runtime import Runtime
from nextlook.service import Service
from records.base import now_ms
from streams import metrics
from streams.drift import Watch

log = logging.getLogger(__name__)

_EVERY_SECONDS = 10


async def run(service: Service) -> None:
    watches: dict[str, Watch] = {}
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        await asyncio.to_thread(_look, service.runtime, watches)


def _look(runtime: Runtime, watches: dict[str, Watch]) -> None:
    for profile, since in live_since(runtime.store).items():
        if (model := runtime.models.get(profile)) is None:
            continue
        if profile not in watches or watches[profile].model is not model:
            watches[profile] = Watch(runtime.store, model, since)
        if finding := watches[profile].look(now_ms()):
            log.info("drift in %s: %s", profile, finding)
            note_drift(runtime.store, profile, model.version, finding)
        metrics.DRIFT.labels(profile).set(drift_from(runtime.store, profile, model.version) is not None)
