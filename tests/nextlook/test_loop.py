"""The loop in a real service, with nobody at the command line."""

import json
import threading
from itertools import count

import orjson
import psutil

from connectors.bundles import live_versions, make_live
from connectors.retraining import last_attempt
from connectors.tables.events import EVENTS
from streams.models import load_model
from tests.support.loop import alerts, as_messages
from tests.support.service import Home, eventually, ndjson


def test_the_first_model_trains_itself_and_swaps_lose_no_event(young):
    store, home = young.store, Home(young.runtime.home)
    events = young.stream(alerts(60, 1))
    with home.serve() as service, service.client() as client:
        young.judge("ann", events[:40])
        (first,) = eventually(lambda: live_versions(store, "demo"), 300)
        eventually(lambda: store.count(EVENTS, {"model": first}) == 20)
        mapped = " ".join(part.path for part in psutil.Process(service.process.pid).memory_maps())
        assert [name for name in ("torch", "xgboost", "lightgbm", "river") if f"/{name}/" in mapped] == []

        second, sent, stop = young.train(alerts(100, 2), force=True).model.version, [], threading.Event()

        def send():
            for seed in count(10):
                if stop.wait(0.1):
                    return
                if client.post("/api/v1/events/demo", content=ndjson(alerts(20, seed))).json()["accepted"] == 20:
                    sent.extend(alerts(20, seed))

        (sender := threading.Thread(target=send)).start()
        try:
            for version in (second, first, second):
                make_live(store, "demo", version)
                eventually(lambda v=version: sent and store.find(EVENTS, {}, ["-received"], 1)[0]["model"] == v)
        finally:
            stop.set()
            sender.join()
    assert store.count(EVENTS, {}) == 60 + len(sent)
    parsed = young.feed.parser.parse(as_messages(sent), 0).events
    made = {version: load_model(store, version).score(parsed.table).members for version in (first, second)}
    rows = store.get(EVENTS, [event.id for event in parsed.items])
    for number, event in enumerate(parsed.items):
        row = rows[event.id]
        assert row["suggestion"].endswith(made[row["model"]][number] + b"}")
        assert orjson.loads(row["suggestion"])["model"] == row["model"]


def test_a_killed_retraining_leaves_the_live_model_and_frees_the_next(established):
    store, home, first = established.store, Home(established.runtime.home), established.live
    established.judge("ann", established.stream(alerts(100, 1)))
    process = home.start("retrain", "--profile", "demo")
    eventually(lambda: last_attempt(store, "demo").outcome == "running", 300)
    process.kill()
    process.wait()
    assert (established.live, last_attempt(store, "demo").outcome) == (first, "failed")
    outcome = json.loads(home.run("retrain", "--profile", "demo", "--json").stdout)
    assert (outcome["version"], outcome["classifier"]["ruling"]) == (established.live, "passed")
    assert [line.split()[:2] for line in home.run("models", "list").stdout.splitlines()] == [
        [established.live, "live"],
        [first, "-"],
    ]
    assert "log loss" in home.run("models", "show", "demo").stdout


def test_a_low_disk_pauses_intake_and_verdicts_still_save(young):
    (event,) = young.stream(alerts(1, 1))
    home = Home(young.runtime.home, {"NEXTLOOK_RETENTION__MIN_FREE_MEGABYTES": str(10**9)})
    with home.serve() as service, service.client() as client:
        refused = client.post("/api/v1/events/demo", content=ndjson(alerts(3, 2)))
        assert (refused.status_code, "MB free" in refused.text, "Retry-After" in refused.headers) == (503, True, True)
        assert client.post("/api/v1/verdicts", json=[{"id": event, "label": "true_positive"}]).json() == {"stored": 1}
        assert client.get("/readyz").is_success
        assert "nextlook_disk_low 1.0" in client.get("/metrics").text
    assert young.store.count(EVENTS, {}) == 1
