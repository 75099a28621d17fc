"""How close a cluster's nodes are to refusing every write."""

from collections.abc import Iterator

from connectors.elastic.cluster import Cluster

_FLOOD_SHARE, _FLOOD_HEADROOM = 0.05, 100 << 30
"""The default flood stage: 95% used, but never with more than this free."""


def node_disks(cluster: Cluster) -> Iterator[tuple[str, int, int]]:
    """Each data node's name, its free bytes, and the free bytes at which its indices become read-only."""
    for node in cluster.request("GET", "/_cat/allocation", format="json", bytes="b"):
        if node.get("disk.total"):
            flood = min(int(int(node["disk.total"]) * _FLOOD_SHARE), _FLOOD_HEADROOM)
            yield node["node"], int(node["disk.avail"]), flood
