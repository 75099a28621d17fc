"""Polls the SIEM's alert indices, for alerts and for the verdicts given there."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial

from connectors.polling import Turn
from connectors.store import StoreUnavailableError
from nextlook.labelling.closures import CHANGED, TAGS, take_closures, takes_closures
from nextlook.runtime import Runtime
from nextlook.service import Service
from records.base import now_ms
from records.errors import NextlookError
from records.messages import Message

log = logging.getLogger(__name__)

IN_WORKERS = True


async def run(service: Service) -> None:
    runtime, holder = service.runtime, secrets.token_hex(8)
    async with asyncio.TaskGroup() as tasks:
        for name, settings in runtime.settings.siem.poll.items():
            tasks.create_task(_keep_polling(service, Turn(runtime.store, name, settings, holder)))


def poll(runtime: Runtime, turn: Turn, deliver: Callable[[Sequence[Message]], object]) -> None:
    """One poll, if it is this process's turn. `deliver` returns once the messages are safe."""
    from connectors.elastic.alert_index import AlertIndex  # a second of imports, which only a poller should pay
    from connectors.elastic.cluster import Cluster

    if (state := turn.take()) is None:
        return
    settings = turn.settings

    def take_alerts(messages: Sequence[Message]) -> bool:
        deliver(messages)
        turn.take()  # a long backlog must not look like a dead poller
        return True

    try:
        profile = runtime.feed(settings.profile).profile
        with closing(Cluster(settings)) as cluster:
            alerts = AlertIndex(cluster, runtime.store, settings, settings.time_field)
            if (cursor := alerts.poll(state["start"], take_alerts)) is None:
                alerts.check()
            closures = AlertIndex(cluster, runtime.store, settings, CHANGED, watched=TAGS)
            if takes_closures(settings, profile):
                closures.poll(state["start"], partial(take_closures, runtime, settings, take_alerts))
            if unread := alerts.unread or closures.unread:
                raise NextlookError(unread)
    except Exception as error:  # whatever one index holds, the other polls go on
        if str(error) != state["error"]:
            log.error("polling %s: %s", turn.name, error, exc_info=not isinstance(error, NextlookError))
        turn.note(error=str(error))
    else:
        turn.note(cursor=cursor, polled=now_ms(), error=None)


async def _keep_polling(service: Service, turn: Turn) -> None:
    loop, stopping = asyncio.get_running_loop(), False

    def deliver(messages: Sequence[Message]) -> None:
        if stopping:
            raise asyncio.CancelledError
        asyncio.run_coroutine_threadsafe(service.deliver(turn.settings.profile, messages), loop).result()

    try:
        while True:
            with suppress(StoreUnavailableError):  # the service reports that itself
                await asyncio.to_thread(poll, service.runtime, turn, deliver)
            await asyncio.sleep(turn.settings.every)
    finally:
        stopping = True
        with suppress(StoreUnavailableError):
            await asyncio.to_thread(turn.note, holder=None)
