"""Has a release fill a home with simulated events, and writes that home down as text for test_releases.py.

Run it in the release's own checkout, with the folder to make. It uses only that release's commands and routes.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from records.profile_files import load_profile
from studies.simulated_mail import Company
from tests.support.flows import flows, write_csv
from tests.support.service import Home, json_lines, ndjson
from tests.support.siem import START, elastic, eve, mixed_alerts, wazuh

SETTINGS = '[email]\ninternal_domains = ["example.com"]\n'
OWN_PROFILE = 'extends = "unsw"\n[groups]\nwindow = false\n'
ERASED = "gone.person"
EXPORTS = ("suggestions", "verdicts", "traces", "dead-letters")


def simulated():
    """Events by file name. A name starts with the profile, and ends with what is done with the file."""
    alerts = list(mixed_alerts(72))
    mail = list(Company(seed=1, senders=3).mail(36, rate=0.25, others=0.25))
    ends = {"id.orig_h": "10.0.0.1", "id.orig_p": 40000, "id.resp_h": "192.0.2.1", "id.resp_p": 443}
    finding = {"time": START, "class_uid": 2004, "severity_id": 3, "resources": [{"uid": "bucket"}]}
    incident = {"OrgId": 1, "IncidentId": 2, "Timestamp": START, "DetectorId": 3, "AlertTitle": 4, "Category": "Impact"}
    meter = dict.fromkeys(load_profile("hikari").initial, 1.5)
    return {
        "wazuh.history.jsonl": alerts[:60],
        "wazuh.sent.jsonl": [*alerts[60:66], wazuh(98, srcuser=ERASED), wazuh(99) | {"id": None}, {"stray": 1}],
        "wazuh.last.jsonl": alerts[66:69],
        "wazuh.new.jsonl": alerts[69:],
        "email.history.jsonl": mail[:35],
        "email.sent.jsonl": [*mail[35:39], mail[38] | {"id": None}],
        "email.last.jsonl": mail[39:42],
        "email.new.jsonl": mail[42:],
        "unsw.sent.csv": flows(2),
        "own.sent.csv": [row | {"id": ""} for row in flows(1)] * 2,
        "hikari.sent.csv": [meter | {"uid": "C1", "originh": "10.0.0.1"}],
        "rt-iot2022.sent.csv": [meter | {"proto": "tcp"}],
        "guide.sent.csv": [incident],
        "suricata.sent.jsonl": [eve()],
        "zeek.sent.jsonl": [{"ts": START, "uid": "C1", "proto": "tcp", "conn_state": "SF", **ends}],
        "elastic.sent.jsonl": [elastic("u1", START), elastic(None, START)],
        "ocsf.sent.jsonl": [finding | {"finding_info": {"uid": uid, "title": "Open bucket"}} for uid in ("f1", None)],
    }


def record(home, target):
    def on_files(use, command, *options):
        paths = sorted(target.glob(f"events/*.{use}.*"))
        return {p.name: home.run(command, p, "--profile", p.name.split(".")[0], *options).stdout for p in paths}

    home.run("train", target / "events/wazuh.history.jsonl", "--profile", "wazuh", "--method", "bc")
    home.run("train", target / "events/email.history.jsonl", "--profile", "email", "--method", "fixed")
    token = home.run("token", "create", "--role", "investigator", "--name", "simulated").stdout.strip()
    home.run("user", "add", "simulated", "--role", "investigator")
    with home.serve() as service, service.client() as client:
        client.headers["Authorization"] = f"Bearer {token}"
        on_files("sent", "replay")
        items = client.post("/api/v1/batches", json={"profile": "wazuh", "size": 3}).json()["items"]
        traces = [{"id": item["id"], "steps": [{"group": "activity", "by": "analyst"}]} for item in items]
        client.post("/api/v1/traces", json=traces).raise_for_status()
        verdicts = [{"id": item["id"], "label": "true_positive", "confidence": 7} for item in items[:2]]
        client.post("/api/v1/verdicts", json=verdicts).raise_for_status()
        home.run("erase", ERASED)
        on_files("last", "replay")
        emails = [line["id"] for line in home.export("suggestions") if line["profile"] == "email"]
        revealed = {email: client.post(f"/api/v1/reveal/{email}").json() for email in emails}
        service.process.kill()  # so that the last events are still in the context's journal
    (home.path / "service.url").unlink()
    expected = {"token": token, "revealed": revealed, "exported": {what: home.export(what) for what in EXPORTS}}
    expected["enriched"] = {name: json_lines(lines) for name, lines in on_files("new", "enrich").items()}
    with closing(sqlite3.connect(home.path / "nextlook.db")) as store:
        (version,) = store.execute("PRAGMA user_version").fetchone()
        (target / "store.sql").write_text("\n".join([*store.iterdump(), f"PRAGMA user_version = {version};\n"]))
        shutil.copytree(home.path, target / "home", ignore=shutil.ignore_patterns("nextlook.db*", "faust*"))
        before = set(store.execute("SELECT id FROM events"))
        with home.serve():
            on_files("new", "replay")
        rows = store.execute("SELECT id, derived FROM events")
        expected["derived"] = {event: json.loads(values or "null") for event, values in rows if (event,) not in before}
    (target / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


def main(target):
    (target / "events").mkdir(parents=True)
    for name, events in simulated().items():
        path = target / "events" / name
        write_csv(path, events) if path.suffix == ".csv" else path.write_bytes(ndjson(events))
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        (home.path / "nextlook.toml").write_text(SETTINGS)
        (home.path / "profiles").mkdir()
        (home.path / "profiles" / "own.toml").write_text(OWN_PROFILE)
        record(home, target)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
