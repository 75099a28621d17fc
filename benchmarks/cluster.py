"""A worker between real Kafka and a real search server. Run `scripts/servers start` first.

python -m benchmarks.cluster cpu        CPU for each alert, as a ratio to `nextlook enrich` on the same lines
python -m benchmarks.cluster latency    from produce to searchable, at 1,000 alerts a second
python -m benchmarks.cluster outage     the worker's memory while the store answers 503

Alerts are UNSW-NB15's. `--profile suricata` takes simulated ones through the stream context's two internal topics.
"""

import argparse
import asyncio
import csv
import gzip
import random
import resource
import secrets
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import orjson
import psutil
from fastnumbers import try_real

from connectors.elastic import ElasticStore
from connectors.kafka.publisher import Publisher, publish_once
from connectors.store import OneOf
from connectors.tables.events import EVENTS
from records.base import iso
from records.settings.kafka import KafkaSettings
from tests.support.faulty_proxy import FaultyProxy
from tests.support.sensor import sensor_alerts
from tests.support.servers import Servers, removing_indices, removing_topics, variables
from tests.support.service import Home, ndjson
from tests.support.workers import Worker, workers

UNSW = Path(__file__).parents[2] / "shared" / "data" / "unsw" / "partition-82k.csv.gz"
TRAINING_ROWS, WARM_UP = 20_000, 4000


