"""CPU time and peak memory of every command, endpoint and source, on a small input and on ten times as much.

python -m benchmarks.everything [--events 1000]

All data is simulated. Kafka, polling and `migrate` need `scripts/servers start`. The last line names what was left out.
"""

import argparse
import gzip
import secrets
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest
import typer

from benchmarks.endpoints import call_every_endpoint
from benchmarks.meter import Meter, cpu_seconds
from benchmarks.simulated import MAIL_SETTINGS, alerts, arriving, mail, write_lines
from connectors.bundles import live_versions
from connectors.elastic import Cluster
from connectors.tables.events import EVENTS
from nextlook.cli import build_app
from records.pages import pages
from streams.rescoring import outdated
from tests.support.flows import write_csv
from tests.support.identity_provider import IdentityProvider
from tests.support.servers import Servers, removing_indices, removing_topics, variables
from tests.support.service import Home, eventually, ndjson
from tests.support.siem import mixed_alerts
from tests.support.workers import workers

SETTINGS = MAIL_SETTINGS | {"NEXTLOOK_RETRAINING__AUTOMATIC": "false", "NEXTLOOK_CONSOLE__UNASSISTED_SHARE": "0"}
SIZELESS = (
    "--version",
    "user add ann --role analyst",
    "user link ann",
    "user change ann --disable",
    "user list",
    "token create --role ingest --name shipper",
    "token list",
    "token revoke shipper",
    "profile list",
    "profile unshare own",
)


