"""Topic administration."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, TopicAlreadyExistsError

from connectors.kafka.connection import BrokerError, client_options
from records.limits import EVENT_BYTES
from records.settings.kafka import KafkaSettings

MESSAGE_BYTES = 8 * EVENT_BYTES
"""The largest message on a topic that Nextlook creates: room for the largest event, escaped or with its features."""

_TIMEOUT_MS = 10_000


@contextmanager
def administering(settings: KafkaSettings) -> Iterator[Any]:
    options = client_options(settings) | {"request_timeout_ms": _TIMEOUT_MS, "bootstrap_timeout_ms": _TIMEOUT_MS // 2}
    try:
        with closing(KafkaAdminClient(**options)) as admin:
            yield admin
    except (KafkaError, OSError) as error:
        raise BrokerError.of(settings, error) from error


def create_topics(settings: KafkaSettings, topics: Iterable[str]) -> list[str]:
    """Create those that do not exist, and return them. One that exists is left as it is."""
    created = []
    with administering(settings) as admin:
        existing = set(admin.list_topics())
        replicas = min(3, len(admin.describe_cluster()["brokers"]))
        for topic in sorted(set(topics) - existing):
            stage, _ = settings.route(topic) or (None, None)
            definition = {
                "num_partitions": 1 if stage == "context" else settings.partitions,  # one partition, so one owner
                "replication_factor": replicas,
                "configs": {"max.message.bytes": str(MESSAGE_BYTES), "min.insync.replicas": str(max(1, replicas - 1))},
            }
            try:
                admin.create_topics({topic: definition})
            except TopicAlreadyExistsError:
                continue
            created.append(topic)
    return created


def group_lag(settings: KafkaSettings) -> dict[str, int]:
    """For each topic that the group has begun to read, the messages that it has not finished."""
    with administering(settings) as admin:
        committed = admin.list_group_offsets(settings.group)[settings.group]
        ends = admin.list_partition_offsets(dict.fromkeys(committed, OffsetSpec.LATEST)) if committed else {}
    lag: Counter[str] = Counter()
    for partition, end in ends.items():
        lag[partition.topic] += max(0, end.offset - committed[partition].offset)
    return dict(lag)
