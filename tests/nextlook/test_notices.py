"""Scheduled batches, and the webhook and topic that tell of them."""

import base64
import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from connectors.tables.feedback import BATCH_RUNS, NOTICES
from connectors.webhook import send_next
from nextlook.labelling.schedule import run_if_due
from nextlook.settings import load_settings
from records.errors import NextlookError
from tests.support.labelling import Desk, ids
from tests.support.servers import read_topic
from tests.support.service import Home, eventually

KEY = bytes(range(32))
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"
YEARLY = {"profile": "demo", "cron": "0 9 1 7 *", "size": 4}


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + body
            expected = "v1," + base64.b64encode(hmac.new(KEY, signed, hashlib.sha256).digest()).decode()
            if self.headers["webhook-signature"] == expected:
                server.calls.append((self.path, json.loads(body)))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.calls, server.status = [], 204
        server.settings = {"batch_url": f"{url}/batch", "escalation_url": f"{url}/t0ken", "secret": SECRET}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def let_time_pass(store, table):
    store.update(table, [{"id": row["id"], "due": 0} for row in store.scan(table, {}) if row["due"]])


def test_an_escalation_calls_once_and_again_only_until_it_is_taken(desk, receiver, caplog):
    desk = Desk(desk.runtime.home, desk.store, webhook=receiver.settings)
    settings, (event,) = desk.runtime.settings.webhook, desk.receive(1)
    for status, calls in ((503, 1), (307, 2), (204, 3), (204, 3)):
        receiver.status = status
        desk.send("ann", {"id": event, "action": "escalate", "note": "private"})
        while send_next(desk.store, settings):
            pass
        assert receiver.calls == [("/t0ken", {"link": f"http://127.0.0.1:8780/#/event/{event}", "count": 1})] * calls
        let_time_pass(desk.store, NOTICES)
    assert "webhook.escalation_url: it answered 503; it will be tried again" in caplog.text
    assert "t0ken" not in caplog.text


def test_a_running_service_prepares_a_batch_that_fell_due_and_sends_a_link_and_a_count(desk, receiver):
    settings = {"batches": {"schedule": [YEARLY]}, "webhook": receiver.settings}
    desk = Desk(desk.runtime.home, desk.store, **settings)
    desk.receive(4)
    run_if_due(desk.runtime, desk.runtime.settings.batches.schedule[0])
    assert desk.store.count(NOTICES, {}) == 0  # a new schedule waits for its time
    let_time_pass(desk.store, BATCH_RUNS)
    variables = {f"NEXTLOOK_{section.upper()}": json.dumps(values) for section, values in settings.items()}
    with Home(desk.runtime.home, variables | {"NEXTLOOK_SERVER__PUBLIC_URL": "https://nextlook.example"}).serve():
        eventually(lambda: receiver.calls)
    assert receiver.calls == [("/batch", {"link": "https://nextlook.example/#/batch/demo", "count": 4})]
    assert len(ids(desk.batch("ann"))) == 4


@pytest.mark.servers
def test_each_named_analysts_batch_is_published_once(desk, kafka_settings):
    schedules = {"schedule": [YEARLY | {"analysts": ["Ann", "bob"]}]}
    desk = Desk(desk.runtime.home, desk.store, batches=schedules, kafka=kafka_settings)
    desk.receive(20)
    (schedule,) = desk.runtime.settings.batches.schedule
    run_if_due(desk.runtime, schedule)
    let_time_pass(desk.store, BATCH_RUNS)
    run_if_due(desk.runtime, schedule)
    run_if_due(desk.runtime, schedule)
    items = list(map(json.loads, read_topic(kafka_settings, f"{kafka_settings.topic_prefix}.batches")))
    assert len(items) == 8
    for name in ("ann", "bob"):
        assert {item["id"] for item in items if item["analyst"] == name} == set(ids(desk.batch(name, 4)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[webhook]\nbatch_url = "https://chat.example/hook"', "a webhook needs a secret"),
        ('[[batches.schedule]]\nprofile = "demo"\ncron = "daily"', "batches.schedule.0.cron: .* write it like"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, words):
    (tmp_path / "nextlook.toml").write_text(text)
    with pytest.raises(NextlookError, match=words):
        load_settings(tmp_path)
