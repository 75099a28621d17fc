"""The whole loop in one process: history in, events in, feedback through the API, and retraining."""

import random
from functools import cache

from connectors.bundles import live_versions
from connectors.files import read_file
from connectors.tables.events import EVENTS
from nextlook.learning.training import retrain_bundle, train_bundle
from records.base import now_ms
from records.messages import Message
from records.profile_files import load_profile
from records.progress import quietly
from retrain.rounds import Options
from retrain.splits import hold_out
from streams.models import LiveModels
from streams.suggestions import suggest
from studies.simulated_alerts import RULES, simulate_alerts
from tests.support.labelling import Desk

TELLING = {rule.name: rule.telling for rule in RULES}
FLIPPED = {"true_positive": "false_positive", "benign_positive": "true_positive", "false_positive": "true_positive"}


@cache
def alerts(count, seed):
    return tuple(simulate_alerts(count, seed=seed))


def flipped(records):
    return [record | {"label": FLIPPED[record["label"]]} for record in records]


def as_messages(records):
    return [r if isinstance(r, Message) else Message(r, f"row {r['id']}", str(r["id"])) for r in records]


def unsw_parts(data, seed):
    """Shuffled messages with their labels, and a quarter of the distinct rows as a table with its labels."""
    from features.parsing import AlertParser

    profile = load_profile("unsw")
    messages = [message for batch in read_file(data / "unsw/partition-82k.csv.gz", profile) for message in batch]
    parsed = AlertParser(profile).parse(messages, 0, labels=True)
    rest, test = (rows.tolist() for rows in hold_out(parsed.events.table, 0.25, seed + 100))
    random.Random(seed).shuffle(rest)
    labelled = [(messages[row], parsed.labels[row]) for row in rest]
    return labelled, parsed.events.table.take(test), [parsed.labels[row] for row in test]


class Loop(Desk):
    def __init__(self, home, profile="demo", store=None, **settings):
        super().__init__(home, store, **settings)
        self.profile, self.rules = profile, {}

    @property
    def feed(self):
        return self.runtime.feed(self.profile)

    @property
    def live(self):
        return next(iter(live_versions(self.store, self.profile)), None)

    @property
    def model(self):
        return self.runtime.models.get(self.profile)

    def train(self, records, method="fixed", feed=None, **options):
        batches = [as_messages(records)]
        trained = train_bundle(self.runtime, feed or self.feed, batches, list, Options(method, **options), quietly)
        return self._noticed(trained)

    def retrain(self, **options):
        return self._noticed(retrain_bundle(self.runtime, self.feed, Options(**options), "asked", quietly))

    def stream(self, records, received=None):
        """Store these events as the service would, and return their ids."""
        parsed = self.feed.parser.parse(as_messages(records), received or now_ms(), labels=True)
        self.store.add(EVENTS, suggest(self.feed.profile, self.model, parsed.events).rows())
        ids = [event.id for event in parsed.events.items]
        self.truth |= dict(zip(ids, parsed.labels, strict=True))
        self.rules |= {event.id: event.rule for event in parsed.events.items}
        return ids

    def trace(self, name, groups_by_event, mode="unassisted"):
        """In the mode `one_time`, the stored plan is opened for the analyst first."""
        traces = []
        for event, groups in groups_by_event.items():
            plan = self.row(event)["plan"] if mode == "one_time" else []
            steps = [{"group": group, "by": "policy"} for group in plan]
            steps += [{"group": group, "by": "analyst"} for group in groups if group not in plan]
            traces.append({"id": event, "mode": mode, "steps": steps})
        answer = self.client(name, "analyst").post("/api/v1/traces", json=traces)
        assert answer.status_code == 200, answer.text

    def with_habit(self, events, rule, group):
        """Each rule's telling group, and for one rule another as well."""
        kinds = {event: self.rules[event] for event in events}
        return {e: [*filter(None, [TELLING[kind]]), *[group] * (kind == rule)] for e, kind in kinds.items()}

    def at_random(self, events, seed):
        draw, groups = random.Random(seed), list(self.feed.profile.groups)
        return {event: draw.sample(groups, draw.randint(1, 3)) for event in events}

    def suggesting(self, group, rule, records):
        """The share of plans that open `group`: for this rule's alerts, and for others that it says nothing of."""
        plans = self._plans(records)
        own = [group in plan for kind, plan in plans if kind == rule]
        others = [group in plan for kind, plan in plans if kind != rule and TELLING[kind] != group]
        return sum(own) / len(own), sum(others) / len(others)

    def least_suggested(self, rule, records):
        plans = [plan for kind, plan in self._plans(records) if kind == rule]
        return min(self.feed.profile.groups, key=lambda group: sum(group in plan for plan in plans))

    def _plans(self, records):
        events = self.feed.parser.parse(as_messages(records), 0).events
        return list(zip((event.rule for event in events.items), self.model.score(events.table).plans, strict=True))

    def _noticed(self, trained):
        self.runtime.models = LiveModels(self.store)
        return trained
