import gzip
import shutil
import socket
import threading
import time

import httpx
import pytest

from records import limits
from tests.support.flows import flows, write_csv
from tests.support.service import Home, eventually, json_lines, ndjson

INTAKE = "/api/v1/events/unsw"


@pytest.fixture(scope="module")
def service(_trained_home, tmp_path_factory):
    with Home(shutil.copytree(_trained_home.path, tmp_path_factory.mktemp("served") / "home")).serve() as running:
        yield running


def without_ids(rows):
    return [{key: value for key, value in row.items() if key != "id"} for row in rows]


def test_a_replayed_file_is_stored_as_enrich_prints_it_and_only_once(service, tmp_path):
    rows = without_ids(flows(40, seed=2) * 2)
    rows[5] = rows[5] | {"sttl": "high"}
    file = write_csv(tmp_path / "twice.csv", rows)
    started = time.monotonic()
    first = service.home.run("replay", file, "--profile", "unsw", "--rate", 40)
    assert time.monotonic() - started > 79 / 40
    assert "twice.csv:7: sttl" in first.stderr
    stored = service.home.export("suggestions")
    service.home.run("replay", file, "--profile", "unsw")
    assert service.home.export("suggestions") == stored
    by_id = {suggestion["id"]: suggestion for suggestion in stored}
    printed = json_lines(service.home.run("enrich", file, "--profile", "unsw").stdout)
    assert len({suggestion["id"] for suggestion in printed}) == 79
    assert all(suggestion.items() <= by_id[suggestion["id"]].items() for suggestion in printed)
    (letter,) = [letter for letter in service.home.export("dead-letters") if letter["place"] == "twice.csv:7"]
    assert '"high"' in letter["body"]


def test_a_request_is_answered_with_its_counts(service):
    with service.client("ingest") as client:
        body = ndjson(flows(3, seed=3))
        assert client.post(INTAKE, content=body).json() == {"accepted": 3, "rejected": 0}
        answer = client.post(INTAKE, content=gzip.compress(b"{\n" + body), headers={"Content-Encoding": "gzip"}).json()
        assert (answer["accepted"], answer["rejected"], answer["errors"][0]["place"][-6:]) == (3, 1, "line 1")
        assert 'nextlook_events_total{outcome="repeated",profile="unsw"}' in client.get("/metrics").text
        assert client.get("/readyz").status_code == 200


def test_the_idempotency_key_tells_equal_requests_apart(service):
    before = len(service.home.export("suggestions"))
    with service.client("ingest") as client:
        for key in "aab":
            client.post(INTAKE, content=ndjson(without_ids(flows(1, seed=4))), headers={"Idempotency-Key": key})
    assert len(service.home.export("suggestions")) == before + 2


def test_what_is_refused(service):
    token = service.home.run("token", "create", "--role", "analyst").stdout.strip()
    zipped = {"Content-Encoding": "gzip"}
    with service.client("ingest") as client:
        statuses = [
            client.post(INTAKE, headers={"Authorization": "Bearer wrong"}),
            client.post(INTAKE, headers={"Authorization": f"Bearer {token}"}),
            client.post("/api/v1/events/nextlook.toml"),
            client.post(INTAKE, content=b"not gzip", headers=zipped),
            client.post(INTAKE, content=gzip.compress(bytes(limits.REQUEST_BYTES + 1), 1), headers=zipped),
            client.post(INTAKE, content=b"1\n" * (limits.REQUEST_EVENTS + 1)),
            client.post(INTAKE, content=b"1\r" * (limits.REQUEST_EVENTS + 1)),
            client.post(INTAKE, content=bytes(limits.REQUEST_BYTES + 1)),
        ]
    assert [answer.status_code for answer in statuses] == [401, 403, 404, 400, 413, 413, 413, 413]


def test_headers_without_end_are_refused(service):
    address = httpx.URL(service.url)
    with socket.create_connection((address.host, address.port), timeout=120) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nLong: " + b"x" * limits.HEAD_BYTES)
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_after_kill_9_under_load_every_acknowledged_event_is_stored_once(trained):
    rows = flows(12_000, seed=5)
    requests = [rows[start : start + 100] for start in range(0, len(rows), 100)]
    acknowledged = []

    def send(client, share):
        for request in share:
            try:
                assert client.post(INTAKE, content=ndjson(request)).json() == {"accepted": 100, "rejected": 0}
            except httpx.TransportError:
                return
            acknowledged.extend(str(row["id"]) for row in request)

    with trained.serve() as service, service.client("ingest") as client:
        senders = [threading.Thread(target=send, args=(client, requests[n::4])) for n in range(4)]
        for sender in senders:
            sender.start()
        eventually(lambda: len(acknowledged) >= 1000)
        service.process.kill()
        for sender in senders:
            sender.join()
    stored = [suggestion["source_id"] for suggestion in trained.export("suggestions")]
    assert len(acknowledged) < len(rows), "the kill came too late to prove anything"
    assert set(acknowledged) <= set(stored)
    assert len(stored) == len(set(stored))

    with trained.serve() as service, service.client("ingest") as client:
        send(client, requests)
    assert service.process.returncode == 0
    assert sorted(int(s["source_id"]) for s in trained.export("suggestions")) == [row["id"] for row in rows]
