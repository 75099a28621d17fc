"""What the contract does not cover: signing in, and a cluster that is unwell."""

import multiprocessing
import socket
from base64 import b64encode
from contextlib import closing

import certifi
import pytest
from pydantic import SecretStr, ValidationError

from connectors.elastic import ElasticStore
from connectors.elastic.disks import flood_stage, node_disks
from connectors.elastic.documents import fields
from connectors.store import FORMAT_VERSION, Kind, Mentions, StoreUnavailableError, Table
from connectors.tables import all_tables
from records.errors import NextlookError
from records.settings.elasticsearch import ElasticsearchSettings
from tests.support.faulty_proxy import FaultyProxy

pytestmark = pytest.mark.servers

NOTES = Table("notes", {"rule": Kind.KEYWORD, "title": Kind.TEXT, "size": Kind.INTEGER, "text": Kind.DOCUMENT})
ROWS = [{"id": f"{number}", "text": b"x" * 1000} for number in range(40)]


@pytest.fixture(params=["elasticsearch", "opensearch"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxied(opensearch_settings):
    with FaultyProxy(opensearch_settings.url) as proxy:
        settings = opensearch_settings.model_copy(update={"url": proxy.url})
        with closing(ElasticStore(settings)) as store:
            store.count(NOTES, {})
            yield store, proxy


def test_rejected_items_are_handed_back_and_the_others_kept(proxied):
    store, proxy = proxied
    store.add(NOTES, ROWS[:1])
    proxy.rejected_share = 0.5
    with pytest.raises(StoreUnavailableError, match="429") as raised:
        store.add(NOTES, ROWS)
    assert raised.value.added.existing == {"0"}
    assert 0 < len(raised.value.remaining) == len(ROWS) - store.count(NOTES, {})
    proxy.rejected_share = 0
    assert not store.add(NOTES, raised.value.remaining).existing
    assert store.count(NOTES, {}) == len(ROWS)


def test_a_request_that_is_too_large_is_split_until_only_the_culprit_is_refused(proxied):
    store, proxy = proxied
    proxy.largest_request = 10_000
    added = store.add(NOTES, [*ROWS[:20], {"id": "huge", "text": b"x" * 20_000}, *ROWS[20:]])
    assert list(added.refused) == ["huge"]
    assert "413" in added.refused["huge"]
    assert store.count(NOTES, {}) == len(ROWS)


@pytest.mark.parametrize("status", [400, 401, 403, 429, 503])
def test_a_failed_request_never_refuses_a_row(proxied, status):
    store, proxy = proxied
    proxy.status = status
    with pytest.raises(StoreUnavailableError, match=str(status)) as raised:
        store.add(NOTES, ROWS)
    assert (raised.value.remaining, raised.value.added.refused) == (ROWS, {})


@pytest.mark.parametrize(
    ("endpoint", "method", "remedy"), [("_block/write", "PUT", "block"), ("_close", "POST", "open")]
)
def test_a_blocked_or_closed_index_never_refuses_a_row(either, endpoint, method, remedy):
    either.cluster.request(method, f"/{either.indices.ready(NOTES)}/{endpoint}")
    with pytest.raises(StoreUnavailableError, match=remedy) as raised:
        either.add(NOTES, ROWS)
    assert (raised.value.remaining, raised.value.added.refused) == (ROWS, {})


def test_a_search_that_fails_inside_an_answer_does_not_pass_for_no_rows(either):
    either.cluster.request("POST", f"/{either.indices.ready(NOTES)}/_close")
    with pytest.raises(StoreUnavailableError, match="open the index"):
        either.find_each(NOTES, [({}, [])], 1)


def test_only_a_rows_own_fault_refuses_it(either):
    awkward = [{"id": "i" * 2000, "rule": "é" * 40_000}, {"id": "", "title": "Ran Evil.exe on a port-scan"}]
    added = either.add(NOTES, [*awkward, {"id": "size", "size": "large"}, {"id": "text", "text": b"\xff"}])
    assert added.refused.keys() == {"size", "text"}
    assert either.get(NOTES, ["i" * 2000], ["rule"]) == {"i" * 2000: awkward[0]}
    assert either.find(NOTES, {"title": Mentions("EVIL port-scan")}, [], 5, []) == [{"id": ""}]


def test_an_api_key_that_the_cluster_does_not_accept_loses_no_row(elasticsearch_settings):
    key = b64encode(b"an-id:withdrawn").decode()
    settings = elasticsearch_settings.model_copy(update={"api_key": SecretStr(key), "username": None, "password": None})
    with pytest.raises(StoreUnavailableError, match="401") as raised, closing(ElasticStore(settings)) as store:
        store.add(NOTES, ROWS)
    assert "unable to authenticate with provided credentials" in str(raised.value)  # so it read the header as a key
    assert key not in str(raised.value)
    assert not raised.value.added.refused


@pytest.mark.parametrize("change", ["authority", "host"])
def test_certificates_are_verified(elasticsearch_settings, change):
    other_name = {"url": elasticsearch_settings.url.replace("127.0.0.1", "localhost")}
    settings = elasticsearch_settings.model_copy(update={"ca_file": None} if change == "authority" else other_name)
    with pytest.raises(StoreUnavailableError, match=r"TLS.*ca_file"), closing(ElasticStore(settings)) as store:
        store.count(NOTES, {})


def test_with_a_ca_file_no_public_authority_is_trusted(elasticsearch_settings, monkeypatch):
    monkeypatch.setattr("elastic_transport._node._http_urllib3.DEFAULT_CA_CERTS", str(elasticsearch_settings.ca_file))
    settings = elasticsearch_settings.model_copy(update={"ca_file": certifi.where()})
    with pytest.raises(StoreUnavailableError, match="TLS"), closing(ElasticStore(settings)) as store:
        store.count(NOTES, {})


def test_a_node_that_is_down_fails_no_request(opensearch_settings):
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))  # and never listens
        urls = f"http://127.0.0.1:{down.getsockname()[1]},{opensearch_settings.url}"
        with closing(ElasticStore(opensearch_settings.model_copy(update={"url": urls}))) as store:
            assert not store.add(NOTES, ROWS).existing
            assert store.count(NOTES, {}) == len(ROWS)


