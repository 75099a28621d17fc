"""Fixtures for the real servers of scripts/servers. Each test gets a prefix of its own, and leaves nothing behind."""

import asyncio
import json
import os
import secrets
import shlex
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from pydantic import SecretStr

from records.settings.elasticsearch import ElasticsearchSettings
from records.settings.kafka import KafkaSettings
from tests.support.needs import lacking

SCRIPT = Path(__file__).parents[2] / "scripts" / "servers"


class Servers:
    """One set of servers. A test that restarts them takes a set of its own, on another port."""

    def __init__(self, port=None):
        self._environment = os.environ | ({"SERVERS_PORT": str(port)} if port else {})
        self._look()

    def run(self, command, *names):
        subprocess.run([SCRIPT, command, *names], env=self._environment, check=True)
        self._look()

    def _look(self):
        output = subprocess.run([SCRIPT, "env"], env=self._environment, capture_output=True, text=True).stdout
        self._variables = dict(shlex.split(line)[1].split("=", 1) for line in output.splitlines())

    def __getitem__(self, name):
        if name not in self._variables:
            lacking(f"the server behind {name} is not running: use scripts/servers start")
        return self._variables[name]

    def elasticsearch(self, prefix):
        return ElasticsearchSettings(
            url=self["NEXTLOOK_ELASTICSEARCH__URL"],
            username="writer",
            password=self["SERVERS_PASSWORD"],
            ca_file=self["SERVERS_CA_FILE"],
            index_prefix=prefix,
        )

    def kafka(self, prefix):
        servers = self["NEXTLOOK_KAFKA__BOOTSTRAP_SERVERS"]
        return KafkaSettings(bootstrap_servers=servers, topic_prefix=prefix, group=prefix, partitions=3)

    def secure_kafka(self, prefix, **changes):
        secure = {"bootstrap_servers": self["SERVERS_KAFKA_TLS"], "ca_file": self["SERVERS_CA_FILE"]}
        user = {"username": "nextlook", "password": self["SERVERS_PASSWORD"]}
        return KafkaSettings(**self.kafka(prefix).model_dump() | secure | user | changes)

    def opensearch(self, prefix):
        return ElasticsearchSettings(url=self["SERVERS_OPENSEARCH_URL"], index_prefix=prefix)


@contextmanager
def removing_indices(settings):
    from connectors.elastic import Cluster

    try:
        yield settings
    finally:
        with closing(Cluster(settings)) as cluster:
            pattern = f"{settings.index_prefix}-*"
            if indices := cluster.request("GET", f"/{pattern}/_alias", expand_wildcards="all"):
                cluster.request("DELETE", "/" + ",".join(indices))
            if cluster.request("GET", f"/_cat/templates/{pattern}", format="json"):
                cluster.request("DELETE", f"/_index_template/{pattern}")


@pytest.fixture(scope="session")
def servers():
    return Servers()


@pytest.fixture
def prefix():
    return f"test{secrets.token_hex(4)}"


@pytest.fixture
def elasticsearch_settings(servers, prefix):
    """Elasticsearch, over TLS and with a password."""
    with removing_indices(servers.elasticsearch(prefix)) as settings:
        yield settings


@pytest.fixture
def opensearch_settings(servers, prefix):
    """OpenSearch, over plain HTTP."""
    with removing_indices(servers.opensearch(prefix)) as settings:
        yield settings


@contextmanager
def removing_topics(settings):
    from connectors.kafka.topics import administering

    try:
        yield settings
    finally:
        with administering(settings) as admin:
            if topics := [topic for topic in admin.list_topics() if topic.startswith(settings.topic_prefix)]:
                admin.delete_topics(topics)


@pytest.fixture
def kafka_settings(servers, prefix):
    """Kafka, in plain text. Topics whose names begin with `topic_prefix` are removed afterwards."""
    with removing_topics(servers.kafka(prefix)) as settings:
        yield settings


def variables(**sections):
    """Settings as the environment of a command: `variables(kafka=kafka_settings)`."""
    return {
        f"NEXTLOOK_{section}__{name}".upper(): _text(value)
        for section, settings in sections.items()
        for name, value in settings.model_dump(exclude_defaults=True).items()
    }


def _text(value):
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return json.dumps(value) if isinstance(value, dict) else str(value)


def read_topic(settings, topic):
    """Every value that is on the topic now."""
    from aiokafka import AIOKafkaConsumer

    from connectors.kafka.connection import client_options

    async def read():
        values = []
        async with AIOKafkaConsumer(topic, **client_options(settings), auto_offset_reset="earliest") as consumer:
            total = sum((await consumer.end_offsets(list(consumer.assignment()))).values())
            while len(values) < total:
                values.append((await consumer.getone()).value)
        return values

    return asyncio.run(read())
