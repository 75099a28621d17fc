"""Rescores the open events of each profile whose live model has changed."""

import asyncio
import time
from dataclasses import dataclass

from connectors.bundles import live_since
from connectors.store import StoreUnavailableError
from connectors.triage.stacks import part_unlike
from nextlook.runtime import Runtime
from nextlook.service import Service
from nextlook.upkeep.room import Room
from records.pages import pages
from streams.rescoring import outdated, rescore

_CHECK_SECONDS = 2
_PAGE = 500
_FIRST_WAIT, _LONGEST_WAIT = 5.0, 900.0
"""Later passes find what workers were still scoring, what was claimed, and what has been opened again."""


@dataclass
class _Passes:
    version: str
    due: float = 0
    wait: float = _FIRST_WAIT


async def run(service: Service) -> None:
    runtime, room = service.runtime, Room(service.runtime)
    passes: dict[str, _Passes] = {}
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        try:
            for profile, version in (await asyncio.to_thread(_serving, runtime)).items():
                if profile not in passes or passes[profile].version != version:
                    passes[profile] = _Passes(version)
                if time.monotonic() >= (state := passes[profile]).due:
                    state.due, state.wait = time.monotonic() + state.wait, min(2 * state.wait, _LONGEST_WAIT)
                    await _pass(runtime, room, profile, version)
        except StoreUnavailableError:
            continue  # intake reports it, and the next pass makes up for this one


def _serving(runtime: Runtime) -> dict[str, str]:
    models = {profile: runtime.models.get(profile) for profile in live_since(runtime.store)}
    return {profile: model.version for profile, model in models.items() if model}


async def _pass(runtime: Runtime, room: Room, profile: str, version: str) -> None:
    def one_page(ids: list[str]) -> bool:
        room.need()
        if (model := runtime.models.get(profile)) is None or model.version != version:
            return False
        rescore(runtime.store, runtime.feed(profile), model, ids)
        part_unlike(runtime.store, ids)
        return True

    for page in pages(await asyncio.to_thread(outdated, runtime.store, profile, version), _PAGE):
        started = time.monotonic()
        if not await asyncio.to_thread(one_page, page):
            return
        await asyncio.sleep(time.monotonic() - started)  # half of the time, so that intake keeps its pace
