"""A store of a million events for benchmarks/console.py, made once and kept.

Real UNSW flows and Wazuh alerts go through the service. Their rows are then copied, with new ids, over 30 days. Nearly
all stay open, and UNSW's few addresses stay as they are: both are harder on a queue than a real team's store would be.
"""

import csv
import gzip
import json
import random
from pathlib import Path

from connectors.bundles import live_versions
from connectors.store import Between
from connectors.tables.events import EVENTS
from connectors.triage.feedback import add_verdicts
from records.base import DAY_MS, digest, now_ms
from records.feedback import Verdict
from records.pages import pages
from records.profile_files import load_profile
from tests.support.flows import write_csv
from tests.support.service import ndjson

DATA = Path(__file__).parents[2] / "shared" / "data"
UNSW, WAZUH = DATA / "unsw" / "raw-mixed.csv.gz", DATA / "siem" / "wazuh-russellmitchell.jsonl.gz"
TRAINING_ROWS, ORIGINAL_FLOWS, ORIGINAL_ALERTS = 20_000, 7000, 3000
DAYS, JUDGED, SITES = 30, 0.02, 20


def flows():
    with gzip.open(UNSW, "rt") as text:
        rows = list(csv.DictReader(text, load_profile("unsw").source.columns))
    random.Random(0).shuffle(rows)
    return rows


def fill(home, events):
    """Carries on from where an earlier run stopped, and returns the time at which the 30 days end."""
    note = home.path / "filled.json"
    with home.runtime() as runtime:
        is_empty = not runtime.store.count(EVENTS, {})  # as when the search server has been replaced
    if is_empty or not note.exists():
        note.write_text(json.dumps(_send_originals(home) | {"copies": 0}))
    state = json.loads(note.read_text())
    with home.runtime() as runtime:
        store = runtime.store
        originals = list(store.scan(EVENTS, {"received": Between(state["end"], state["sent"])}, ["received", "id"]))
        copies = -(-events // len(originals))
        for copy in range(state["copies"], copies):
            _copy(store, originals, copy, state["end"] - DAYS * DAY_MS * (copies - copy) // copies, copies)
            note.write_text(json.dumps(state | {"copies": copy + 1}))
            print(f"filled {(copy + 1) * len(originals):,}", end="\r", flush=True)
        store.refresh(EVENTS)
    return state["end"]


def _send_originals(home):
    rows = flows()
    with home.runtime() as runtime:
        if not live_versions(runtime.store, "unsw"):
            history = write_csv(home.path / "history.csv", rows[:TRAINING_ROWS])
            home.run("train", history, "--profile", "unsw", "--method", "fixed")
    with gzip.open(WAZUH) as lines:
        alerts = lines.readlines()
    end = now_ms()
    with home.serve() as service, service.client("ingest") as client:
        for page in pages(rows[-ORIGINAL_FLOWS:]):
            client.post("/api/v1/events/unsw", content=ndjson(page)).raise_for_status()
        for page in pages(alerts[::10][:ORIGINAL_ALERTS]):
            client.post("/api/v1/events/wazuh", content=b"".join(page)).raise_for_status()
    with home.runtime() as runtime:
        runtime.store.refresh(EVENTS)
    return {"end": end, "sent": now_ms()}


def _copy(store, originals, copy, start, copies):
    draw, rows, verdicts = random.Random(copy), [], []
    step = DAYS * DAY_MS / copies / len(originals)
    for number, row in enumerate(draw.sample(originals, len(originals))):
        event, stack = (digest(f"{row[key]} {copy}".encode()) for key in ("id", "stack"))
        time = start + int(number * step)
        site = f".{copy % SITES}" if row["profile"] == "wazuh" else ""
        new = row | {
            "id": event,
            "stack": stack,
            "time": time,
            "received": time,
            "draw": draw.random(),
            "entities": [entity + site for entity in row["entities"]],
            "suggestion": row["suggestion"].replace(row["id"].encode(), event.encode()),
        }
        if row["profile"] == "unsw" and draw.random() < JUDGED:
            new |= {"status": "judged", "verdict": "Normal" if row["risk"] < 0.5 else "Exploits"}
            said = {"label": new["verdict"], "confidence": draw.randint(5, 10), "recorded": time + 60_000}
            analyst = f"simulated-{draw.randint(1, 8)}"
            verdicts.append(Verdict(id=event, event=event, profile="unsw", analyst=analyst, **said))
        rows.append(new)
    store.add(EVENTS, rows)
    add_verdicts(store, verdicts)
