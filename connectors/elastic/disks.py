"""How close a cluster's nodes are to refusing every write."""

import re
from collections.abc import Iterator, Mapping

from connectors.elastic.store import ElasticStore

_FLOOD = "cluster.routing.allocation.disk.watermark.flood_stage"


def node_disks(store: ElasticStore) -> Iterator[tuple[str, int, int]]:
    """Each node that holds a part of the store: its name, its free bytes, and those at which it becomes read-only."""
    cluster = store.cluster
    shards = cluster.request("GET", f"/_cat/shards/{store.indices.pattern}", format="json", h="node")
    holders = {shard["node"].partition(" -> ")[0] for shard in shards if shard["node"]}
    layers = cluster.request(
        "GET", "/_cluster/settings", include_defaults="true", flat_settings="true", filter_path="*.*flood_stage*"
    )
    settings = layers.get("defaults", {}) | layers.get("persistent", {}) | layers.get("transient", {})
    for node in cluster.request("GET", "/_cat/allocation", format="json", bytes="b"):
        if node["node"] in holders and node.get("disk.total"):
            yield node["node"], int(node["disk.avail"]), flood_stage(settings, int(node["disk.total"]))


def flood_stage(settings: Mapping[str, str], disk: int) -> int:
    """The setting is a size that must stay free, or a share that may be used. Only Elasticsearch caps the headroom."""
    stage = settings.get(_FLOOD, "95%")
    if (size := _size(stage)) is not None:
        return size
    free = round(disk * (1 - (float(stage[:-1]) / 100 if stage.endswith("%") else float(stage))))
    headroom = _size(settings.get(f"{_FLOOD}.max_headroom", "-1"))
    return free if headroom is None else min(free, headroom)


def _size(text: str) -> int | None:
    found = re.fullmatch(r"([\d.]+) *([bkmgtp])b?", text.strip().lower())
    return int(float(found[1]) * 1024 ** "bkmgtp".index(found[2])) if found else None
