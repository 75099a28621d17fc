"""docs/first-week.md, typed into a shell one block after another."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from connectors.bundles import live_versions
from connectors.store import Not
from connectors.tables.events import EVENTS
from tests.support.manual import ROOT, blocks
from tests.support.servers import variables
from tests.support.service import Home, eventually, json_lines, ndjson
from tests.support.siem import mixed_alerts

DEFAULT_URL = "http://127.0.0.1:8780"
PASSWORD = "a long enough password"


class Reader:
    def __init__(self, folder):
        self.folder, self.home = folder, Home(folder / "home")
        self.left, self.url = blocks(ROOT / "docs" / "first-week.md", "sh"), None

    def types(self, words):
        """Runs the next block, which has these words, and returns what it printed."""
        block = self.left.pop(0)
        assert words in block
        script = block.replace(DEFAULT_URL, str(self.url))
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = self.home.environment | {"PATH": path, "no_proxy": "127.0.0.1"}
        done = subprocess.run(["bash", "-ec", script], cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def serves(self):
        """On a free port, and with a browser."""
        assert self.left.pop(0) == "nextlook serve\n"
        with self.home.serve() as service, httpx.Client(base_url=service.url, timeout=120, trust_env=False) as browser:
            self.url = service.url
            yield browser


def sign_in(browser, path, **body):
    session = browser.post(f"/api/v1/{path}", json=body).raise_for_status().json()
    browser.headers["X-CSRF-Token"] = session["csrf_token"]


def label_a_batch(browser, truth):
    items = browser.post("/api/v1/batches", json={"profile": "wazuh", "size": 40}).json()["items"]
    verdicts = [{"id": item["id"], "label": truth[item["source_id"]], "confidence": 8} for item in items]
    assert browser.post("/api/v1/verdicts", json=verdicts).json() == {"stored": 40}


def by_id(rows):
    return {row["id"]: row for row in rows}


@pytest.mark.servers
def test_a_week_from_a_bare_feed_to_a_cluster_loses_nothing(tmp_path, kafka_settings, elasticsearch_settings):
    alerts, reader = list(mixed_alerts(402)), Reader(tmp_path)
    truth = {alert["id"]: alert.pop("label") for alert in alerts}
    (tmp_path / "last-week.json").write_bytes(ndjson(alerts[:100]))
    (tmp_path / "alerts.json").write_bytes(ndjson(alerts[100:400]))

    assert "300" in reader.types("profile check")
    with reader.serves() as browser, reader.home.runtime() as runtime:
        assert reader.types("curl").endswith('{"accepted":300,"rejected":0}')
        for_ann, _ = reader.types("user add ann").split()
        assert for_ann.startswith(reader.url)
        sign_in(browser, "session/link", secret=for_ann.rpartition("/")[2])
        browser.put("/api/v1/session/password", json={"password": PASSWORD}).raise_for_status()
        sign_in(browser, "session", name="ann", password=PASSWORD)

        label_a_batch(browser, truth)
        (first,) = eventually(lambda: time.sleep(0.5) or live_versions(runtime.store, "wazuh"), 300)
        assert first in reader.types("models list")
        assert len(json_lines((tmp_path / "verdicts.jsonl").read_text())) == 40

        label_a_batch(browser, truth)
        printed = reader.types("retrain")
        second = live_versions(runtime.store, "wazuh")[0]
        assert second != first
        assert second in printed
        assert f"{first} is live" in reader.types("rollback")
        eventually(lambda: not runtime.store.count(EVENTS, {"status": "open", "model": Not(first)}))
        reader.types("backup")
    shipper = reader.home.bearer("ingest")
    suggestions, verdicts = by_id(reader.home.export("suggestions")), by_id(reader.home.export("verdicts"))
    assert (len(suggestions), len(verdicts)) == (300, 80)
    assert by_id(Home(tmp_path / "rehearsal").export("verdicts")) == verdicts

    reader.home.variables = variables(kafka=kafka_settings, elasticsearch=elasticsearch_settings)
    assert "FAIL" not in reader.types("migrate")
    with reader.serves() as browser:
        sign_in(browser, "session", name="ann", password=PASSWORD)
        browser.cookies.clear()
        browser.post("/api/v1/events/wazuh", content=ndjson(alerts[400:401]), headers=shipper).raise_for_status()
        (tmp_path / "alerts.json").write_bytes(ndjson(alerts[100:400] + alerts[401:]))
        reader.types("replay")
        with reader.home.runtime() as runtime:
            eventually(lambda: time.sleep(0.5) or runtime.store.count(EVENTS, {}) == len(alerts), 300)
    moved = by_id(reader.home.export("suggestions"))
    assert {event: moved.pop(event) for event in suggestions} == suggestions
    assert [suggestion["model"] for suggestion in moved.values()] == [first, first]
    assert by_id(reader.home.export("verdicts")) == verdicts
    assert not reader.left
