"""Kafka's records as messages, and the way back from a message's place to its record."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from connectors.kafka.connection import BrokerError, client_options
from records.messages import Message
from records.settings.kafka import KafkaSettings

_PLACE = re.compile(r"kafka:([\w.-]+):(\d{1,9}):(\d{1,18})")


class Fetched(Protocol):
    topic: str
    partition: int
    offset: int
    timestamp: int
    value: bytes | None


def place_of(topic: str, partition: int, offset: int) -> str:
    return f"kafka:{topic}:{partition}:{offset}"


def to_message(record: Fetched) -> Message:
    """The time is part of the stamp, because a topic that is made again has the same offsets."""
    place = place_of(record.topic, record.partition, record.offset)
    return Message(record.value or b"", place, f"{place}@{record.timestamp}")


async def read_again(settings: KafkaSettings, places: Sequence[str]) -> list[Message]:
    """The messages at those of the places that are on a topic of events, and that Kafka still has."""
    wanted = [found for found in map(_PLACE.fullmatch, places) if found and settings.route(found[1])]
    if not (wanted and settings.bootstrap_servers):
        return []
    messages = []
    consumer = AIOKafkaConsumer(**client_options(settings), auto_offset_reset="none", fetch_max_wait_ms=10)
    try:
        await consumer.start()
        topics = await consumer.topics()
        for found in (found for found in wanted if found[1] in topics):
            partition, offset = TopicPartition(found[1], int(found[2])), int(found[3])
            consumer.assign([partition])
            consumer.seek(partition, offset)
            with suppress(OffsetOutOfRangeError):
                records = (await consumer.getmany(timeout_ms=5000, max_records=1)).get(partition, [])
                messages += [to_message(record) for record in records if record.offset == offset]
    except KafkaError as error:
        raise BrokerError.of(settings, error) from error
    finally:
        await consumer.stop()
    return messages
