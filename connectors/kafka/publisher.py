"""Sending to topics."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from connectors.kafka.connection import BrokerError, client_options
from connectors.kafka.topics import MESSAGE_BYTES, create_topics
from records.errors import NextlookError
from records.settings.kafka import KafkaSettings

_TIMEOUT_SECONDS = 15
# Well under the brokers' default limit. A larger message travels alone, so its refusal costs no other.
_BATCH_BYTES = 512 << 10


class TooLargeError(NextlookError):
    """The topic will never take some of the values. All the others were written."""

    def __init__(self, topic: str, positions: list[int]) -> None:
        super().__init__(
            f"a message is too large for the topic {topic}; raise its max.message.bytes to {MESSAGE_BYTES}"
        )
        self.positions = positions


class Publisher:
    """Connects, and creates a topic, when first needed. Use it with `async with`."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._producer: Any = None
        self._topics: set[str] = set()
        self._preparing = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def publish(
        self, topic: str, values: Sequence[bytes], keys: Sequence[str] | None = None, *, partition: int | None = None
    ) -> None:
        """Return once every in-sync replica has the values. After a `BrokerError`, any of them may have arrived."""
        try:
            producer = await self._prepared(topic)
            async with asyncio.timeout(4 * _TIMEOUT_SECONDS):
                sent = [
                    await self._send(producer, topic, value, keys[position].encode() if keys else None, partition)
                    for position, value in enumerate(values)
                ]
                results = await asyncio.gather(*sent, return_exceptions=True)
            failures = {position: result for position, result in enumerate(results) if isinstance(result, Exception)}
            for failure in failures.values():
                if not isinstance(failure, MessageSizeTooLargeError):
                    raise failure
        except (KafkaError, OSError) as error:
            self._topics.discard(topic)  # it may have been deleted
            raise BrokerError.of(self._settings, error) from error
        if failures:
            raise TooLargeError(topic, list(failures))

    async def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with suppress(TimeoutError):  # whatever is unsent has not been confirmed to anyone
                await asyncio.wait_for(producer.stop(), 2)

    async def _prepared(self, topic: str) -> Any:
        async with self._preparing:
            if topic not in self._topics:
                await asyncio.to_thread(create_topics, self._settings, [topic])
                self._topics.add(topic)
            if self._producer is None:
                self._producer = AIOKafkaProducer(
                    **client_options(self._settings),
                    acks="all",
                    compression_type="lz4",
                    max_batch_size=_BATCH_BYTES,
                    max_request_size=MESSAGE_BYTES,
                    request_timeout_ms=1000 * _TIMEOUT_SECONDS,
                )
                try:
                    await self._producer.start()
                except BaseException:
                    await self.close()
                    raise
            return self._producer

    @staticmethod
    async def _send(producer: Any, topic: str, value: bytes, key: bytes | None, partition: int | None) -> Any:
        """The future of the broker's answer. The client's own refusal of a size takes the same form."""
        try:
            return await producer.send(topic, value, key, partition)
        except MessageSizeTooLargeError as error:
            refused = asyncio.get_running_loop().create_future()
            refused.set_exception(error)
            return refused


def publish_once(settings: KafkaSettings, topic: str, values: Sequence[bytes], *, partition: int | None = None) -> None:
    """For an occasional message, from a thread that has no event loop."""

    async def publish() -> None:
        async with Publisher(settings) as publisher:
            await publisher.publish(topic, values, partition=partition)

    asyncio.run(publish())
