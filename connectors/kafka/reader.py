"""Reading topics as one member of a group, so that nothing is lost.

The order is the whole guarantee: fetch a batch, wait until the handler has made it safe, commit its offsets. A batch
that fails is tried again and never passed over. Each topic is read by a task of its own, so one that is held up does
not hold up the others, and the member goes on polling meanwhile, so it stays in its group.
"""

import asyncio
import heapq
import logging
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import (
    CommitFailedError,
    IllegalStateError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)

from connectors.kafka.connection import BrokerError, client_options
from connectors.kafka.messages import Fetched
from records.errors import NextlookError
from records.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

_BATCH_MESSAGES = 2048
_FETCH_WAIT_MS, _FETCH_BYTES = 100, 256 << 10  # a slow stream still comes in batches, which cost less for each event
_GRACE_SECONDS = 5
_LOOK_SECONDS = 2
_LONGEST_WAIT = 5.0


@dataclass(frozen=True)
class Gap:
    """Offsets from `first` up to `end` that Kafka deleted before the group had read them."""

    topic: str
    partition: int
    first: int
    end: int


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        settings: KafkaSettings,
        handle: Callable[[str, Sequence[Fetched]], Awaitable[None]],
        note_gap: Callable[[Gap], Awaitable[None]],
        note_lag: Callable[[Mapping[str, int]], None],
    ) -> None:
        self._settings = settings
        self._handle = handle
        self._note_gap = note_gap
        self._note_lag = note_lag
        self._consumer: Any = None
        self._lanes: dict[str, asyncio.Task[None]] = {}
        self._in_flight: dict[asyncio.Task[None], dict[TopicPartition, int]] = {}
        """The task of each batch that is being handled, with its first offsets."""
        self._troubles = {"broker": "not yet connected to Kafka"}
        self._rebalances = 0

    @property
    def trouble(self) -> str | None:
        return next(iter(self._troubles.values()), None)

    async def run(self) -> None:
        """Read until cancelled."""
        while True:
            try:
                await self._take_part()
            except Exception as error:
                self._report("broker", error)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _take_part(self) -> None:
        session_ms = int(1000 * self._settings.session_timeout_seconds)
        self._consumer = AIOKafkaConsumer(
            **client_options(self._settings),
            group_id=self._settings.group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # a reset would hide a gap
            isolation_level="read_committed",
            fetch_max_wait_ms=_FETCH_WAIT_MS,
            fetch_min_bytes=_FETCH_BYTES,
            metadata_max_age_ms=5000,  # how soon a new topic is noticed
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 3),
            rebalance_timeout_ms=4000 * _GRACE_SECONDS,
        )
        watcher = None
        try:
            self._consumer.subscribe(pattern=self._settings.subscription, listener=self)
            await self._consumer.start()
            watcher = asyncio.create_task(self._watch())
            while True:
                # No such partition exists. The poll keeps the membership alive, and raises the group's errors.
                await self._consumer.getmany(TopicPartition("", 0), timeout_ms=1000)
        finally:
            await _cancel([*self._lanes.values(), *([watcher] if watcher else [])])
            await self._finish_batches()
            await _cancel(list(self._in_flight))
            with suppress(TimeoutError, KafkaError):  # the group will notice by itself
                await asyncio.wait_for(self._consumer.stop(), _GRACE_SECONDS)

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._rebalances += 1
        await self._finish_batches()

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        topics = {partition.topic for partition in assigned}
        log.info("holding %d partitions of %d topics", len(assigned), len(topics))
        for topic in topics:
            if topic not in self._lanes or self._lanes[topic].done():
                self._lanes[topic] = asyncio.create_task(self._read(topic))

    async def _finish_batches(self) -> None:
        """Spares the next holder from doing them again. Those that take longer are merely delivered twice."""
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=_GRACE_SECONDS)

    async def _read(self, topic: str) -> None:
        rewind, reached = False, dict[TopicPartition, int]()
        while partitions := [partition for partition in self._consumer.assignment() if partition.topic == topic]:
            try:
                if rewind:
                    await self._rewind(partitions)
                batch, rewind = await self._fetch(partitions), False
                before, reached = reached, await self._positions(partitions)
            except Exception as error:
                rewind = True
                self._report(topic, error)
                await asyncio.sleep(1)
                continue
            if batch or reached.items() - before.items():
                task = asyncio.create_task(self._process(topic, batch, reached, self._rebalances))
                self._in_flight[task] = {partition: records[0].offset for partition, records in batch.items()}
                task.add_done_callback(self._in_flight.pop)
                await asyncio.wait([task])
            self._troubles.pop(topic, None)
        self._troubles.pop(topic, None)

    async def _rewind(self, partitions: Sequence[TopicPartition]) -> None:
        """A fetch that fails on one partition may have moved on in another. `seek_to_committed` ignores offset 0."""
        for partition in partitions:
            if (offset := await self._consumer.committed(partition)) is not None:
                self._consumer.seek(partition, offset)

    async def _fetch(self, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, list[Fetched]]:
        try:
            return dict(await self._consumer.getmany(*partitions, timeout_ms=500, max_records=_BATCH_MESSAGES))
        except NoOffsetForPartitionError as error:
            await self._start_over(error.args[0], None)
        except OffsetOutOfRangeError as error:
            for partition, wanted in error.args[0].items():
                await self._start_over(partition, wanted)
        return {}

    async def _positions(self, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        """Past what was fetched, and past transactions' markers, whose deletion would otherwise look like a gap."""
        held = self._consumer.assignment().intersection(partitions)
        fetched = [partition for partition in held if self._consumer.highwater(partition) is not None]
        return {partition: await self._consumer.position(partition) for partition in fetched}

    async def _start_over(self, partition: TopicPartition, wanted: int | None) -> None:
        """Go to the oldest message, and commit that, so that anything deleted from now on shows as a gap."""
        oldest = (await self._consumer.beginning_offsets([partition]))[partition]
        if wanted is not None and wanted < oldest:
            await self._note_gap(Gap(partition.topic, partition.partition, wanted, oldest))
        elif wanted is not None:
            log.warning("%s:%d ends before offset %d, and is read again from its start", *partition, wanted)
        with suppress(IllegalStateError):  # it has moved to another member
            self._consumer.seek(partition, oldest)
        await self._commit({partition: oldest})

    async def _process(
        self, topic: str, batch: dict[TopicPartition, list[Fetched]], ends: dict[TopicPartition, int], rebalances: int
    ) -> None:
        # Stream context wants the order of sending. Merging keeps each partition's own order, whatever its clocks say.
        merged = list(heapq.merge(*batch.values(), key=attrgetter("timestamp")))
        wait = 0.1
        while True:
            try:
                if merged:
                    await self._handle(topic, merged)
                return await self._commit(ends)
            except Exception as error:
                self._report(topic, error)
            await asyncio.sleep(random.uniform(wait / 2, wait))
            wait = min(2 * wait, _LONGEST_WAIT)
            if self._rebalances != rebalances:
                return None  # whoever holds the partitions now starts from the committed offsets

    async def _commit(self, offsets: dict[TopicPartition, int]) -> None:
        with suppress(CommitFailedError, IllegalStateError):  # the partitions have moved, and will be read again
            await self._consumer.commit(offsets)

    async def _watch(self) -> None:
        """Asks the brokers for the lag, since nothing is fetched while intake is paused."""
        while True:
            try:
                async with asyncio.timeout(_GRACE_SECONDS):
                    await self._look()
                self._troubles.pop("broker", None)
            except IllegalStateError:
                pass  # a rebalance came between
            except Exception as error:
                self._report("broker", error)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _look(self) -> None:
        held = list(self._consumer.assignment())
        ends = await self._consumer.end_offsets(held) if held else {}
        if not held:
            await self._consumer.topics()
        positions = {partition: await self._consumer.position(partition) for partition in held}
        for firsts in self._in_flight.values():
            positions |= firsts
        lag: Counter[str] = Counter()
        for partition, end in ends.items():
            lag[partition.topic] += max(0, end - positions[partition])
        self._note_lag(lag)
        for topic in self._settings.named_inputs:
            if not self._consumer.partitions_for_topic(topic):
                raise NextlookError(f"the topic {topic} does not exist, or this user may not describe it")

    def _report(self, where: str, error: Exception) -> None:
        if isinstance(error, KafkaError | OSError):
            error = BrokerError.of(self._settings, error)
        trouble = str(error) if where == "broker" else f"intake from {where} is paused: {error}"
        if self._troubles.get(where) != trouble:
            log.error("%s", trouble, exc_info=not isinstance(error, NextlookError))
        self._troubles[where] = trouble


async def _cancel(tasks: Collection[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
