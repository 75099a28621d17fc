"""The events that wait in the store, as batch strategies see them: through indexes, never as a whole."""

from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Literal

import numpy as np

from connectors.store import Between, Not, Row
from connectors.tables.events import EVENTS
from connectors.triage.claims import unclaimed
from connectors.triage.feedback import find_verdicts
from connectors.triage.queue import OPEN_HEADS, queue
from features.stored import NEEDED_COLUMNS, stored_features
from features.table import FeatureTable
from nextlook.runtime import Runtime
from policies.labelling.ranking import Values
from policies.labelling.standing import standings, sureness
from policies.labelling.strategies import RECENT

_COUNTED_EXACTLY = 5000
"""In a larger pool the few claimed events are counted too: leaving them out means reading every row."""
_COUNTED, _SLICES = 200_000, 50
"""The size of a larger pool is estimated from one slice of the draws, with a standard error under 2%."""


class StoredPool:
    """One event for each open stack that nobody has claimed."""

    def __init__(self, runtime: Runtime, profile: str, random: Random) -> None:
        self._store, self._feed, self._model = runtime.store, runtime.feed(profile), runtime.models.get(profile)
        self._random = random
        self._open = {"profile": profile, **OPEN_HEADS}
        self._free = {**self._open, **unclaimed()}
        self._removed: set[str] = set()
        self._table = FeatureTable.unknown(self._feed.profile, 0)
        self._positions: dict[str, int] = {}
        self._store.refresh(EVENTS)

    @property
    def has_model(self) -> bool:
        return self._model is not None

    def size(self) -> int:
        estimate = _SLICES * self._store.count(EVENTS, {**self._open, "draw": Between(high=1 / _SLICES)})
        if estimate > _COUNTED:
            return estimate
        return self._store.count(EVENTS, self._open if estimate > _COUNTED_EXACTLY else self._free)

    def top(self, order: Literal["priority", "uncertainty"], count: int) -> list[str]:
        wanted = count + len(self._removed)
        if order == "priority":
            return self._left(queue(self._store, self._free, wanted, []), count)
        return self._left(self._store.find(EVENTS, self._free, ["-uncertainty"], wanted, []), count)

    def sample(self, count: int) -> list[str]:
        """Neighbours on the circle of `draw`, which owes nothing to what an event holds."""
        start, wanted = self._random.random(), count + len(self._removed)
        rows: list[Row] = []
        for arc in (Between(low=start), Between(high=start)):
            if len(rows) < wanted:
                rows += self._store.find(EVENTS, {**self._free, "draw": arc}, ["draw"], wanted - len(rows), [])
        return self._left(rows, count)

    def remove(self, ids: Sequence[str]) -> None:
        self._removed.update(ids)

    def recent(self) -> tuple[list[str], Values]:
        return self._recent

    def features(self, ids: Sequence[str]) -> FeatureTable:
        """Each event is read once, however many strategies look at it."""
        if new := [event for event in dict.fromkeys(ids) if event not in self._positions]:
            rows = self._store.get(EVENTS, new, NEEDED_COLUMNS)
            gone = {"raw": b"{}", "derived": None}  # retention or erasure may take an event at any moment
            table = stored_features(self._feed, [rows.get(event) or gone | {"id": event} for event in new])
            self._positions |= {event: row for row, event in enumerate(new, len(self._table))}
            self._table = FeatureTable.concatenate([self._table, table])
        return self._table.take([self._positions[event] for event in ids])

    def probabilities(self, ids: Sequence[str]) -> Values:
        assert self._model
        return self._model.probabilities(self.features(ids))

    def novelty(self, ids: Sequence[str]) -> Values:
        rows = self._store.get(EVENTS, ids, ["novelty"])
        return np.array([rows.get(event, {}).get("novelty") for event in ids], dtype=np.float64)

    @cached_property
    def _recent(self) -> tuple[list[str], Values]:
        where = {"profile": self._feed.profile.name, "action": Not("escalate")}
        events = standings(reversed(find_verdicts(self._store, where, "-recorded", RECENT)))
        ids = [event for event in self._store.get(EVENTS, list(events), []) if events[event].deciding]
        return ids, np.array([sureness(events[event].deciding[-1]) for event in ids])

    def _left(self, rows: Sequence[Row], count: int) -> list[str]:
        return [row["id"] for row in rows if row["id"] not in self._removed][:count]
