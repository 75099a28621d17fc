"""The lead's figures: how much arrives, how fast it is judged, which rules are noise, and what the help is worth."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from connectors.store import Between, Store
from connectors.tables.events import EVENTS
from connectors.tables.feedback import VERDICTS
from connectors.triage.feedback import histories
from nextlook.runtime import Runtime
from nextlook.views.queue import ROWS_OF
from policies.labelling.standing import Standing, standings
from policies.modes import ModeResult, compare_modes
from records.base import DAY_MS, HOUR_MS, now_ms
from records.feedback import Verdict

_LATEST_VERDICTS = 10_000
_RULES = 10
_STEPS = (HOUR_MS, 6 * HOUR_MS, DAY_MS)
_MOST_STEPS = 60


class Volume(BaseModel):
    start: int
    step: int = Field(description="Each count covers this many milliseconds.")
    received: dict[str, list[int]] = Field(description="By profile.")
    verdicts: list[int]


class Waiting(BaseModel):
    """Seconds from an event's receipt to its first label."""

    events: int
    median: float
    slowest_tenth: float


class NoisyRule(BaseModel):
    profile: str
    rule: str
    title: str | None
    alerts: int
    judged: int = Field(description="Its stacks and single alerts that got a verdict.")
    benign: int = Field(description="Those of them that were judged benign.")


class Overview(BaseModel):
    volume: Volume
    open: int = Field(description="Rows in the queue, of any age.")
    escalated: int
    time_to_verdict: Waiting | None
    rules: list[NoisyRule]
    modes: list[ModeResult]
    sampled: bool = Field(description="What rests on verdicts uses only the period's latest 10,000.")


def overview(runtime: Runtime, profile: str | None, days: int) -> Overview:
    store, since = runtime.store, now_ms() - days * DAY_MS
    profiles = [runtime.feed(profile).profile.name] if profile else runtime.profile_names()
    scope = {"profile": profile} if profile else {}
    labels = scope | {"recorded": Between(since), "action": "label"}
    latest = store.find(VERDICTS, labels, ["-recorded"], _LATEST_VERDICTS, ["event"])
    past = histories(store, list({row["event"] for row in latest}))
    events = list(standings(verdict for history in past.values() for verdict in history).values())
    step = next((step for step in _STEPS if days * DAY_MS / step <= _MOST_STEPS), DAY_MS)
    starts = range(since - since % step, now_ms() + 1, step)
    received = {
        name: store.histogram(EVENTS, {"profile": name, "received": Between(since)}, "received", step)
        for name in profiles
    }
    judged = store.histogram(VERDICTS, labels, "recorded", step)
    return Overview(
        volume=Volume(
            start=starts[0],
            step=step,
            received={name: [counts.get(start, 0) for start in starts] for name, counts in received.items() if counts},
            verdicts=[judged.get(start, 0) for start in starts],
        ),
        open=store.count(EVENTS, scope | ROWS_OF["open"]),
        escalated=store.count(EVENTS, scope | ROWS_OF["escalated"]),
        time_to_verdict=_waiting(store, past, since),
        rules=_noisiest(runtime, [name for name in profiles if received[name]], since, events),
        modes=compare_modes(events, since),
        sampled=len(latest) == _LATEST_VERDICTS,
    )


def _waiting(store: Store, past: dict[str, list[Verdict]], since: int) -> Waiting | None:
    first = {event: min(v.recorded for v in history if v.label) for event, history in past.items() if history}
    rows = store.get(EVENTS, [event for event, recorded in first.items() if recorded >= since], ["received"])
    if not (seconds := [max(first[event] - row["received"], 0) / 1000 for event, row in rows.items()]):
        return None
    middle, slow = np.percentile(seconds, [50, 90])
    return Waiting(events=len(seconds), median=middle, slowest_tenth=slow)


def _noisiest(runtime: Runtime, profiles: Sequence[str], since: int, events: Sequence[Standing]) -> list[NoisyRule]:
    labels: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for event in events:
        if event.label:
            labels[event.origin.profile, event.origin.rule].append(event.label)
    store, period = runtime.store, dict[str, object](received=Between(since))
    counts = Counter(
        {
            (name, rule): alerts
            for name in profiles
            for rule, alerts in store.tally(EVENTS, period | {"profile": name}, "rule", _RULES).items()
        }
    )
    rules = []
    for (name, rule), alerts in counts.most_common(_RULES):
        latest = store.find(EVENTS, period | {"profile": name, "rule": rule}, ["-received"], 1, ["title"])
        title, said = latest[0]["title"] if latest else None, labels[name, rule]
        harmless = runtime.profile(name).label.benign
        benign = sum(label in harmless for label in said)
        rules.append(NoisyRule(profile=name, rule=rule, title=title, alerts=alerts, judged=len(said), benign=benign))
    return rules
