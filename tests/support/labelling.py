"""Verdicts made by hand, and a service's API in the test's own process, on simulated alerts."""

from dataclasses import replace
from functools import cache, cached_property
from itertools import count

import orjson
from fastapi.testclient import TestClient

from connectors.access.tokens import create_token
from connectors.bundles import make_live, new_version, save_bundle
from connectors.tables.events import EVENTS
from nextlook.api.app import build_api
from nextlook.runtime import Runtime
from nextlook.service import Service
from nextlook.settings import Settings
from records.access import Role
from records.feedback import Verdict
from records.messages import Message
from streams.models import LiveModels
from streams.suggestions import suggest
from studies.simulated_alerts import simulate_alerts
from tests.support.models import demo_model

_clock = count(1)


def said(event, analyst, label=None, confidence=8, **more):
    return Verdict(
        event=str(event),
        profile="p",
        analyst=analyst,
        label=label,
        confidence=confidence,
        recorded=next(_clock),
        **more,
    )


class Desk:
    """`truth` holds each stored alert's real label, by id."""

    def __init__(self, home, store=None, **settings):
        self.runtime = Runtime(home, Settings(**settings))
        if store:
            self.runtime.store.close()
            self.runtime.store = store
        self.store, self.truth = self.runtime.store, {}
        self.client = cache(self._client)

    def go_live(self):
        model = replace(demo_model(), version=new_version("demo"))
        save_bundle(self.store, "demo", model.version, model.to_files())
        make_live(self.store, "demo", model.version)
        self.runtime.models = LiveModels(self.store)
        return model.version

    def receive(self, count, seed=1):
        alerts = list(simulate_alerts(count, seed=seed))
        feed = self.runtime.feed("demo")
        events = feed.parser.parse([Message(orjson.dumps(a), a["id"], a["id"]) for a in alerts], 1).events
        self.store.add(EVENTS, suggest(feed.profile, self.runtime.models.get("demo"), events).rows())
        labels = {event.id: alert["label"] for event, alert in zip(events.items, alerts, strict=True)}
        self.truth |= labels
        return list(labels)

    def row(self, event):
        return self.store.get(EVENTS, [event])[event]

    def batch(self, name, size=20, role="analyst", **more):
        answer = self.client(name, role).post("/api/v1/batches", json={"profile": "demo", "size": size, **more})
        assert answer.status_code == 200, answer.text
        return answer.json()

    def send(self, name, *verdicts, role="analyst", **headers):
        return self.client(name, role).post("/api/v1/verdicts", json=list(verdicts), headers=headers)

    def judge(self, name, events, role="analyst"):
        answer = self.send(name, *({"id": e, "label": self.truth[e], "confidence": 8} for e in events), role=role)
        assert answer.json() == {"stored": len(events)}

    def _client(self, name, role):
        token = create_token(self.store, Role(role), name)
        return TestClient(self._api, headers={"Authorization": f"Bearer {token}"})

    @cached_property
    def _api(self):
        return build_api(Service(self.runtime, agents=None))


def ids(batch):
    return [item["id"] for item in batch["items"]]
