"""The Faust agents.

A source hands over a whole batch as one event on a channel, and waits. It commits its offset or answers its request
only when the store has confirmed the batch. Faust's own topics and `take()` are not used, since they acknowledge
messages whose processing failed.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import faust

from connectors.store import StoreUnavailableError
from features.events import Events
from features.stages import Feed
from records.messages import DeadLetter, Message
from streams import metrics
from streams.faults import TROUBLE, halves, note_fault
from streams.pipeline import Pipeline
from streams.suggestions import Suggestions

T = TypeVar("T")
Forward = Callable[[Feed, Events], Awaitable[list[DeadLetter]]]
"""Takes events on to their next stage, and returns once they are safe there."""

BATCH_SIZE = 2048
BATCH_BYTES = 3 << 20  # decoded JSON can take 35 times the room of its text
_CONCURRENCY = 2
_STALLED_SECONDS = 60


@dataclass(frozen=True)
class Receipt:
    accepted: int = 0
    skipped: int = 0
    dead: Sequence[DeadLetter] = ()

    def __add__(self, other: "Receipt") -> "Receipt":
        return Receipt(self.accepted + other.accepted, self.skipped + other.skipped, [*self.dead, *other.dead])


def batches(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """As many as an agent takes at once, in number and in bytes."""
    batch: list[Message] = []
    size = 0
    for message in messages:
        length = len(message.body) if isinstance(message.body, bytes) else 0
        if len(batch) == BATCH_SIZE or (size and size + length > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(message)
        size += length
    if batch:
        yield batch


@dataclass(eq=False)
class _Job:
    """An idle agent keeps its last job, so one that is over must hold neither its batch nor its result."""

    work: Callable[[], None]
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)
    sent: float = field(default_factory=time.monotonic)


class _WithoutBroker(faust.App.BootStrategy):  # type: ignore[misc]
    enable_kafka = False


class _App(faust.App):  # type: ignore[misc]
    BootStrategy = _WithoutBroker
    logger = logging.getLogger("faust.app")  # under this module's name, its chatter would be shown

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False  # there are no tables, and no consumer to announce that


class Agents:
    """The context agent parses and derives; the scoring agent plans, explains and stores. Use it with `async with`."""

    def __init__(self, pipeline: Pipeline, home: Path) -> None:
        self.pipeline = pipeline
        self.listeners: list[Callable[[Suggestions], Awaitable[None]]] = []
        """Each is awaited with every batch that has been stored, before the batch counts as delivered."""
        self._app = _App("nextlook", web_enabled=False, datadir=home / "faust", loop=asyncio.get_running_loop())
        self._threads = ThreadPoolExecutor(2 * _CONCURRENCY, "agent")
        self._context, self._scoring = self._agent("context"), self._agent("scoring")
        self._owner: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: set[_Job] = set()
        self._last_finished = time.monotonic()

    async def __aenter__(self) -> "Agents":
        await self._app.start()
        self._app.flow_control.resume()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.pipeline.patience.give_up()
        await self._app.stop()
        for job in self._waiting:
            job.done.cancel()
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)
        with suppress(StoreUnavailableError):  # the journal has everything
            await asyncio.to_thread(self.pipeline.checkpoint)

    @property
    def trouble(self) -> str | None:
        """Why the agents are not getting events through, if they are not."""
        if self._app.crashed or any(actor.crashed for a in self._app.agents.values() for actor in a._actors):
            return "an agent has crashed"
        since = max(self._last_finished, min((job.sent for job in self._waiting), default=time.monotonic()))
        if (stalled := time.monotonic() - since) > _STALLED_SECONDS:
            return self.pipeline.patience.waiting_for or f"no batch has finished for {stalled:.0f} s"
        return None

    async def deliver(self, profile: str, messages: Sequence[Message], forward: Forward | None = None) -> Receipt:
        """Take messages through every stage, and return once each is stored or is a dead letter.

        With `forward`, the events of a profile with stream context go there once parsed, to reach its owner.
        """
        receipt = Receipt()
        for batch in batches(messages):
            with metrics.DELIVERY.labels(profile).time():
                feed = await self._ask(self._context, self.pipeline.feed, profile)
                receipt += await self._take(feed, batch, (forward or self.derive) if feed.new_context else self.score)
        return receipt

    async def derive(self, feed: Feed, events: Events, forward: Forward | None = None) -> list[DeadLetter]:
        """The context stage, followed by `forward` or else by scoring in this process."""
        refused = []
        async with self._owner[feed.profile.name]:
            for batch in await self._ask(self._context, self.pipeline.derive, feed, events):
                refused += await (forward or self.score)(feed, batch)
            refused += await self._ask(self._context, self.pipeline.confirm, feed)
        return refused

    async def score(self, feed: Feed, events: Events) -> list[DeadLetter]:
        """An event on which scoring fails is queued all the same, as it would be before there is a model."""
        try:
            suggestions, refused = await self._ask(self._scoring, self.pipeline.score, feed, events)
        except TROUBLE:
            raise
        except Exception as error:
            if len(events) > 1:
                return [letter for rows in halves(len(events)) for letter in await self.score(feed, events.take(rows))]
            note_fault(feed.profile.name, "scoring", f"event {events.items[0].id}", error)
            suggestions, refused = await self._ask(self._scoring, self.pipeline.salvage, feed, events)
        for listener in self.listeners:
            await listener(suggestions)
        return refused

    async def _take(self, feed: Feed, messages: Sequence[Message], onward: Forward) -> Receipt:
        try:
            parsed = await self._ask(self._context, self.pipeline.parse, feed, messages)
        except TROUBLE:
            raise
        except Exception as error:
            if len(messages) > 1:
                first, second = ([messages[row] for row in rows] for rows in halves(len(messages)))
                return await self._take(feed, first, onward) + await self._take(feed, second, onward)
            cause = note_fault(feed.profile.name, "parsing", messages[0].place, error)
            letter = DeadLetter.of(feed.profile.name, messages[0], cause, private=feed.profile.kind == "email")
            await self._ask(self._context, self.pipeline.bury, [letter])
            return Receipt(dead=[letter])
        refused = await onward(feed, parsed.events) if len(parsed.events) else []
        return Receipt(len(parsed.events) - len(refused), parsed.skipped, [*parsed.dead, *refused])

    async def _ask(self, channel: Any, work: Callable[..., T], *arguments: object) -> T:
        results: list[T] = []
        job = _Job(lambda: results.append(work(*arguments)))
        self._waiting.add(job)
        try:
            await channel.put(job)
            await asyncio.shield(job.done)
        except asyncio.CancelledError:
            await asyncio.wait([job.done])  # a thread cannot be stopped, and may be using what the caller has locked
            if not job.done.cancelled():
                job.done.exception()  # nobody wants it now, and asyncio would log it as lost
            raise
        finally:
            self._waiting.discard(job)
            job.work = lambda: None
        return results.pop()

    def _agent(self, name: str) -> Any:
        async def agent(jobs: AsyncIterable[_Job]) -> None:
            async for job in jobs:
                running = asyncio.get_running_loop().run_in_executor(self._threads, job.work)
                await asyncio.wait([running])
                self._last_finished = time.monotonic()
                if error := running.exception():
                    job.done.set_exception(error)  # the source decides: it never acknowledges the batch
                else:
                    job.done.set_result(None)

        channel = self._app.channel()
        self._app.agent(channel, name=name, concurrency=_CONCURRENCY)(agent)
        return channel
