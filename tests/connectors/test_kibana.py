"""Kibana itself is not run. These check what can be known without it."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from connectors.elastic.documents import fields
from connectors.kibana import check_kibana, import_objects, saved_objects
from connectors.tables import all_tables
from records.errors import NextlookError
from records.settings.elasticsearch import ElasticsearchSettings
from records.settings.server import ServerSettings

FILE = saved_objects("soc", "https://console.example", ["email", "mail-eu"])
OBJECTS = {(saved["type"], saved["id"]): saved for saved in map(json.loads, FILE.splitlines())}
MAPPINGS = {f"soc-{table.name}": fields(table) for table in all_tables()}


def of_type(kind):
    return [saved for saved in OBJECTS.values() if saved["type"] == kind]


def queried(query):
    return re.findall(r"([@\w.]+):", query["query"])


def test_ids_are_unique_and_every_reference_resolves():
    assert len(OBJECTS) == len(FILE.splitlines())
    assert {(link["type"], link["id"]) for saved in OBJECTS.values() for link in saved["references"]} == {
        key for key in OBJECTS if key[0] != "dashboard"
    }
    assert len(of_type("dashboard")) == 3
    for board in of_type("dashboard"):
        panels = json.loads(board["attributes"]["panelsJSON"])
        named = {(panel["type"], f"{panel['panelIndex']}:{panel['panelRefName']}") for panel in panels}
        assert named == {(link["type"], link["name"]) for link in board["references"]}


def test_data_views_name_mapped_fields_and_no_index_of_secrets():
    views = [view["attributes"] for view in of_type("index-pattern")]
    assert {view["title"] for view in views} == {
        f"soc-{n}" for n in ("events", "verdicts", "dead_letters", "gaps", "bundles")
    }
    for view in views:
        mapping = MAPPINGS[view["title"]]
        assert mapping[view["timeFieldName"]]["type"] == "date"
        assert {*json.loads(view["fieldAttrs"]), *json.loads(view["fieldFormatMap"])} <= mapping.keys()


@pytest.mark.parametrize("search", of_type("search"), ids=lambda saved: saved["id"])
def test_lists_use_mapped_fields(search):
    (link,), attributes = search["references"], search["attributes"]
    source = json.loads(attributes["kibanaSavedObjectMeta"]["searchSourceJSON"])
    assert source["indexRefName"] == link["name"]
    assert {*attributes["columns"], attributes["sort"][0][0], *queried(source["query"])} <= MAPPINGS[link["id"]].keys()


@pytest.mark.parametrize("chart", of_type("lens"), ids=lambda saved: saved["id"])
def test_charts_use_fields_of_the_type_that_they_need(chart):
    (link,), state = chart["references"], chart["attributes"]["state"]
    mapping, (drawn,) = MAPPINGS[link["id"]], state["visualization"]["layers"]
    assert link["name"] == f"indexpattern-datasource-layer-{drawn['layerId']}"
    columns = state["datasourceStates"]["formBased"]["layers"][drawn["layerId"]]["columns"]
    assert {drawn["xAccessor"], drawn.get("splitAccessor", "x"), *drawn["accessors"]} == columns.keys()
    assert set(queried(state["query"])) <= mapping.keys()
    for column in columns.values():
        if needed := {"terms": "keyword", "date_histogram": "date", "median": "double"}.get(column["operationType"]):
            assert mapping[column["sourceField"]]["type"] == needed
            assert mapping[column["sourceField"]].get("doc_values", True)


def test_the_queue_is_by_risk_and_links_to_the_console():
    queue = OBJECTS["search", "soc-queue"]["attributes"]
    assert queue["sort"] == [["event.risk_score", "desc"]]
    assert {"nextlook.plan", "nextlook.top_evidence"} < set(queue["columns"])
    formats = json.loads(OBJECTS["index-pattern", "soc-events"]["attributes"]["fieldFormatMap"])
    assert formats[queue["columns"][0]]["params"]["urlTemplate"] == "https://console.example/#/event/{{value}}"


def test_the_shipped_file_is_current():
    """`nextlook setup --kibana-file kibana/nextlook.ndjson` writes it."""
    shipped = Path(__file__).parents[2] / "kibana" / "nextlook.ndjson"
    assert shipped.read_bytes() == saved_objects("nextlook", ServerSettings().console_url, ["email"])


def test_views_are_found_in_a_space_that_gave_them_other_ids(monkeypatch):
    listed = {"data_view": [{"id": "0b6a3a1e", "title": "nextlook-events"}]}
    monkeypatch.setattr("connectors.kibana.api._request", lambda *_: listed)
    assert [finding.remedy for finding in check_kibana(ElasticsearchSettings())] == [None]


def test_an_import_that_answers_200_with_errors_is_a_failure():
    seen = {}

    class StandIn(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.update(path=self.path, headers=self.headers, body=self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"success": false, "errors": [{"id": "soc-queue", "error": {"type": "conflict"}}]}')

    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        settings = ElasticsearchSettings(kibana_url=f"http://127.0.0.1:{server.server_port}/s/soc/", api_key="key")
        with pytest.raises(NextlookError, match=r"refused soc-queue \(conflict\)"):
            import_objects(settings, FILE)
    assert seen["path"] == "/s/soc/api/saved_objects/_import?overwrite=true"
    assert (seen["headers"]["authorization"], seen["headers"]["kbn-xsrf"]) == ("ApiKey key", "true")
    assert FILE in seen["body"]
