"""Memory and disk use of one `serve`, with events, analysts, retraining and retention all at work.

python -m benchmarks.soak [--minutes 30] [--rate 25]

Events and analysts are simulated. Retention is a sixth of the run for unjudged events and a third for judged ones, so
the last two thirds are the steady state. It exits with 1 if memory or disk use still grows there, or a request fails.
"""

import argparse
import itertools
import random
import sys
import tempfile
import time
from collections import Counter, OrderedDict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.simulated import MAIL_SETTINGS, SOURCES, arriving, write_lines
from connectors.tables.events import EVENTS
from tests.support.service import Home, ndjson

SHARES = {"demo": 0.8, "email": 0.2}
TICK_SECONDS = 2
TICKS_A_BATCH = 20
GROWTH = 1.1
PAGES = ("queue/counts", "queue?status=judged", "queue?search=example", "feeds", "overview", "pipeline", "models/demo")


class Sample(NamedTuple):
    minute: float
    sent: int
    stored: int
    memory_mb: float
    home_mb: float
    open_files: int
    threads: int


class Team:
    """The shippers and the analysts. They remember recent true labels, and count every answer's status."""

    def __init__(self, service):
        self._lead, self._analyst = service.client("admin", "lead"), service.client("analyst", "ann")
        self._streams = {profile: self._endless(source) for profile, source in SOURCES.items()}
        self._truth, self._draw = OrderedDict(), random.Random(0)
        self.statuses, self.sent, self.verdicts = Counter(), 0, 0

    @staticmethod
    def _endless(source):
        return itertools.chain.from_iterable(source(2000, lot) for lot in itertools.count(1))

    def send(self, profile, count):
        records = list(itertools.islice(self._streams[profile], count))
        self._truth.update({(profile, record["id"]): record["label"] for record in records})
        while len(self._truth) > 100_000:
            self._truth.popitem(last=False)
        body = ndjson(arriving(records)) + b"not an event\n"
        self.sent += self._call(self._lead, "POST", f"events/{profile}", content=body).get("accepted", 0)

    def investigate(self, profile):
        """What the console asks for between the queue and a verdict."""
        if not (rows := self._call(self._analyst, "GET", f"queue?profile={profile}").get("items")):
            return
        event = self._draw.choice(rows)
        self._call(self._analyst, "PUT", f"claims/{event['id']}")
        for part in ("", "/similar", "/timeline"):
            self._call(self._analyst, "GET", f"investigations/{event['id']}{part}")
        if profile == "demo":
            self._call(self._analyst, "GET", f"investigations/{event['id']}/evidence?open=process")
            trace = {"id": event["id"], "steps": [{"group": "process", "by": "analyst"}]}
            self._call(self._analyst, "POST", "traces", json=[trace])
        self._judge(profile, [event])
        self._call(self._lead, "GET", self._draw.choice(PAGES))

    def label_batch(self, profile):
        batch = self._call(self._analyst, "POST", "batches", json={"profile": profile, "size": 20})
        self._judge(profile, batch.get("items", []))

    def retrainings(self):
        families = text_string_to_metric_families(self._lead.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {" ".join(s.labels.values()): int(s.value) for s in samples if s.name == "nextlook_retrainings_total"}

    def _judge(self, profile, events):
        labels = {event["id"]: self._truth.get((profile, event["source_id"])) for event in events}
        verdicts = [{"id": event, "label": label, "confidence": 8} for event, label in labels.items() if label]
        if verdicts:
            self.verdicts += self._call(self._analyst, "POST", "verdicts", json=verdicts).get("stored", 0)

    def _call(self, client, method, path, **body):
        answer = client.request(method, f"/api/v1/{path}", **body)
        self.statuses[answer.status_code] += 1
        if not answer.is_success:
            print(f"{method} {path}: {answer.status_code} {answer.text}", file=sys.stderr)
        return answer.json() if answer.is_success and answer.content else {}


def trained_home(folder, minutes):
    days = minutes / (24 * 60)
    settings = {
        "NEXTLOOK_RETENTION__EVENTS_DAYS": str(days / 6),
        "NEXTLOOK_RETENTION__JUDGED_DAYS": str(days / 3),
        "NEXTLOOK_RETENTION__BUNDLES": "2",
        "NEXTLOOK_RETRAINING__REST_MINUTES": str(minutes / 4),
        "NEXTLOOK_CONSOLE__UNASSISTED_SHARE": "0",
    }
    home = Home(folder / "home", MAIL_SETTINGS | settings)
    for profile, source in SOURCES.items():
        home.run("train", write_lines(folder / "history.jsonl", source(1500, 0)), "-p", profile, "--method", "fixed")
    return home


def soak(home, minutes, rate):
    with home.serve() as service, home.runtime() as runtime:
        team, process, samples = Team(service), psutil.Process(service.process.pid), []
        start, profiles = time.monotonic(), itertools.cycle(SOURCES)
        print("".join(f"{name:>12}" for name in Sample._fields))
        for tick in range(round(minutes * 60 / TICK_SECONDS)):
            time.sleep(max(0, start + tick * TICK_SECONDS - time.monotonic()))
            for profile, share in SHARES.items():
                team.send(profile, round(rate * share * TICK_SECONDS))
            if tick % 2:
                team.investigate("email" if tick % 10 == 1 else "demo")
            if tick % TICKS_A_BATCH == TICKS_A_BATCH - 1:
                team.label_batch(next(profiles))
            if tick % 5 == 4:
                disk = sum(file.stat().st_size for file in home.path.rglob("*") if file.is_file())
                memory = process.memory_info()  # mapped files come and go with the machine's cache
                used = (memory.rss - memory.shared) / 1e6, disk / 1e6, process.num_fds(), process.num_threads()
                samples.append(
                    Sample((time.monotonic() - start) / 60, team.sent, runtime.store.count(EVENTS, {}), *used)
                )
            if tick % 30 == 29:
                print("".join(f"{value:12,.0f}" for value in samples[-1]), flush=True)
        retrainings = team.retrainings()
        print(f"{team.sent:,} events, {team.verdicts:,} verdicts, {sum(process.cpu_times()[:2]):.0f} CPU-seconds")
        print(f"Answers by status: {dict(team.statuses)}. Retrainings: {retrainings}")
    # An analyst may reach for an event just as retention removes it.
    failed = any(status >= 400 and status != 404 for status in team.statuses)
    return is_flat(samples) and not failed and bool(retrainings) and not any("failed" in name for name in retrainings)


def is_flat(samples):
    thirds = [Sample(*part.max(axis=0)) for part in np.array_split(np.array(samples), 3)]
    flat = True
    for name in Sample._fields[2:]:
        first, middle, last = (getattr(third, name) for third in thirds)
        print(f"Peak {name} in each third: {first:,.0f}, {middle:,.0f}, {last:,.0f} ({last / middle:.2f} times)")
        flat &= name not in ("memory_mb", "home_mb") or last <= GROWTH * middle
    return flat


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=25, help="events a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not soak(trained_home(Path(folder), options.minutes), options.minutes, options.rate))
