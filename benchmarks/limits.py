"""What input just below and past each limit costs one `serve`, under a cap on memory and time.

python -m benchmarks.limits [WORD]

WORD chooses the cases whose names have it. It exits with 1 if an answer is wrong or the service passes its budget.
"""

import gzip
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx
import orjson
import psutil

from benchmarks.meter import Peak, cpu_seconds
from benchmarks.simulated import MAIL_SETTINGS, alerts, arriving, write_lines
from records.limits import (
    EVENT_BYTES,
    EVENT_DEPTH,
    EVENT_KEYS,
    JSON_REQUEST_BYTES,
    PAGE_RECORD_BYTES,
    REQUEST_BYTES,
    REQUEST_EVENTS,
)
from tests.support.service import Home, ndjson

BUDGET_MB, CAP_MB, CAP_SECONDS = 600, 1500, 300
GZIP = {"Content-Encoding": "gzip"}
JSON = {"Content-Type": "application/json"}


class Case(NamedTuple):
    name: str
    body: bytes
    statuses: set[int]
    path: str = "events/demo"
    headers: dict[str, str] = {}
    at_once: int = 1


def full_of(padding, parts=1):
    """The largest request, or one of so many parts of it, of sound alerts that each carry this."""
    member = b',"padding":' + orjson.dumps(padding) + b"}\n"
    count = REQUEST_BYTES // parts // (len(member) + 1000)
    return b"".join(orjson.dumps(alert)[:-1] + member for alert in arriving(alerts(count, len(member))))


def nested(depth):
    return [nested(depth - 1)] if depth > 1 else []


def cases():
    room = EVENT_BYTES - 2000
    keys = {f"{number:x}": 0 for number in range(EVENT_KEYS - 100)}
    yield Case("2,000 ordinary alerts", ndjson(arriving(alerts(2000, 1))), {200})
    yield Case("past: request size", bytes(REQUEST_BYTES + 1), {413})
    yield Case("past: lines", b"1\n" * (REQUEST_BYTES // 2), {413})
    yield Case("past: lines that end in CR", b"1\r" * (REQUEST_BYTES // 2), {413})
    bomb = gzip.compress(bytes(REQUEST_BYTES // 4)) * 64
    yield Case("past: 20 at once, each 1 GiB in gzip", bomb, {413, 429}, headers=GZIP, at_once=20)
    yield Case("past: event size, one line of 64 MiB", b"x" * REQUEST_BYTES, {200})
    yield Case("past: nesting, 64 MiB of it", (b"[" * room + b"\n") * 64, {200})
    yield Case("past: keys, 64 MiB of them", full_of({f"{number:x}": 0 for number in range(100_000)}), {200})
    page = orjson.dumps({"value": [{}] * (room // 3)}) + b"\n"
    yield Case("past: 8 MiB of email pages of empty records", page * 8, {200}, "events/email")
    yield Case("past: JSON request size", bytes(JSON_REQUEST_BYTES + 1), {413}, "verdicts", JSON)
    empty = orjson.dumps([{}] * (JSON_REQUEST_BYTES // 3 - 1))
    yield Case("past: 20 at once, each 699,000 empty verdicts", empty, {422, 429}, "verdicts", JSON, 20)
    unknown = orjson.dumps({f"{number:x}": 0 for number in range(JSON_REQUEST_BYTES // 10)})
    yield Case("past: a sign-in with 209,000 unknown keys", unknown, {413}, "session", JSON)
    yield Case("past: a verdict with 209,000 unknown keys", b"[%s]" % unknown, {422}, "verdicts", JSON)
    yield Case("below: 200,000 tiny bad lines", b"x\n" * REQUEST_EVENTS, {200})
    yield Case("below: 64 MiB of the largest events", full_of("x" * room), {200})
    yield Case("below: 64 MiB of small keys", full_of(keys), {200})
    yield Case("below: 64 MiB of empty objects", full_of([{}] * (room // 3)), {200})
    yield Case("below: 16 MiB of the deepest nesting", full_of([nested(EVENT_DEPTH - 2)] * (room // 125), 4), {200})
    page = orjson.dumps({"value": [{"a": "x" * PAGE_RECORD_BYTES}] * (room // (PAGE_RECORD_BYTES + 9))}) + b"\n"
    yield Case("below: 6 MiB of email pages of bad records", page * 6, {200}, "events/email")
    yield Case("below: 40 at once, each 3.2 MiB", full_of("z" * 5000, 20), {200, 429}, at_once=40)
    yield Case("below: 6 at once, each 64 MiB", full_of("y" * 50_000), {200, 429}, at_once=6)


def holds(case, service, client):
    def send(_):
        return client.post(f"/api/v1/{case.path}", content=case.body, headers=case.headers, timeout=CAP_SECONDS)

    pid = service.process.pid
    before = cpu_seconds(pid)
    with Peak(pid, CAP_MB) as peak, ThreadPoolExecutor(case.at_once) as pool:
        answers = list(pool.map(send, range(case.at_once)))
    statuses, said = Counter(answer.status_code for answer in answers), answers[0].json()
    said = said.get("detail") or next((error["cause"] for error in said.get("errors", [])), f"{said}")
    seconds = cpu_seconds(pid) - before
    after = psutil.Process(pid).memory_info().rss / 1e6
    print(f"{case.name:48}{seconds:7.2f}{peak.megabytes:7.0f}{after:7.0f}  {dict(statuses)} {said[:70]}", flush=True)
    return set(statuses) <= case.statuses and peak.megabytes <= BUDGET_MB


def run(folder, word):
    home = Home(folder / "home", MAIL_SETTINGS)
    home.run("train", write_lines(folder / "history.jsonl", alerts(500, 0)), "-p", "demo", "--method", "fixed")
    with home.serve() as service, service.client() as client:
        client.post("/api/v1/events/demo", content=ndjson(alerts(100, 2))).raise_for_status()
        print(f"{'':48}  CPU s   peak  after, MB")
        try:
            return all([holds(case, service, client) for case in cases() if word in case.name])  # noqa: C419
        except httpx.TransportError as error:
            sys.exit(f"The service passed its cap on memory or time: {error!r}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not run(Path(folder), "".join(sys.argv[1:2])))
