"""One service for all the console's tests, and people and events that each test can have to itself."""

import itertools
import time
from dataclasses import dataclass, field, replace

import httpx

from connectors.access.accounts import create_user
from connectors.access.sessions import sign_in_link
from connectors.bundles import make_live, new_version, save_bundle
from connectors.tables.events import EVENTS
from connectors.triage.feedback import read_traces, read_verdicts
from nextlook.runtime import Runtime
from policies.policy import FixedOrder
from records.access import Role
from records.base import iso
from studies.simulated_alerts import simulate_alerts
from tests.support.identity_provider import IdentityProvider
from tests.support.models import demo_model
from tests.support.service import Running, eventually, ndjson

MARKUP = '<img src=x onerror="document.title=1"><b id="injected">bold</b>'
PASSWORD = "correct horse battery"


@dataclass
class World:
    service: Running
    runtime: Runtime
    provider: IdentityProvider
    numbers: itertools.count = field(default_factory=lambda: itertools.count(1))

    def __post_init__(self):
        self.url, self.store = self.service.url, self.runtime.store
        self._shipper = self.api("ingest")

    def unique(self, word):
        return f"{word}{next(self.numbers):04}"

    def anonymous(self):
        return httpx.Client(base_url=f"{self.url}/api/v1/", trust_env=False, verify=False, timeout=120)  # plain HTTP

    def api(self, role, name=None):
        """A client with a bearer token."""
        client = self.anonymous()
        client.headers.update(self.service.home.bearer(role, name or self.unique(role)))
        return client

    def account(self, role):
        return create_user(self.store, self.unique(role), Role(role)).name

    def link(self, name, sets_password=False):
        return sign_in_link(self.store, self.url, name, sets_password=sets_password)

    def signed_in(self, name, password=None):
        """A client with a session cookie and its CSRF token."""
        client = self.anonymous()
        answer = client.post("session/link", json={"secret": self.link(name, bool(password)).rpartition("/")[2]})
        if password:
            client.headers["X-CSRF-Token"] = answer.json()["csrf_token"]
            answer = client.put("session/password", json={"password": password})
        client.headers["X-CSRF-Token"] = answer.json()["csrf_token"]
        return client

    def send(self, profile, records):
        """The events' ids, in order."""
        assert self._shipper.post(f"events/{profile}", content=ndjson(records)).json()["rejected"] == 0
        ids = {row["source_id"]: row["id"] for row in self.store.scan(EVENTS, {"profile": profile}, (), ["source_id"])}
        return [ids.get(record["id"]) for record in records]

    def alerts(self, count, **fields):
        """Simulated alerts of the profile that has a model. Each is on a host of its own, unless one is given."""
        made = simulate_alerts(count, seed=next(self.numbers), start=time.time() - 1, gap=0.001)
        own = ({"host": self.unique("host"), "user": self.unique("user")} for _ in itertools.count())
        return self.send("demo", [alert | entities | fields for alert, entities in zip(made, own, strict=False)])

    def alert(self, assisted=True, **fields):
        """One that opens with a plan, or one that chance leaves unassisted."""
        with self.api("analyst") as client:
            for _ in range(100):
                (event,) = self.alerts(1, **fields)
                if bool(client.get(f"investigations/{event}").json()["assistance"]) == assisted:
                    return event
        raise AssertionError("chance did not oblige")

    def logged(self, count=1, *, host=None, title="sshd: brute force", log="Failed password", ago=0, profile="siem"):
        """Repeats of one Wazuh alert, of a profile that has no model."""
        rule = {"id": self.unique("9"), "level": 10, "description": title, "mitre": {"id": ["T1110.001"]}}
        alert = {"rule": rule, "agent": {"name": host or self.unique("server")}, "full_log": log}
        stamp = iso(time.time() - ago)
        return self.send(profile, [alert | {"id": self.unique("w"), "timestamp": stamp} for _ in range(count)])

    def email(self, **fields):
        sender = f"{self.unique('sender')}@example.com"
        mail = {"id": self.unique("mail"), "time": iso(time.time()), "sender": sender, "to": ["x@outside.example"]}
        before = {row["id"] for row in self.store.scan(EVENTS, {"profile": "email"}, (), [])}
        self.send("email", [mail | fields])
        (event,) = {row["id"] for row in self.store.scan(EVENTS, {"profile": "email"}, (), [])} - before
        return event

    def new_model(self):
        """Makes a version live whose policy opens one group, so that the check and the analyst have work to do."""
        model, version = demo_model(), new_version("demo")
        files = replace(model, policy=FixedOrder(model.policy.order, 1)).to_files()
        save_bundle(self.store, "demo", version, files)
        make_live(self.store, "demo", version)
        eventually(lambda: self.row(self.alerts(1)[0])["model"] == version)
        return version

    def row(self, event):
        return self.store.get(EVENTS, [event])[event]

    def verdicts(self, **where):
        return list(read_verdicts(self.store, where))

    def traces(self, **where):
        return list(read_traces(self.store, where))
