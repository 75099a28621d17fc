"""Notices when a profile's events or verdicts stop looking as they did under its live model."""

from collections import deque
from operator import itemgetter
from statistics import fmean
from typing import Any

import orjson

from connectors.store import Between, Row, Store
from connectors.tables.events import EVENTS
from connectors.triage.feedback import read_verdicts
from policies.model import Model
from records.values import quote

DELTA = 0.002
"""ADWIN's bound on false alarms."""
FEWEST_EVENTS, FEWEST_VERDICTS = 2000, 60
"""Nothing is looked at, and river is not imported, before there are this many."""
MOST_AT_ONCE = 5000
SETTLE_MS = 2000
"""How long a batch may take from its receipt to the store."""
_COLUMNS = ("received", "draw", "model", "head", "risk", "uncertainty", "suggestion")


class Signal:
    """One number for each event or verdict. river's ADWIN tells when its mean has moved."""

    def __init__(self, name: str, fewest: int) -> None:
        self._name, self._fewest = name, fewest
        self._waiting: list[float] = []
        self._latest: deque[float] = deque(maxlen=fewest // 4)
        self._detector: Any = None

    def take(self, values: list[float]) -> str | None:
        self._waiting += values
        if self._detector is None:
            if len(self._waiting) < self._fewest:
                return None
            from river.drift import ADWIN

            self._detector = ADWIN(delta=DELTA)
        finding, values, self._waiting = None, self._waiting, []
        for value in values:
            before = self._detector.estimation
            self._detector.update(value)
            self._latest.append(value)
            if self._detector.drift_detected:
                finding = f"{self._name} moved from {before:.2%} to {fmean(self._latest):.2%}"
        return finding


class Watch:
    """It reads the store, and so sees what every worker has scored. A new model needs a new watch."""

    def __init__(self, store: Store, model: Model, since: int) -> None:
        self.model = model
        self._store = store
        self._since = since
        self._risk = Signal("the mean risk", FEWEST_EVENTS)
        self._doubt = Signal("the mean uncertainty", FEWEST_EVENTS)
        self._shares = {name: Signal(f"the share of events taken for {name}", FEWEST_EVENTS) for name in model.classes}
        """A new kind of event hardly moves the means, but swells the rare class that it is mistaken for."""
        self._errors = Signal("the share of verdicts against the model", FEWEST_VERDICTS)

    def look(self, now: int) -> str | None:
        """What has changed since the last look, if anything has."""
        span = Between(self._since, max(self._since, now - SETTLE_MS))
        findings = [*self._in_verdicts(span), *self._in_events(span)]
        self._since = span.high
        return next(filter(None, findings), None)

    def _in_events(self, span: Between) -> list[str | None]:
        """A stack counts once, or every storm of one alert would pass for drift."""
        where = {"profile": self.model.profile.name, "received": span}
        rows = self._store.find(EVENTS, where, ["-received"], MOST_AT_ONCE, _COLUMNS)
        # A store returns the events of one delivery in any order, such as by rule, and may have cut the oldest short.
        cut = rows[-1]["received"] if len(rows) == MOST_AT_ONCE else None
        rows = [row for row in rows if row["head"] and row["model"] == self.model.version and row["received"] != cut]
        rows.sort(key=itemgetter("received", "draw"))
        answers = [_answer(row) for row in rows]
        return [
            self._doubt.take([row["uncertainty"] for row in rows]),
            self._risk.take([row["risk"] for row in rows]),
            *(signal.take([float(answer == name) for answer in answers]) for name, signal in self._shares.items()),
        ]

    def _in_verdicts(self, span: Between) -> list[str | None]:
        """A judged event keeps the suggestion that it had, so this is the model's answer before it knew."""
        where = {"profile": self.model.profile.name, "recorded": span}
        labels = {verdict.event: verdict.label for verdict in read_verdicts(self._store, where) if verdict.label}
        rows = self._store.get(EVENTS, list(labels)[-MOST_AT_ONCE:], ["model", "suggestion"])
        statistics = self.model.statistics
        learned = {name for summaries in (statistics.numbers | statistics.categories).values() for name in summaries}
        wrong, unknown = [], None
        for event, label in labels.items():
            if (row := rows.get(event)) and row["model"] == self.model.version:
                wrong.append(float(_answer(row) != label))
                if label not in learned:
                    unknown = f"analysts have found {quote(label)}, of which the model has seen no example"
        return [unknown, self._errors.take(wrong)]


def _answer(row: Row) -> str:
    probabilities: dict[str, float] = orjson.loads(row["suggestion"])["probabilities"]
    return max(probabilities, key=probabilities.__getitem__)