class Round:
    """Everything once, with `count` events in each file and from each source."""

    def __init__(self, folder, count):
        folder.mkdir()
        self.folder, self.count, self.meter = folder, count, Meter()
        self.home = Home(folder / "home", SETTINGS)

    def run(self, line, name=None):
        """Runs a command. By default it is named by its words before the first option or file."""
        words = [self.folder / word[1:] if word.startswith("@") else word for word in line.split()]
        self.meter.command(self.home, *words, name=f"nextlook {name or line.split(' -')[0].split(' @')[0]}")

    def files(self):
        history = write_lines(self.folder / "alerts.jsonl", alerts(self.count, 0))
        (self.folder / "alerts.gz").write_bytes(gzip.compress(history.read_bytes()))
        write_csv(self.folder / "alerts.csv", alerts(self.count, 0))
        write_lines(self.folder / "mail.jsonl", mail(self.count, 0))
        self.run("profile init @alerts.csv")
        self.run("profile check @alerts.csv -p demo")
        self.run("train @alerts.csv -p demo --method fixed")
        self.run("train @alerts.csv -p demo --method fixed --force", "train, through the gate")
        self.run("train @mail.jsonl -p email --method fixed", "train, email")
        for form in ("csv", "jsonl", "gz"):
            self.run(f"enrich @alerts.{form} -p demo", f"enrich, {form}")
        self.run("enrich @mail.jsonl -p email", "enrich, email")

    @contextmanager
    def serving(self, name):
        with self.home.serve() as service, service.client() as client:
            for profile, source in (("demo", alerts), ("email", mail)):
                client.post(f"/api/v1/events/{profile}", content=ndjson(source(20, 9))).raise_for_status()
            self.so_far(service.process, name)
            yield service, client

    def embedded(self, provider):
        sources = {
            "demo": arriving(alerts(self.count, 1)),
            "email": arriving(mail(self.count, 1)),
            "wazuh": list(mixed_alerts(self.count)),
        }
        write_csv(self.folder / "new.csv", alerts(self.count, 2))
        self.home.variables = SETTINGS | provider.variables
        provider.claims = {"sub": "sam", "groups": ["soc"]}
        with self.serving("nextlook serve, to its first events") as (service, client):
            for profile, records in sources.items():
                body = ndjson(records) + b"not an event\n" * (self.count // 100)
                with self.meter.service(service.process.pid, f"source: HTTP, {profile}"):
                    client.post(f"/api/v1/events/{profile}", content=body).raise_for_status()
            with self.meter.service(service.process.pid, "source: replay"):
                self.run("replay @new.csv -p demo")
            self.untimed = call_every_endpoint(service, self.meter, self.count)

    def store(self):
        for what in ("suggestions", "verdicts", "traces", "dead-letters"):
            self.run(f"export {what}")
        for line in ("batch -p demo", "report", "resend", "retrain -p demo --force", "models list", "prune"):
            self.run(line)
        with self.home.runtime() as runtime:
            self.run(f"models promote {live_versions(runtime.store, 'demo')[0]}", "models promote")
        self.run("models show demo", "models show")
        self.run("backup @backup.zip")
        self.run(f"erase {mail(1, 1)[0]['sender']} --yes", "erase")  # a user of alerts would make later counts short
        self.run("restore @backup.zip --replace")

    def sizeless(self):
        (own := self.folder / "own.toml").write_text('extends = "demo"')
        with self.home.runtime() as runtime:
            runtime.share_profile(str(own))
        for line in SIZELESS:
            self.run(line, " ".join(line.split()[:2]))
        self.run("models rollback -p demo")
        self.run("models resume -p demo")
        write_csv(self.folder / "study.csv", alerts(2000, 0))
        for study in ("context", "labelling"):
            self.run(f"study {study} @study.csv -p demo --quick --jobs 1 --out @{study}", f"study {study} --quick")
        for start in ("first", "later"):
            with self.home.start("demo", "--port", 0, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as demo:
                assert demo.stdout.readline()
                self.so_far(demo, f"nextlook demo, to its link at a {start} start")
                demo.terminate()

    def so_far(self, process, name):
        self.meter.note(name, cpu_seconds(process.pid), psutil.Process(process.pid).memory_info().rss / 1e6)

    def cluster(self, servers):
        """The embedded store is copied into the cluster, and a second service there takes the other sources."""
        prefix = f"benchmark{secrets.token_hex(4)}"
        with removing_indices(servers.opensearch(prefix)) as search, removing_topics(servers.kafka(prefix)) as kafka:
            self.home.variables = SETTINGS | variables(elasticsearch=search, kafka=kafka)
            for line in ("setup -p demo -p email", "migrate", "doctor -p demo"):
                self.run(line)
            index = f"{prefix}-alerts"
            poll = {"URL": search.url, "INDEX": index, "PROFILE": "demo", "EVERY": "1s", "TIME_FIELD": "time"}
            self.home.variables |= {f"NEXTLOOK_SIEM__POLL__SIEM__{name}": value for name, value in poll.items()}
            write_lines(self.folder / "topic.jsonl", alerts(self.count, 3))
            with closing(Cluster(search)) as siem:
                mappings = {"dynamic": False, "properties": {"time": {"type": "date"}}}
                siem.request("PUT", f"/{index}", {"mappings": mappings, "settings": {"refresh_interval": -1}})
                with self.serving("nextlook serve, on a cluster") as (service, _):
                    with self.arrival(service, "source: Kafka"):
                        self.run("replay @topic.jsonl -p demo", "replay, to Kafka")
                    for page in pages(arriving(alerts(self.count, 4))):
                        siem.request("POST", f"/{index}/_bulk", ndjson(p for a in page for p in ({"index": {}}, a)))
                    with self.arrival(service, "source: polling"):
                        siem.request("POST", f"/{index}/_refresh")
            write_lines(self.folder / "topic.jsonl", alerts(self.count, 5))
            with workers(self.home) as start:
                self.so_far((worker := start().wait_until_ready()).process, "nextlook worker, until it is ready")
                with self.arrival(worker, "source: Kafka, to a worker"):
                    self.run("replay @topic.jsonl -p demo", "replay, to Kafka")

    @contextmanager
    def arrival(self, service, name):
        """Measures the service until `count` more alerts are in its store."""
        with self.home.runtime() as runtime:
            version = live_versions(runtime.store, "demo")[0]  # rescoring after `retrain` must not count as intake
            eventually(lambda: time.sleep(1) or not outdated(runtime.store, "demo", version), 300)
            wanted = runtime.store.count(EVENTS, {"profile": "demo"}) + self.count
            with self.meter.service(service.process.pid, name):
                yield
                eventually(lambda: time.sleep(0.2) or runtime.store.count(EVENTS, {"profile": "demo"}) >= wanted, 300)


def measure(folder, count, *, small):
    work = Round(folder / str(count), count)
    work.files()
    with IdentityProvider() as provider:
        work.embedded(provider)
    work.store()
    if small:
        work.sizeless()
    try:
        work.cluster(Servers())
    except pytest.skip.Exception as reason:
        print(reason)
    return work.meter.costs(), work.untimed


def commands(group, before="nextlook"):
    for word, command in group.commands.items():
        yield from commands(command, f"{before} {word}") if hasattr(command, "commands") else [f"{before} {word}"]


def main(folder, count):
    warm = Round(folder / "warm", 300)  # the kernel is compiled on its first use
    write_csv(warm.folder / "alerts.csv", alerts(warm.count, 0))
    warm.run("train @alerts.csv -p demo --method fixed")
    (small, untimed), (large, _) = measure(folder, count, small=True), measure(folder, 10 * count, small=False)
    print(f"| | CPU ms, {count:,} | CPU ms, {10 * count:,} | Times | MB, {count:,} | MB, {10 * count:,} |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (before, memory) in sorted(small.items()):
        if after := large.get(name):
            later = f"{after.milliseconds:,.0f} | {after.milliseconds / before:.1f}"
            print(f"| {name} | {before:,.0f} | {later} | {memory:.0f} | {after.megabytes:.0f} |")
        else:
            print(f"| {name} | {before:,.0f} | | | {memory:.0f} | |")
    known = commands(typer.main.get_command(build_app()))
    untimed = [*(command for command in known if not any(name.startswith(command) for name in small)), *untimed]
    print("Not timed:", ", ".join(untimed) or "nothing")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1000, help="of the small input")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), parser.parse_args().events)