@dataclass
class Rig:
    home: Home
    profile: str
    kafka: KafkaSettings
    store: ElasticStore
    worker: Worker
    rows: list[dict]
    proxy: FaultyProxy | None
    sent: int = 0

    @property
    def topic(self):
        return self.kafka.topic("events", self.profile)

    def lines(self, count):
        """The next alerts. Each has an id of its own, so none is dropped as a repeat."""
        numbers, self.sent = range(self.sent, self.sent + count), self.sent + count
        return [orjson.dumps(self.rows[number % len(self.rows)] | self._identity(number)) for number in numbers]

    def _identity(self, number):
        if self.profile == "unsw":
            return {"id": number}
        return {"flow_id": number, "timestamp": iso(1_701_000_000 + number / 1000)}

    def drain(self):
        while self.worker.metric("nextlook_events_total", outcome="stored") < self.sent:
            time.sleep(0.5)

    async def stream(self, rate, seconds, produced):
        """Send in ticks of 10 ms. `produced` gets the time at which every tenth alert was due, by its id."""
        async with Publisher(self.kafka) as publisher:
            await publisher.publish(self.topic, self.lines(1))
            start, sending = time.monotonic(), []
            for tick in range(100 * seconds):
                await asyncio.sleep(start + tick / 100 - time.monotonic())
                first, lines = self.sent, self.lines(rate // 100)
                produced.update({str(n): start + tick / 100 for n in range(first, self.sent) if n % 10 == 0})
                sending.append(asyncio.create_task(publisher.publish(self.topic, lines)))
            await asyncio.gather(*sending)


def cpu(rig, options):
    lines = rig.lines(options.alerts)
    processes = {
        "worker": psutil.Process(rig.worker.process.pid),
        "search server": listening_on(urlsplit(rig.store.cluster.url).port),
        "broker": listening_on(int(rig.kafka.bootstrap_servers.rpartition(":")[2])),
    }
    before = {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}
    publish_once(rig.kafka, rig.topic, lines)
    rig.drain()
    spent = {name: (sum(p.cpu_times()[:2]) - before[name]) / len(lines) for name, p in processes.items()}
    # Start-up is left out on both sides: the worker is warm, and a short run of enrich is taken from a long one.
    enrich = (enrich_seconds(rig, lines) - enrich_seconds(rig, lines[:WARM_UP])) / (len(lines) - WARM_UP)
    for name, seconds in (spent | {"enrich": enrich}).items():
        print(f"{name:14} {1e6 * seconds:6.0f} µs of CPU for each alert")
    print(f"worker / enrich = {spent['worker'] / enrich:.2f}")
    index = rig.store.indices.name(EVENTS)
    rig.store.cluster.request("POST", f"/{index}/_forcemerge", max_num_segments=1)
    rig.store.refresh(EVENTS)
    size = rig.store.cluster.request("GET", f"/{index}/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
    print(f"{len(lines[0]):,} bytes sent and {size / rig.sent:,.0f} bytes on disk for each alert")
    print(f"the worker holds {processes['worker'].memory_info().rss >> 20} MiB")


def latency(rig, options):
    produced, delays = {}, []
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(asyncio.run, rig.stream(1000, options.seconds or 30, produced))
        while not sending.done() or produced:
            time.sleep(0.05)
            found = rig.store.find(EVENTS, {"source_id": OneOf(list(produced))}, [], 10_000, ["source_id"])
            delays += [time.monotonic() - produced.pop(row["source_id"]) for row in found]
        sending.result()
    median, p99, most = np.percentile(delays, [50, 99, 100])
    print(f"{len(delays):,} alerts timed: median {median:.2f} s, p99 {p99:.2f} s, slowest {most:.2f} s")


def outage(rig, options):
    seconds, process = options.seconds or 600, psutil.Process(rig.worker.process.pid)
    print(f"before: {process.memory_info().rss >> 20} MiB")
    rig.proxy.status, start = 503, time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(asyncio.run, rig.stream(200, seconds, {}))
        for tenth in range(1, 11):
            time.sleep(max(0, start + tenth * seconds / 10 - time.monotonic()))
            memory, lag = process.memory_info().rss >> 20, rig.worker.metric("nextlook_kafka_lag")
            readiness = rig.worker.get("/readyz").status_code
            print(f"{tenth * seconds / 10:4.0f} s: {memory} MiB, lag {lag:,.0f}, /readyz {readiness}")
        sending.result()
    rig.proxy.status = None
    rig.drain()
    rig.store.refresh(EVENTS)
    print(f"after: {rig.store.count(EVENTS, {}):,} stored of {rig.sent:,} sent, {process.memory_info().rss >> 20} MiB")


def enrich_seconds(rig, lines):
    file = rig.home.path / "alerts.jsonl"
    file.write_bytes(b"\n".join(lines))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert rig.home.start("enrich", file, "--profile", rig.profile, stdout=subprocess.DEVNULL).wait() == 0
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def listening_on(port):
    return next(
        psutil.Process(c.pid) for c in psutil.net_connections() if c.status == "LISTEN" and c.laddr.port == port
    )


def unsw_rows():
    with gzip.open(UNSW, "rt", encoding="utf-8-sig") as file:
        rows = [{key: try_real(value, coerce=False) for key, value in row.items()} for row in csv.DictReader(file)]
    random.Random(0).shuffle(rows)
    return rows


def suricata_rows():
    """Labelled by rule, one time in five wrongly, so that the trees have something to grow on."""
    rng, rows = random.Random(0), [orjson.loads(line) for line in sensor_alerts(2 * TRAINING_ROWS)]
    real = [(row["alert"]["signature_id"] < 2) != (rng.random() < 0.2) for row in rows]
    return [row | {"label": "tp" if is_real else "fp"} for row, is_real in zip(rows, real, strict=True)]


def main():
    measures = {measure.__name__: measure for measure in (cpu, latency, outage)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--profile", choices=["unsw", "suricata"], default="unsw")
    parser.add_argument("--alerts", type=int, default=100_000)
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--home", type=Path, help="keeps the trained model for the next run")
    options = parser.parse_args()

    profile, rows = options.profile, unsw_rows() if options.profile == "unsw" else suricata_rows()
    with ExitStack() as stack:
        home = Home(options.home or Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if not (history := home.path / f"{profile}.jsonl").exists():
            home.path.mkdir(exist_ok=True)
            history.write_bytes(ndjson(rows[:TRAINING_ROWS]))
            home.run("train", history, "--profile", profile, "--method", "fixed")
        servers, prefix = Servers(), f"bench{secrets.token_hex(4)}"
        kafka = stack.enter_context(removing_topics(servers.kafka(prefix)))
        search = stack.enter_context(removing_indices(servers.opensearch(prefix)))
        store = stack.enter_context(closing(ElasticStore(search)))
        proxy = stack.enter_context(FaultyProxy(search.url)) if options.measure == "outage" else None
        home.variables = variables(kafka=kafka, elasticsearch=search.model_copy(update={"url": (proxy or search).url}))
        home.run("migrate")
        home.run("setup", "--profile", profile)
        worker = stack.enter_context(workers(home))().wait_until_ready()
        rig = Rig(home, profile, kafka, store, worker, rows[TRAINING_ROWS:], proxy)
        publish_once(kafka, rig.topic, rig.lines(WARM_UP))
        rig.drain()
        assert rig.worker.metric("nextlook_model_info"), f"the model in {home.path} no longer loads"
        measures[options.measure](rig, options)


if __name__ == "__main__":
    main()
