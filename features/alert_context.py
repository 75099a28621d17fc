"""Context for alerts: recent activity, first sightings, earlier verdicts, assets, novelty and runs of repeats."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import msgspec

from features.assets import Assets, network_kind
from features.events import Event, Events
from features.memory import KEY_SIZE, Recent
from features.stacking import join_run
from features.table import Value
from features.trackers import Judgements, Keys, Sightings, Varieties
from records.derivation import RULE, Asset, Judgement, Network, Sighting, Variety
from records.feedback import Verdict
from records.profile import Profile, fold
from records.runs import Run

D = TypeVar("D")
By = tuple[str, ...]

_ROOM = 100_000 * KEY_SIZE
_ID_DIGITS = 16


class _State(msgspec.Struct):
    """Trackers are filed under the roles that they follow, so a changed profile keeps those that it still uses."""

    sightings: dict[By, Sightings] = {}
    varieties: dict[By, Varieties] = {}
    judgements: dict[By, Judgements] = {}
    runs: Recent[list[Run]] = msgspec.field(default_factory=lambda: Recent(_ROOM))
    labels: Recent[dict[str, tuple[bool, str]]] = msgspec.field(default_factory=lambda: Recent(_ROOM))
    """For each judged event, each analyst's label and whether it is ground truth, the latest last."""
    counted: Recent[str] = msgspec.field(default_factory=lambda: Recent(_ROOM // 2))
    """The latest events, so that history which is both trained on and replayed counts once."""
    clock: tuple[float, float] | None = None
    """The latest sound time, and when that alert was received."""


@dataclass
class _Wanted(Generic[D]):
    """The features that one tracker gives."""

    names: list[str] = field(default_factory=list)
    derivations: list[D] = field(default_factory=list)

    def add(self, name: str, derivation: D) -> None:
        self.names.append(name)
        self.derivations.append(derivation)

    def fill(self, events: Events, rows: Sequence[Sequence[Value] | None]) -> None:
        unknown = [None] * len(self.names)
        for name, column in zip(self.names, zip(*(row or unknown for row in rows), strict=True), strict=True):
            events.table.fill(name, column)


class AlertContext:
    def __init__(self, profile: Profile, assets: Assets | None = None) -> None:
        self._assets = assets or Assets(profile)
        self._sightings: dict[By, _Wanted[Sighting]] = defaultdict(_Wanted, {(RULE,): _Wanted()})
        self._judgements: dict[By, _Wanted[Judgement]] = defaultdict(_Wanted, {(RULE,): _Wanted()})
        self._varieties: dict[By, _Wanted[Variety]] = defaultdict(_Wanted)
        self._lookups: dict[str, Asset | Network] = {}
        for name in profile.derived:
            match derivation := profile.features[name].derive:
                case Sighting():
                    self._sightings[derivation.by].add(name, derivation)
                case Variety():
                    self._varieties[*derivation.by, derivation.of].add(name, derivation)
                case Judgement():
                    self._judgements[derivation.by].add(name, derivation)
                case Asset() | Network():
                    self._lookups[name] = derivation
        self._adopt(_State())

    def derive(self, events: Events) -> Events:
        if len(events):
            keys = Keys([event.rule for event in events.items], [event.entities for event in events.items])
            times, recorded = zip(*map(self._arrive, events.items), strict=True)
            self._sight(events, keys, times, recorded)
            self._vary(events, keys, times, recorded)
            self._recall(events, keys, times)
            self._look_up(events, keys)
            for event, time in zip(events.items, times, strict=True):
                if event.stack_key and event.queued:
                    event.stack = join_run(self._state.runs.use(event.stack_key, list), event.id, time)
        return events

    def observe(self, verdicts: Sequence[Verdict]) -> None:
        """An event counts once, with its ground truth or else the latest label that has not been withdrawn."""
        for verdict in verdicts:
            labels = self._state.labels.use(verdict.event, dict)
            before = _standing(labels)
            if verdict.label or verdict.action == "withdraw":
                labels.pop(verdict.analyst, None)
            if verdict.label:
                labels[verdict.analyst] = verdict.ground_truth, verdict.label
            if (after := _standing(labels)) == before:
                continue
            keys = Keys([verdict.rule], [dict(entity.split(":", 1) for entity in verdict.entities)])
            for by, judgements in self._state.judgements.items():
                for label, amount in ((before, -1), (after, 1)):
                    if label and (key := keys.of(*by)[0]):
                        judgements.add(key, label, verdict.recorded / 1000, amount)

    def forget(self, person: str) -> None:
        state = self._state
        for trackers in (state.sightings, state.varieties, state.judgements):
            for tracker in trackers.values():
                tracker.forget(person)

    def end_runs(self) -> None:
        """The alerts so far are history, and no later one joins their stacks."""
        self._state.runs = Recent(_ROOM)

    def snapshot(self) -> bytes:
        return msgspec.msgpack.encode(self._state)

    def restore(self, snapshot: bytes) -> None:
        self._adopt(msgspec.msgpack.decode(snapshot, type=_State))

    def _adopt(self, state: _State) -> None:
        state.sightings = {by: state.sightings.get(by, Sightings()) for by in self._sightings}
        state.varieties = {by: state.varieties.get(by, Varieties()) for by in self._varieties}
        state.judgements = {by: state.judgements.get(by, Judgements()) for by in self._judgements}
        self._state = state

    def _arrive(self, event: Event) -> tuple[float, bool]:
        """The time at which the alert counts, and whether it is yet to be counted.

        One with no time, or a time in the future, counts at the stream's present, so it can move no window.
        """
        state, received = self._state, event.received / 1000
        if event.time is not None and not event.future:
            time = event.time
            if state.clock is None or time >= state.clock[0]:
                state.clock = time, received
        elif state.clock:
            time = min(received, state.clock[0] + max(0.0, received - state.clock[1]))
        else:
            time = received
        short = event.id[:_ID_DIGITS]
        fresh = state.counted.peek(short) is None
        state.counted.use(short, str)
        return (time, True) if fresh else (math.nextafter(time, -math.inf), False)  # so as not to see itself

    def _sight(self, events: Events, keys: Keys, times: Sequence[float], recorded: Sequence[bool]) -> None:
        """Novelty is 1 when nothing about an alert was seen before, and falls as its parts become familiar."""
        rarities: list[list[float]] = [[] for _ in times]
        for by, wanted in self._sightings.items():
            see = self._state.sightings[by].see
            rows: list[list[Value] | None] = []
            for key, time, record, rarity in zip(keys.of(*by), times, recorded, rarities, strict=True):
                if key is None:
                    rows.append(None)
                    continue
                earlier, values = see(key, time, wanted.derivations, record=record)
                rows.append(values)
                rarity.append((1 + earlier) ** -0.5)
            wanted.fill(events, rows)
        for event, rarity in zip(events.items, rarities, strict=True):
            event.novelty = round(sum(rarity) / len(rarity), 4) if rarity else None

    def _vary(self, events: Events, keys: Keys, times: Sequence[float], recorded: Sequence[bool]) -> None:
        for roles, wanted in self._varieties.items():
            see, by, of = self._state.varieties[roles].see, roles[:-1], roles[-1]
            rows = [
                see(key, value, time, wanted.derivations, record=record) if key else None
                for key, value, time, record in zip(keys.of(*by), keys.of(of), times, recorded, strict=True)
            ]
            wanted.fill(events, rows)

    def _recall(self, events: Events, keys: Keys, times: Sequence[float]) -> None:
        for by, wanted in self._judgements.items():
            wanted.fill(events, self._state.judgements[by].recall(keys.of(*by), times, wanted.derivations))
        rules = self._state.judgements[RULE,]
        unjudged = {rule for rule in set(keys.of(RULE)) if rule and not rules.stand(rule)}
        for event in events.items:
            event.unjudged = event.rule in unjudged

    def _look_up(self, events: Events, keys: Keys) -> None:
        for name, lookup in self._lookups.items():
            entities = keys.of(lookup.by)
            found: dict[str | None, Value]
            if isinstance(lookup, Network):
                found = {entity: network_kind(entity) for entity in set(entities) if entity}
            else:
                column = fold(lookup.column)
                cells = {entity: self._assets.cell(entity, column) for entity in set(entities) if entity}
                read = str.casefold if name in events.table.words else float
                found = {entity: read(cell) for entity, cell in cells.items() if cell}
            events.table.fill(name, list(map(found.get, entities)))


def _standing(labels: dict[str, tuple[bool, str]]) -> str | None:
    return max(reversed(labels.values()), key=lambda said: said[0])[1] if labels else None
