"""What `nextlook doctor` asks of the search cluster. It creates and writes nothing."""

from collections.abc import Iterator

from connectors.elastic.cluster import ClusterError
from connectors.elastic.store import ElasticStore
from connectors.findings import Finding
from connectors.tables import all_tables
from records.settings.elasticsearch import ElasticsearchSettings

CLUSTER_PRIVILEGES = ["monitor"]
INDEX_PRIVILEGES = ["create_index", "manage", "read", "write"]


def check_cluster(store: ElasticStore, settings: ElasticsearchSettings) -> Iterator[Finding]:
    pattern = store.indices.pattern
    if lacking := _lacking_privileges(store, pattern):
        yield Finding("Elasticsearch: this user lacks privileges", f"grant {', '.join(lacking)}")
        return
    about = store.cluster.request("GET", "/_nodes/_local", filter_path="nodes.*.version,nodes.*.build_flavor")
    (node,) = about["nodes"].values()
    product, oldest = ("Elasticsearch", 8) if "build_flavor" in node else ("OpenSearch", 2)
    too_old = int(node["version"].split(".")[0]) < oldest
    remedy = "use Elasticsearch 8 or OpenSearch 2, or later" if too_old else None
    yield Finding(f"{product} {node['version']} answers at {settings.url}", remedy)

    if absent := [store.indices.name(table) for table in all_tables() if store.indices.lacking(table) != []]:
        yield Finding(f"{product}: these indices are missing or out of date: {', '.join(absent)}", "run nextlook setup")
        return
    for index, found in store.cluster.request("GET", f"/{pattern}/_settings/index.blocks.*").items():
        if blocks := [name for name, value in found["settings"]["index"]["blocks"].items() if value == "true"]:
            remedy = f"free disk space, or set index.blocks.{blocks[0]} to null"
            yield Finding(f"{product}: {index} is blocked, so intake is paused", remedy)
    rows = store.cluster.request("GET", f"/_cat/indices/{pattern}", format="json", h="index,health,status")
    if unwell := [row["index"] for row in rows if row["health"] == "red" or row["status"] != "open"]:
        remedy = "open them, or ask _cluster/allocation/explain why a shard is missing"
        yield Finding(f"{product}: these indices are closed or red: {', '.join(unwell)}", remedy)
    else:
        yield Finding(f"{product}: {len(rows)} indices are open, with every shard")


def _lacking_privileges(store: ElasticStore, pattern: str) -> list[str]:
    wanted = {"cluster": CLUSTER_PRIVILEGES, "index": [{"names": [pattern], "privileges": INDEX_PRIVILEGES}]}
    try:
        held = store.cluster.request("POST", "/_security/user/_has_privileges", wanted)
    except ClusterError as error:
        if error.status in (None, 401):
            raise
        return []  # OpenSearch, and a cluster without security, have no such question
    places = {"the cluster": held["cluster"], pattern: held["index"][pattern]}
    return [f"{name} on {place}" for place, found in places.items() for name, granted in found.items() if not granted]
