"""Reading a search to its end, and telling whether its answer is whole."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from connectors.elastic.cluster import Cluster, ClusterError, explain

_KEPT_FOR = "15m"


def scroll(cluster: Cluster, path: str, search: dict[str, Any]) -> Iterator[Any]:
    """An answer for each page. It is the one consistent cursor that Elasticsearch and OpenSearch spell alike.

    Nearly every search fits one page, and gets no cursor: that would take a second request to close, which
    OpenSearch's read-only roles may not make, and a node allows only 500 to be open.
    """
    answer = cluster.request("POST", f"{path}/_search", search | {"track_total_hits": False})
    if len(answer["hits"]["hits"]) < search["size"]:
        yield answer
        return
    answer = cluster.request("POST", f"{path}/_search", search, scroll=_KEPT_FOR)
    try:
        yield answer
        while len(answer["hits"]["hits"]) == search["size"]:
            answer = cluster.request(
                "POST", "/_search/scroll", {"scroll": _KEPT_FOR, "scroll_id": answer["_scroll_id"]}
            )
            yield answer
    finally:
        with suppress(ClusterError):  # it expires by itself
            cluster.request("DELETE", "/_search/scroll", {"scroll_id": answer["_scroll_id"]})


def shortfall(answer: Any) -> str | None:
    """Why an answer lacks documents, if it does. It has status 200 even so, and a lost shard need not be `failed`."""
    shards = answer["_shards"]
    if answer["timed_out"]:
        return "the search timed out"
    if missing := shards["total"] - shards["successful"]:
        causes = [f": {explain(failure['reason'])}" for failure in shards.get("failures", ())]
        return f"{missing} of {shards['total']} shards did not answer{''.join(causes[:1])}"
    return None
