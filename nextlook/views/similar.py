"""Judged events that resemble the one at hand."""

import threading
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from connectors.store import Between, Store
from connectors.tables.events import EVENTS
from connectors.tables.feedback import VERDICTS
from features.stages import Feed
from features.stored import NEEDED_COLUMNS, stored_features
from features.table import FeatureTable
from nextlook.labelling.blindness import blind_events, visible_history
from nextlook.runtime import Runtime
from nextlook.views.investigation import assisting_model
from nextlook.views.summaries import SUMMARY_COLUMNS, Summary, read_event, summaries
from policies.model import Model
from policies.similarity import likeness, similarity
from records.access import Caller

_REMEMBERED = 2000
_SHOWN = 5
_LEAST = 0.5
_LATE_MS = 10_000
"""A verdict can reach the store after one that was recorded later."""


class Case(BaseModel):
    event: Summary
    similarity: float = Field(description="From 0 to 1.")
    note: str = Field(description="The latest that came with its verdict.")


@dataclass
class _Judged:
    """The features of a profile's latest judged events. Each look reads only those judged since the last."""

    feed: Feed
    table: FeatureTable
    ids: list[str] = field(default_factory=list)
    until: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def now(self, store: Store) -> tuple[list[str], FeatureTable]:
        feed = self.feed
        with self.lock:
            where = {"profile": feed.profile.name, "recorded": Between(self.until - _LATE_MS), "action": "label"}
            verdicts = store.find(VERDICTS, where, ["-recorded"], _REMEMBERED, ["event", "recorded"])
            known = set(self.ids)
            fresh = list(dict.fromkeys(row["event"] for row in verdicts if row["event"] not in known))
            if found := store.get(EVENTS, fresh, NEEDED_COLUMNS):
                rows = [found[event] for event in fresh if event in found]
                self.ids = [*(row["id"] for row in rows), *self.ids][:_REMEMBERED]
                both = FeatureTable.concatenate([stored_features(feed, rows), self.table])
                self.table = both.take(range(len(self.ids)))
            self.until = verdicts[0]["recorded"] if verdicts else self.until
            return self.ids, self.table


_memory: WeakKeyDictionary[Runtime, dict[str, _Judged]] = WeakKeyDictionary()


def similar_cases(runtime: Runtime, caller: Caller, event: str) -> list[Case]:
    store = runtime.store
    row = read_event(store, event, ["profile", "model", *NEEDED_COLUMNS])
    feed = runtime.feed(row["profile"])
    ids, cases = _judged(runtime, feed).now(store)
    table = stored_features(feed, [row])
    scores = similarity(likeness(table, cases), _weights(assisting_model(runtime, row), table))
    best = {
        ids[case]: scores[case]
        for case in np.argsort(-scores, kind="stable")[: 4 * _SHOWN]
        if ids[case] != event and scores[case] >= _LEAST
    }
    # Verdicts are read afresh: one may have been withdrawn, or its event erased.
    rows = list(store.get(EVENTS, list(best), SUMMARY_COLUMNS).values())
    blind = blind_events(store, caller, rows)
    lines = [line for line in summaries(store, caller, rows, blind) if line.verdict]
    lines = sorted(lines, key=lambda line: -best[line.id])[:_SHOWN]
    past = visible_history(store, caller, [line.id for line in lines], blind)
    notes = {(verdict.event, verdict.label): verdict.note for verdict in past if verdict.note}
    return [Case(event=line, similarity=best[line.id], note=notes.get((line.id, line.verdict), "")) for line in lines]


def _judged(runtime: Runtime, feed: Feed) -> _Judged:
    by_profile, name = _memory.setdefault(runtime, {}), feed.profile.name
    if name not in by_profile or by_profile[name].feed is not feed:
        by_profile[name] = _Judged(feed, FeatureTable.unknown(feed.profile, 0))
    return by_profile[name]


def _weights(model: Model | None, table: FeatureTable) -> NDArray[np.float64]:
    """(features,) With a model, a feature counts by how much evidence it gives about this event, for any class."""
    if model is None:
        return np.ones(len(table.names))
    shown = model.investigate(table, list(model.profile.groups)).shown
    strength = dict(zip(shown["features"], np.abs(list(shown["evidence"].values())).sum(axis=0), strict=True))
    return np.array([strength.get(name, 0.0) for name in table.names])
