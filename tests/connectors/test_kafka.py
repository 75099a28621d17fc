"""The commit order, and each way in which it can fail, on a real broker."""

import asyncio
import os
from contextlib import asynccontextmanager

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import CorruptRecordException
from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import CoordinatorNotAvailableError
from pydantic import ValidationError

from connectors.kafka.checks import check_kafka
from connectors.kafka.connection import BrokerError, client_options
from connectors.kafka.messages import place_of, read_again
from connectors.kafka.publisher import Publisher, TooLargeError, publish_once
from connectors.kafka.reader import Gap, Reader
from connectors.kafka.topics import MESSAGE_BYTES, administering, create_topics, group_lag
from records.errors import NextlookError
from records.settings.kafka import KafkaSettings
from tests.support.service import eventually

pytestmark = pytest.mark.servers

VALUES = [b"%d" % number for number in range(30)]


class Member:
    """Keeps what a reader gives it. `before` can hold a batch up, or fail it."""

    def __init__(self, settings, before=None):
        self.values, self.gaps, self.lag = [], [], {}
        self._before = before
        self.reader = Reader(settings, self._handle, self._note_gap, lambda lag: setattr(self, "lag", lag))

    async def _handle(self, topic, records):
        if self._before:
            await self._before(topic)
        self.values += [record.value for record in records]

    async def _note_gap(self, gap):
        self.gaps.append(gap)


@asynccontextmanager
async def reading(settings, before=None):
    member = Member(settings, before)
    task = asyncio.create_task(member.reader.run())
    try:
        yield member
    finally:
        task.cancel()
        await asyncio.wait([task])


def until(check):
    return asyncio.to_thread(eventually, check)


def committed(settings):
    with administering(settings) as admin:
        return sum(found.offset for found in admin.list_group_offsets(settings.group)[settings.group].values())


def read_all(settings, count):
    async def read():
        async with reading(settings) as member:
            await until(lambda: len(member.values) >= count)
        return member

    return asyncio.run(read())


def test_a_failing_topic_is_neither_committed_nor_in_the_way_of_another(kafka_settings):
    broken, sound = (kafka_settings.topic("events", name) for name in ("broken", "sound"))
    publish_once(kafka_settings, broken, VALUES)
    publish_once(kafka_settings, sound, [b"sound"])
    mended = False

    async def before(topic):
        if topic == broken and not mended:
            raise NextlookError("no such profile")

    async def check():
        nonlocal mended
        async with reading(kafka_settings, before) as member:
            await until(lambda: member.values and member.lag == {broken: len(VALUES), sound: 0})
            assert member.reader.trouble == f"intake from {broken} is paused: no such profile"
            assert (member.values, await asyncio.to_thread(committed, kafka_settings)) == ([b"sound"], 1)
            assert await asyncio.to_thread(group_lag, kafka_settings) == member.lag
            mended = True
            await until(lambda: committed(kafka_settings) == len(VALUES) + 1 and not member.reader.trouble)
        assert sorted(member.values) == sorted([*VALUES, b"sound"])

    asyncio.run(check())


def test_records_that_a_failed_fetch_took_are_fetched_again(kafka_settings, monkeypatch):
    publish_once(kafka_settings, kafka_settings.topic("events", "a"), VALUES)
    getmany, failures = AIOKafkaConsumer.getmany, [CorruptRecordException("in the next partition")]

    async def fail_once(consumer, *partitions, **options):
        if (batch := await getmany(consumer, *partitions, **options)) and failures:
            raise failures.pop()
        return batch

    monkeypatch.setattr(AIOKafkaConsumer, "getmany", fail_once)
    assert sorted(read_all(kafka_settings, len(VALUES)).values) == sorted(VALUES)
    assert not failures


def test_a_member_that_waits_for_the_store_stays_in_its_group(kafka_settings):
    settings = kafka_settings.model_copy(update={"session_timeout_seconds": 1})
    publish_once(settings, settings.topic("events", "a"), VALUES)

    def members():
        with administering(settings) as admin:
            return [
                member["member_id"] for member in admin.describe_groups([settings.group])[settings.group]["members"]
            ]

    async def check():
        waiting, store_is_back = asyncio.Event(), asyncio.Event()

        async def before(_):
            waiting.set()
            await store_is_back.wait()

        async with reading(settings, before) as member:
            await waiting.wait()
            first = await asyncio.to_thread(members)
            await asyncio.sleep(3 * settings.session_timeout_seconds)
            assert await asyncio.to_thread(members) == first != []
            store_is_back.set()
            await until(lambda: committed(settings) == len(VALUES))
        assert sorted(member.values) == sorted(VALUES)

    asyncio.run(check())


