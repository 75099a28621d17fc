import json
import time
from contextlib import closing

import pytest

from connectors.elastic import Cluster, alert_index
from connectors.polling import Turn, poll_states
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.triage.feedback import read_verdicts
from nextlook.jobs.polling import poll
from nextlook.labelling.closures import closure_label
from records.base import iso
from records.errors import NextlookError
from records.settings.siem import PollSettings
from tests.support.servers import variables
from tests.support.service import Home, eventually
from tests.support.siem import Soc, elastic

FIELDS = {
    "@timestamp": "date",
    "kibana.alert.workflow_status_updated_at": "date",
    "kibana.alert.workflow_tags": "keyword",
}


class Siem:
    """An index of Elastic Security alerts on a real server, and a Nextlook that polls it."""

    def __init__(self, server, cluster, home):
        self.cluster, self.index, self.soc = cluster, f"{server.index_prefix}-alerts", Soc(home)
        connection = server.model_dump(include={"url", "username", "password", "ca_file"})
        self.settings = PollSettings(**connection, index=f"{self.index}*", profile="elastic")
        mappings = {"dynamic": False, "properties": {name: {"type": kind} for name, kind in FIELDS.items()}}
        cluster.request("PUT", f"/{self.index}", {"settings": {"number_of_shards": 2}, "mappings": mappings})
        self.now, self.delivered = time.time() - 5, 0

    def write(self, *alerts):
        lines = (json.dumps(part) for a in alerts for part in ({"index": {"_id": a["kibana.alert.uuid"]}}, a))
        body = "\n".join([*lines, ""]).encode()
        assert not self.cluster.request("POST", f"/{self.index}/_bulk", body, refresh="true")["errors"]

    def change(self, uuid, status="closed", age=0, **workflow):
        changed = {"status_updated_at": iso(time.time()), "user": "u_1"}
        self.write(elastic(uuid, self.now - age, status=status, **changed | workflow))

    def poll(self, holder="one", deliver=None, **changes):
        settings = self.settings.model_copy(update=changes)
        poll(self.soc.runtime, Turn(self.soc.store, "siem", settings, holder), deliver or self._deliver)
        return {row["source_id"]: row["verdict"] for row in self.soc.store.scan(EVENTS, {})}

    def _deliver(self, messages):
        self.delivered += len(messages)
        self.soc.hold(messages, "elastic")()


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.servers) for name in ("elasticsearch", "opensearch")])
def siem(request, tmp_path):
    server = request.getfixturevalue(f"{request.param}_settings")
    with closing(Cluster(server)) as cluster:
        yield Siem(server, cluster, tmp_path)


def test_equal_late_future_and_odd_alerts_are_all_found(siem, monkeypatch):
    monkeypatch.setattr(alert_index, "_PAGE", 4)
    equal = [f"equal-{n}" for n in range(10)]
    siem.write(*(elastic(uuid, siem.now) for uuid in equal), elastic("ancient", siem.now - 3 * 86_400))
    siem.write(elastic("future", 9e9), elastic("odd", siem.now - 600) | {"message": "\ud800"})
    assert siem.poll().keys() == {*equal, "future", "odd"}
    siem.poll()
    assert siem.delivered == 12
    siem.write(elastic("equal-too", siem.now), elastic("late", siem.now - 20 * 3600))
    siem.soc.restart()
    assert siem.poll().keys() == {*equal, "future", "odd", "equal-too", "late"}
    (state,) = poll_states(siem.soc.store)
    assert (state["cursor"], state["error"]) == (pytest.approx(siem.now * 1000, abs=2), None)


def test_the_cursor_moves_only_past_what_was_delivered(siem):
    def refuse(_):
        raise NextlookError("no room")

    siem.write(elastic("a", siem.now))
    assert siem.poll(deliver=refuse) == {}
    assert poll_states(siem.soc.store)[0]["error"] == "no room"
    assert siem.poll(holder="another") == {}
    assert siem.poll() == {"a": None}


def test_a_lost_shard_is_reported_and_holds_up_no_other(siem):
    nowhere = {"settings": {"routing.allocation.require._name": "a node that has left"}}
    siem.cluster.request("PUT", f"/{siem.index}-lost", nowhere, wait_for_active_shards=0)
    siem.write(elastic("a", siem.now))
    assert siem.poll() == {"a": None}
    (state,) = poll_states(siem.soc.store)
    assert ("1 of 3 shards did not answer" in state["error"], state["polled"]) == (True, None)


