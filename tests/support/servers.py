"""Fixtures for the real servers of scripts/servers. Each test gets a prefix of its own, and leaves nothing behind."""

import os
import secrets
import shlex
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from records.settings.elasticsearch import ElasticsearchSettings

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
            reason = f"the server behind {name} is not running: use scripts/servers start"
            pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
        return self._variables[name]

    def elasticsearch(self, prefix):
        return ElasticsearchSettings(
            url=self["NEXTLOOK_ELASTICSEARCH__URL"],
            username="writer",
            password=self["SERVERS_PASSWORD"],
            ca_file=self["SERVERS_CA_FILE"],
            index_prefix=prefix,
        )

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