def test_offsets_lost_to_retention_are_a_gap_once(kafka_settings):
    settings = kafka_settings.model_copy(update={"partitions": 1})
    topic = settings.topic("events", "a")
    publish_once(settings, topic, VALUES[:5])
    assert not read_all(settings, 5).gaps
    publish_once(settings, topic, VALUES[5:])
    with administering(settings) as admin:
        admin.delete_records({TopicPartition(topic, 0): 20})
    member = read_all(settings, 10)
    assert (member.gaps, member.values) == ([Gap(topic, 0, 5, 20)], VALUES[20:])
    kept, deleted = place_of(topic, 0, 21), place_of(topic, 0, 19)
    found = asyncio.run(read_again(settings, [deleted, kept, "alerts.csv:3"]))
    assert [(message.place, message.body) for message in found] == [(kept, VALUES[21])]


def test_transactions_leave_no_lag_and_their_markers_are_no_gap(kafka_settings):
    settings = kafka_settings.model_copy(update={"partitions": 1})
    topic = settings.topic("events", "a")
    create_topics(settings, [topic])

    async def check():
        producer = AIOKafkaProducer(**client_options(settings), transactional_id=topic)
        async with producer, reading(settings) as member:
            for value, end in ((b"kept", producer.commit_transaction), (b"aborted", producer.abort_transaction)):
                await producer.begin_transaction()
                await producer.send_and_wait(topic, value)
                await end()
            await until(lambda: committed(settings) == 4)  # each message, and the marker after it
        assert member.values == [b"kept"]

    asyncio.run(check())
    with administering(settings) as admin:
        admin.delete_records({TopicPartition(topic, 0): 4})
    publish_once(settings, topic, [b"later"])
    assert (group_lag(settings), read_all(settings, 1).gaps) == ({topic: 1}, [])


def test_a_named_topic_is_read_once_it_exists(kafka_settings):
    topic = f"{kafka_settings.topic_prefix}-from-the-siem"
    settings = kafka_settings.model_copy(update={"topics": {topic: "suricata"}})

    async def check():
        async with reading(settings) as member:
            await until(lambda: f"{topic} does not exist" in (member.reader.trouble or ""))
            await asyncio.to_thread(publish_once, settings, topic, VALUES)
            await until(lambda: len(member.values) == len(VALUES) and not member.reader.trouble)

    asyncio.run(check())


def test_a_value_that_is_too_large_costs_no_other(kafka_settings):
    topic = kafka_settings.topic("events", "a")
    with administering(kafka_settings) as admin:
        admin.create_topics([topic])  # with the broker's own limit
    values = [b"before", os.urandom(2 << 20), b"between", bytes(MESSAGE_BYTES), b"after"]
    with pytest.raises(TooLargeError) as raised:
        publish_once(kafka_settings, topic, values)
    assert raised.value.positions == [1, 3]
    assert read_all(kafka_settings, 3).values == values[::2]


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_tls_and_sasl(servers, kafka_settings, prefix, mechanism):
    settings = servers.secure_kafka(prefix, sasl_mechanism=mechanism)
    publish_once(settings, settings.topic("events", "a"), VALUES)
    assert sorted(read_all(settings, len(VALUES)).values) == sorted(VALUES)


def test_a_missing_permission_is_named(servers, prefix):
    settings = servers.secure_kafka(prefix, username="guest", sasl_mechanism="PLAIN")

    async def check():
        async with reading(settings) as member, Publisher(settings) as publisher:
            with pytest.raises(BrokerError, match="grant this user Describe"):
                await publisher.publish(settings.topic("events", "a"), VALUES)
            await until(lambda: "grant this user Read on the group" in (member.reader.trouble or ""))

    asyncio.run(check())


def test_a_context_topic_has_one_partition_and_is_made_once(kafka_settings):
    topics = [kafka_settings.topic(stage, "a") for stage in ("context", "derived")]
    assert (create_topics(kafka_settings, topics), create_topics(kafka_settings, topics)) == (topics, [])
    with administering(kafka_settings) as admin:
        assert {t["name"]: len(t["partitions"]) for t in admin.describe_topics(topics)} == {topics[0]: 1, topics[1]: 3}


def test_the_check_waits_for_a_new_clusters_coordinator(kafka_settings, monkeypatch):
    describe, refusals = KafkaAdminClient.describe_groups, [CoordinatorNotAvailableError()] * 2

    def not_at_once(*arguments, **options):
        if refusals:
            raise refusals.pop()
        return describe(*arguments, **options)

    monkeypatch.setattr(KafkaAdminClient, "describe_groups", not_at_once)
    findings = list(check_kafka(kafka_settings, []))
    assert not any(finding.remedy for finding in findings)
    assert any("has 0 workers" in finding.text for finding in findings)


@pytest.mark.parametrize(
    "settings",
    [
        {"bootstrap_servers": "kafka://broker:9092"},
        {"username": "me"},
        {"username": "me", "password": "secret", "security_protocol": "PLAINTEXT"},
        {"ca_file": "ca.pem", "security_protocol": "PLAINTEXT"},
        {"suggestions_topic": "nextlook.events.unsw"},
        {"topics": {"alerts": "unsw"}, "feedback_topic": "alerts"},
    ],
)
def test_unsound_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        KafkaSettings(**settings)
