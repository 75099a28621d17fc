"""Each table's index and its versioned template."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from connectors.elastic.cluster import Cluster, ClusterError
from connectors.elastic.documents import fields, mapping
from connectors.store import FORMAT_VERSION, Table
from connectors.tables.events import EVENTS
from records.errors import NextlookError
from records.settings.elasticsearch import ElasticsearchSettings


class Indices:
    """A table is one index, never rolled over: an id is unique only within an index, and ids drop redeliveries."""

    def __init__(self, cluster: Cluster, settings: ElasticsearchSettings) -> None:
        self._cluster = cluster
        self._settings = settings
        self._ready: set[Table] = set()
        self.pattern = f"{settings.index_prefix}-*"

    def name(self, table: Table) -> str:
        return f"{self._settings.index_prefix}-{table.name}"

    def ready(self, table: Table) -> str:
        """The name of the table's index, which now exists and has every column."""
        if table not in self._ready:
            lacking = self.lacking(table)
            if lacking is None or lacking:
                self._install(table, create=lacking is None)
            self._await_shards(table)
            self._ready.add(table)
        return self.name(table)

    def forget(self) -> None:
        """Look at the indices afresh, since one has gone."""
        self._ready.clear()

    def lacking(self, table: Table) -> list[str] | None:
        """The fields that the index lacks, or None if there is no index. Raises if the index cannot be used."""
        index = self.name(table)
        try:
            (found,) = (entry["mappings"] for entry in self._cluster.request("GET", f"/{index}/_mapping").values())
        except ClusterError as error:
            if error.kind == "index_not_found_exception":
                return None
            raise
        version = found.get("_meta", {}).get("format_version")
        if version is None:
            raise NextlookError(f"the index {index} is not Nextlook's; remove it, or set another index_prefix")
        if version > FORMAT_VERSION:
            raise NextlookError(f"the index {index} has format {version}, from a newer Nextlook; upgrade this one")
        return sorted(fields(table).keys() - set(_leaves(found)))

    def put_template(self, table: Table) -> None:
        """With it, an index that the cluster creates by itself, after someone deletes ours, is still right."""
        index = self.name(table)
        template = {"index_patterns": [index], "priority": 500, "version": FORMAT_VERSION}
        self._cluster.request("PUT", f"/_index_template/{index}", template | {"template": self._definition(table)})

    def _install(self, table: Table, *, create: bool) -> None:
        index = self.name(table)
        try:
            self.put_template(table)
        except ClusterError as error:
            if error.status != 403:  # templates need a cluster privilege, which only `nextlook setup` insists on
                raise
        if create:
            try:
                self._cluster.request("PUT", f"/{index}", self._definition(table))
                return
            except ClusterError as error:
                if error.kind != "resource_already_exists_exception":
                    raise
        self._cluster.request("PUT", f"/{index}/_mapping", mapping(table))

    def _await_shards(self, table: Table) -> None:
        """An index that someone else is creating has a mapping a moment before it can be read."""
        for _ in range(40):
            try:
                self._cluster.request(
                    "GET", f"/{self.name(table)}/_search", size=0, allow_partial_search_results="false"
                )
                return
            except ClusterError as error:
                if error.kind != "search_phase_execution_exception":
                    return  # the request that follows will say what is wrong
                time.sleep(0.05)

    def _definition(self, table: Table) -> dict[str, Any]:
        settings = {
            "number_of_shards": self._settings.shards if table.name == EVENTS.name else 1,
            "auto_expand_replicas": "0-1",
            "refresh_interval": "1s",  # stated, or an index that nobody has searched lately stops refreshing
        }
        return {"settings": settings, "mappings": mapping(table)}


def _leaves(parent: Mapping[str, Any], path: str = "") -> Iterator[str]:
    for name, field in parent.get("properties", {}).items():
        yield from _leaves(field, f"{path}{name}.") if "properties" in field else [path + name]
