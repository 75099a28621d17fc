"""What `nextlook doctor` asks of Kafka. It reads and writes no message."""

import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from kafka.errors import GroupAuthorizationFailedError, RetriableError

from connectors.findings import Finding
from connectors.kafka.connection import BrokerError, tls_context
from connectors.kafka.topics import administering, group_lag
from records.settings.kafka import KafkaSettings

_COORDINATOR_SECONDS = 15


def check_kafka(settings: KafkaSettings, needed: Sequence[str]) -> Iterator[Finding]:
    """`needed` names the topics that `nextlook setup` would create."""
    addresses = [_reach(settings, address) for address in (settings.bootstrap_servers or "").split(",")]
    yield from addresses
    if all(finding.remedy for finding in addresses):
        return
    try:
        with administering(settings) as admin:
            yield Finding(f"Kafka: signed in over {settings.protocol}")
            yield _group(admin, settings)
            yield from _topics(admin, settings, needed)
    except BrokerError as error:
        # The libraries report a refused password as they do a dead broker, but this one has just answered.
        if "bootstrap from" not in str(error):
            raise
        remedy = "check security_protocol, username, password and sasl_mechanism against the listener's"
        yield Finding(f"Kafka: the broker answers, but refuses this client over {settings.protocol}", remedy)


def _reach(settings: KafkaSettings, address: str) -> Finding:
    parts = urlsplit(f"//{address}")
    try:
        with socket.create_connection((parts.hostname, parts.port or 9092), timeout=5) as connection:
            if settings.protocol.endswith("SSL"):
                tls_context(settings).wrap_socket(connection, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        remedy = "set ca_file to the authority that signed it, and use a host name that it lists"
        return Finding(f"Kafka: the certificate of {address} is not trusted: {error.verify_message}", remedy)
    except (OSError, ValueError) as error:
        remedy = "check that the broker runs, and bootstrap_servers and security_protocol"
        return Finding(f"Kafka: {address} cannot be reached over {settings.protocol}: {error}", remedy)
    return Finding(f"Kafka: {address} answers")


def _group(admin: Any, settings: KafkaSettings) -> Finding:
    with suppress(GroupAuthorizationFailedError):
        group = _describe_group(admin, settings.group)
        granted = group["authorized_operations"]  # None until a worker has joined
        if granted is None or "READ" in granted:
            members, lag = len(group["members"]), sum(group_lag(settings).values())
            return Finding(f"Kafka: the group {settings.group} has {members} workers, and {lag:,} messages to read")
    return Finding(f"Kafka: this user may not join the group {settings.group}", "grant it Read on the group")


def _describe_group(admin: Any, name: str) -> Any:
    """A new cluster makes its topic of offsets only when asked for a group, and until then has no coordinator."""
    give_up = time.monotonic() + _COORDINATOR_SECONDS
    while True:
        try:
            return admin.describe_groups([name], include_authorized_operations=True)[name]
        except RetriableError:
            if time.monotonic() > give_up:
                raise
            time.sleep(0.25)


def _topics(admin: Any, settings: KafkaSettings, needed: Sequence[str]) -> Iterator[Finding]:
    existing = {topic["name"]: topic for topic in admin.describe_topics()}
    if absent := [name for name in needed if name not in existing]:
        remedy = "run nextlook setup as a user who may create them, and grant this one Describe"
        yield Finding(f"Kafka: these topics do not exist or are hidden: {', '.join(absent)}", remedy)
    ours = [name for name in existing if name in needed or settings.route(name)]
    faults = [fault for name in ours for fault in _topic_faults(settings, existing[name])]
    yield from faults
    if not (faults or absent):
        yield Finding(f"Kafka: {len(ours)} topics are in order")


def _topic_faults(settings: KafkaSettings, topic: dict[str, Any]) -> Iterator[Finding]:
    name = topic["name"]
    stage, _ = settings.route(name) or (None, None)
    internal = stage in ("context", "derived")
    wanted = {"READ", "WRITE"} if internal else {"WRITE"} if name == settings.suggestions_topic else {"READ"}
    if lacking := wanted - set(topic["authorized_operations"]):
        yield Finding(f"Kafka: this user cannot use {name}", f"grant it {' and '.join(sorted(lacking)).title()}")
    if any(partition["leader_id"] < 0 for partition in topic["partitions"]):
        yield Finding(f"Kafka: a partition of {name} has no leader", "bring its brokers back")
