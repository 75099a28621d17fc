"""What the contract does not cover: signing in, and a cluster that is unwell."""

import multiprocessing
from base64 import b64encode
from contextlib import closing

import pytest
from pydantic import SecretStr, ValidationError

from connectors.elastic import ElasticStore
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
