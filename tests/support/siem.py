"""Made-up SIEM alerts, and the service's stages in the test's own process."""

import csv
import gzip
from collections import Counter, deque
from dataclasses import dataclass, field
from random import Random

import orjson

from connectors.tables.events import EVENTS
from connectors.triage.queue import queue
from connectors.triage.stacks import counts
from features.alert_context import AlertContext
from features.parsing import AlertParser
from nextlook.labelling.verdicts import record_verdicts
from nextlook.runtime import Runtime
from nextlook.settings import Settings
from records.access import Caller, Role
from records.base import iso, now_ms
from records.feedback import Submission
from records.messages import Message
from records.profile_files import load_profile
from streams.pipeline import Pipeline

START = 1_700_000_000


def wazuh(number, at=0, rule="5710", level=5, host="10.0.0.5", label=None, **data):
    """An alert `at` seconds after START."""
    alert = {
        "id": f"{START}.{number}",
        "timestamp": iso(START + at),
        "rule": {"id": rule, "level": level, "description": f"Rule {rule}"},
        "agent": {"name": "agent", "ip": host},
        "data": data,
    }
    return alert | ({"label": label} if label else {})


def mixed_alerts(count, seed=0, gap=40):
    """In order of time. The rules from 4 on are attacks."""
    random, at = Random(seed), 0
    for number in range(count):
        at += random.randrange(2 * gap)
        rule, host, source = random.randrange(6), f"10.0.0.{random.randrange(4)}", f"192.0.2.{random.randrange(5)}"
        label = "true_positive" if rule >= 4 else "false_positive"
        yield wazuh(number, at, str(rule), 3 + rule, host, label, srcip=source, srcuser=random.choice("ab-"))


def eve(at=0, flow=1, signature=2001219, severity=2, **more):
    alert = {"gid": 1, "signature_id": signature, "signature": f"Signature {signature}", "severity": severity}
    ends = {"src_ip": "198.51.100.7", "src_port": 40000, "dest_ip": "10.0.0.5", "dest_port": 22}
    return {"timestamp": iso(START + at), "flow_id": flow, "event_type": "alert", "alert": alert, **ends, **more}


def elastic(uuid, time, **workflow):
    own = {"uuid": uuid, "rule.name": "A rule", "rule.rule_id": "r1", "severity": "high", "workflow_status": "open"}
    own |= {f"workflow_{name}": value for name, value in workflow.items()}
    return {"@timestamp": iso(time), "host": {"name": "web-1"}} | {f"kibana.alert.{k}": v for k, v in own.items()}


def messages(records):
    bodies = (record if isinstance(record, bytes) else orjson.dumps(record) for record in records)
    return [Message(body, f"line {number}", f"test:{number}") for number, body in enumerate(bodies, 1)]


def parse(records, profile="wazuh", **options):
    return AlertParser(load_profile(profile)).parse(messages(records), now_ms(), **options)


def derive(records, context=None, profile="wazuh"):
    return (context or AlertContext(load_profile(profile))).derive(parse(records, profile).events)


class Soc:
    def __init__(self, home, store=None, **settings):
        self.runtime = Runtime(home, Settings(**settings))
        if store:
            self.runtime.store.close()
            self.runtime.store = store
        self.store = self.runtime.store
        self.restart()

    def restart(self):
        """As after a crash: nothing but the store is left."""
        self.pipeline = Pipeline(self.runtime.feed, self.store, self.runtime.models)

    def hold(self, sent, profile="wazuh"):
        """Take messages through the context stage alone. The function that is returned stores them."""
        feed = self.runtime.feed(profile)
        batches = self.pipeline.derive(feed, self.pipeline.parse(feed, sent).events)
        self.pipeline.confirm(feed)
        return lambda: [orjson.loads(d) for batch in batches for d in self.pipeline.score(feed, batch)[0].documents]

    def send(self, records, profile="wazuh"):
        return [suggestion["id"] for suggestion in self.hold(messages(records), profile)()]

    def judge(self, event, label="false_positive", name="ana", role=Role.ANALYST, **more):
        return record_verdicts(self.runtime, Caller(name, role), [Submission(id=event, label=label, **more)])[0]

    def queue(self, size=1000):
        """The count of each row, in the queue's order."""
        self.store.refresh(EVENTS)
        return counts(self.store, [row["id"] for row in queue(self.store, {}, size, [])])

    def column(self, name, events):
        rows = self.store.get(EVENTS, events, [name])
        return [rows[event][name] for event in events]


def ait_alerts(path):
    """An AIT-ADS scenario as Wazuh alerts by time, each with its attack step or None."""
    with gzip.open(path, "rt") as text:
        rows = sorted((int(time), *rest) for time, *rest in list(csv.reader(text))[1:])
    for number, (time, name, ip, _, short, _, step) in enumerate(rows):
        alert = wazuh(number, time - START, short, host=ip)
        alert["rule"]["description"] = name
        yield time, alert, None if step == "-" else step


@dataclass
class Shift:
    """A simulated analyst who judges each row by its first alert, five minutes after that came."""

    soc: Soc
    rows: int = 0
    runs: set = field(default_factory=set)
    steps: Counter = field(default_factory=Counter)
    heading: set = field(default_factory=set)
    attacks: list = field(default_factory=list)

    def work(self, alerts):
        due, waiting = deque(), []
        for alert in alerts:
            if waiting and (len(waiting) == 2048 or alert[0] > (due[0][0] if due else waiting[0][0] + 300)):
                self._deliver(waiting, due)
                waiting = []
            while due and due[0][0] < alert[0]:
                self.soc.judge(*due.popleft()[1:])
            waiting.append(alert)
        self._deliver(waiting, due)
        for _, event, label in due:
            self.soc.judge(event, label)
        return self

    @property
    def hidden(self):
        """The attack alerts that a benign verdict covers."""
        pages = (self.attacks[start : start + 5000] for start in range(0, len(self.attacks), 5000))
        return sum(self.soc.column("verdict", page).count("false_positive") for page in pages)

    def _deliver(self, alerts, due):
        suggestions = self.soc.hold(messages(alert for _, alert, _ in alerts))()
        heads = []
        for (time, _, step), suggestion in zip(alerts, suggestions, strict=True):
            if step:
                self.steps[step] += 1
                self.attacks.append(suggestion["id"])
            if suggestion["stack"] == suggestion["id"]:
                heads.append(suggestion["id"])
                self.heading.add(step)
                due.append((time + 300, suggestion["id"], "true_positive" if step else "false_positive"))
        self.rows += len(heads)
        self.runs.update(self.soc.column("run", heads))


def guide_split(data):
    """The first row of each incident, by time: the first 70%, and the rest."""
    with gzip.open(data / "siem" / "guide-sample.csv.gz", "rt") as text:
        rows = sorted(csv.DictReader(text), key=lambda row: row["Timestamp"])
    first = {}
    for row in rows:
        first.setdefault((row["OrgId"], row["IncidentId"]), row)
    rows, cut = list(first.values()), int(0.7 * len(first))
    return rows[:cut], rows[cut:]


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path