def test_a_short_scan_is_one_request_and_a_claim_forces_no_refresh(opensearch):
    table = Table("many", {"size": Kind.INTEGER}, bulk=True)
    index = opensearch.indices.ready(table)
    opensearch.cluster.request("PUT", f"/{index}/_settings", {"refresh_interval": -1})
    opensearch.modify(table, "a", lambda _: {"size": 1})
    assert list(opensearch.scan(table, {})) == []
    assert opensearch.cluster.request("GET", f"/{index}/_stats/search")["_all"]["total"]["search"]["scroll_total"] == 0


def test_only_the_disks_under_the_store_count(either):
    assert list(node_disks(either)) == []
    either.indices.ready(NOTES)
    assert len(list(node_disks(either))) == 1


def test_the_flood_stage_is_the_clusters_own(opensearch):
    opensearch.indices.ready(NOTES)
    ((_, _, usual),) = node_disks(opensearch)
    setting = "cluster.routing.allocation.disk.watermark.flood_stage"
    opensearch.cluster.request("PUT", "/_cluster/settings", {"persistent": {setting: "99%"}})
    try:
        ((_, _, raised),) = node_disks(opensearch)
    finally:
        opensearch.cluster.request("PUT", "/_cluster/settings", {"persistent": {setting: None}})
    assert 0 < raised < usual


@pytest.mark.parametrize(
    ("stage", "headroom", "gigabytes"),
    [("95%", "100GB", 100), ("95%", "-1", 200), ("0.9", "-1", 400), ("5gb", "-1", 5)],
)
def test_each_form_of_the_flood_stage(stage, headroom, gigabytes):
    name = "cluster.routing.allocation.disk.watermark.flood_stage"
    assert flood_stage({name: stage, f"{name}.max_headroom": headroom}, 4000 << 30) == gigabytes << 30


def test_forked_processes_do_not_share_a_connection(elasticsearch):
    def read(row_id):
        assert all(elasticsearch.get(NOTES, [row_id], []).keys() == {row_id} for _ in range(5))

    elasticsearch.add(NOTES, ROWS)
    children = [multiprocessing.get_context("fork").Process(target=read, args=[row["id"]]) for row in ROWS[:2]]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]


def test_an_index_of_a_newer_format_is_left_alone(opensearch, opensearch_settings):
    index = opensearch.indices.ready(NOTES)
    opensearch.cluster.request("PUT", f"/{index}/_mapping", {"_meta": {"format_version": FORMAT_VERSION + 1}})
    with pytest.raises(NextlookError, match="newer Nextlook"), closing(ElasticStore(opensearch_settings)) as store:
        store.add(NOTES, ROWS)
    assert opensearch.count(NOTES, {}) == 0


def test_an_index_that_gains_a_column_takes_todays_format(opensearch):
    index = opensearch.indices.name(NOTES)
    opensearch.cluster.request("PUT", f"/{index}", {"mappings": {"dynamic": False, "_meta": {"format_version": 1}}})
    opensearch.add(NOTES, ROWS)
    found = opensearch.cluster.request("GET", f"/{index}/_mapping")[index]["mappings"]
    assert found["_meta"] == {"format_version": FORMAT_VERSION}


def test_an_index_deleted_under_a_writer_comes_back_from_its_template(either):
    index = either.indices.ready(NOTES)
    either.cluster.request("DELETE", f"/{index}")
    either.add(NOTES, [{"id": "a", "rule": "Two Words"}])
    assert either.tally(NOTES, {}, "rule", 1) == {"Two Words": 1}
    (template,) = either.cluster.request("GET", f"/_index_template/{index}")["index_templates"]
    assert template["index_template"]["version"] == FORMAT_VERSION


@pytest.mark.parametrize("table", all_tables(), ids=lambda table: table.name)
def test_no_column_takes_the_place_of_another(table):
    names = fields(table)
    assert len(names) == len(table.columns) + 1
    assert not {name.rpartition(".")[0] for name in names} & names.keys()


@pytest.mark.parametrize(
    "settings",
    [{"url": "localhost:9200"}, {"url": "https://me:secret@host"}, {"username": "me"}, {"index_prefix": "A*"}],
)
def test_unsound_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        ElasticsearchSettings(**settings)