@pytest.mark.servers
@pytest.mark.parametrize("siem", ["elasticsearch"], indirect=True)  # OpenSearch refuses it
def test_a_document_nested_as_deep_as_the_server_allows_is_kept_and_holds_up_nothing(siem):
    deep = json.dumps(elastic("deep", siem.now)).encode()[:-1] + b',"a":%b1%b}' % (b"[" * 990, b"]" * 990)
    lines = b'{"index":{}}\n%b\n' % deep
    assert not siem.cluster.request("POST", f"/{siem.index}/_bulk", lines, refresh="true")["errors"]
    siem.write(elastic("a", siem.now))
    assert "a" in siem.poll()
    assert siem.soc.store.count(EVENTS, {}) + siem.soc.store.count(DEAD_LETTERS, {}) == 2  # a letter on Python 3.11


def test_a_wrong_name_is_reported(siem):
    for changes, cause in (({"index": f"{siem.index}-none*"}, "has no index"), ({"time_field": "ts"}, "no date field")):
        siem.poll(**changes)
        assert cause in poll_states(siem.soc.store)[0]["error"]


def test_closures_become_verdicts_and_reopening_withdraws_them(siem):
    siem.write(*(elastic(uuid, siem.now - 100 + n) for n, uuid in enumerate("abcde")))
    siem.poll()
    siem.change("a", age=100, reason="false_positive")
    siem.change("b", age=99, reason="duplicate")
    siem.change("c", age=98, status_updated_at=(closed := iso(time.time())))
    siem.change("old", age=30 * 86_400, reason="true_positive")
    untouched = dict.fromkeys("bde")
    assert siem.poll() == {"a": "false_positive", "c": None, "old": "true_positive"} | untouched
    assert list(siem.soc.queue().values()) == [4]

    siem.change("a", "open", age=100, user="u_2")
    siem.change("c", age=98, status_updated_at=closed, tags=["Benign Positive"])
    assert siem.poll() == {"a": None, "c": "benign_positive", "old": "true_positive"} | untouched
    siem.change("old", age=30 * 86_400, reason="automated_closure")
    assert siem.poll()["old"] is None
    history = [(verdict.analyst, verdict.action) for verdict in read_verdicts(siem.soc.store, {})]
    assert sorted(history) == [("elastic:u_1", "label")] * 3 + [("elastic:u_1", "withdraw")] * 2


@pytest.mark.parametrize(
    ("status", "reason", "tags", "label"),
    [
        ("closed", "true_positive", ["False Positive"], "true_positive"),
        ("closed", None, ["False Positive", "Seen"], "false_positive"),
        ("closed", None, "pentest", "benign_positive"),
        ("closed", "other", ["False Positive"], None),
        ("closed", None, ["False Positive", "Duplicate"], None),
        ("closed", None, ["False Positive", "True Positive"], None),
        ("acknowledged", None, ["False Positive"], None),
        ("closed", None, [{"odd": 1}], None),
    ],
)
def test_what_a_closure_means(status, reason, tags, label):
    settings = PollSettings(url="https://siem.example", index="alerts", profile="elastic")
    settings = settings.model_copy(update={"tags": settings.tags | {"Pentest": "benign_positive"}})
    assert closure_label(settings, status, reason, tags) == label


@pytest.mark.servers
def test_the_service_polls_and_hands_its_turn_on(elasticsearch_settings, tmp_path):
    with closing(Cluster(elasticsearch_settings)) as cluster:
        siem = Siem(elasticsearch_settings, cluster, tmp_path)
        siem.change("a", reason="false_positive")
        home = Home(tmp_path, variables(siem__poll__siem=siem.settings.model_copy(update={"every": 0.2})))
        with home.serve():
            eventually(lambda: siem.soc.store.count(EVENTS, {"verdict": "false_positive"}))
            siem.write(elastic("b", siem.now))
            eventually(lambda: siem.soc.store.count(EVENTS, {}) == 2)
        siem.write(elastic("c", siem.now))
        assert siem.poll().keys() == {*"abc"}
