"""A running service: the agents, and the jobs around them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from connectors.store import StoreUnavailableError
from nextlook import jobs
from nextlook.runtime import Runtime
from nextlook.upkeep.room import Room
from records.discovery import modules_of
from records.errors import NextlookError
from records.messages import Message
from streams.agents import Agents, Forward, Receipt
from streams.pipeline import Pipeline

log = logging.getLogger(__name__)

Job = Callable[["Service"], Awaitable[None]]

_RESTART_SECONDS = 5


@dataclass
class Service:
    runtime: Runtime
    agents: Agents
    forward: Forward | None = None
    """The way to a profile's context owner, where that may be another process."""
    failing: dict[str, str] = field(default_factory=dict)
    """The jobs that are waiting to be started again, each with its error."""
    checks: list[Callable[[], str | None]] = field(default_factory=list)
    """Each says why the service is not ready, if it is not."""

    async def deliver(self, profile: str, messages: Sequence[Message]) -> Receipt:
        """The way in for every source. Returns once each message is safe, as an event or as a dead letter."""
        return await self.agents.deliver(profile, messages, self.forward)

    @property
    def troubles(self) -> list[str]:
        return [trouble for trouble in (self.agents.trouble, *(check() for check in self.checks)) if trouble]


@asynccontextmanager
async def running(runtime: Runtime, *, worker: bool = False, extra: Sequence[Job] = ()) -> AsyncIterator[Service]:
    chosen = [module.run for module in modules_of(jobs) if not worker or getattr(module, "IN_WORKERS", False)]
    async with Agents(Pipeline(runtime.feed, runtime.store, runtime.models), runtime.home) as agents:
        agents.pipeline.admit = Room(runtime).need
        service = Service(runtime, agents)
        tasks = [asyncio.create_task(_supervise(job, service)) for job in (_load_models, *chosen, *extra)]
        try:
            yield service
        finally:
            agents.pipeline.patience.give_up()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


async def _supervise(job: Job, service: Service) -> None:
    name = job.__module__.rpartition(".")[2]
    while True:
        try:
            return await job(service)
        except Exception as error:
            log.error("%s: %s", name, error, exc_info=not isinstance(error, NextlookError))
            service.failing[name] = str(error)
        await asyncio.sleep(_RESTART_SECONDS)
        service.failing.pop(name, None)


async def _load_models(service: Service) -> None:
    """So that the first event does not wait for its model."""

    def load() -> None:
        with suppress(StoreUnavailableError):
            for name in service.runtime.profile_names():
                service.runtime.models.get(name)

    await asyncio.to_thread(load)
