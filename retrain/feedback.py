"""Stored verdicts and traces as things to learn from."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from connectors.store import Between, Not, OneOf, Row, Store
from connectors.tables.events import EVENTS
from connectors.tables.feedback import TRACES, VERDICTS
from connectors.triage.feedback import read_verdicts
from features.stages import Feed
from features.stored import NEEDED_COLUMNS, stored_features
from features.table import FeatureTable
from policies.labelling.skill import correctness
from policies.labelling.soft_labels import soft_labels
from policies.labelling.standing import Standing, standings
from policies.labelling.weights import analyst_weights
from records.base import now_ms
from records.feedback import Trace, Verdict
from records.pages import pages
from retrain.behaviour.traces import Traces
from retrain.rows import Rows, units_of
from retrain.splits import fingerprints

MOST_TRACES = 10_000
"""The latest ones."""
MISLED = 0.2
"""The weight of a trace that ended in a wrong verdict."""
UNFINISHED = 0.5
"""The weight of a trace whose analyst has no verdict standing on its event."""
_MOST_ANALYSTS = 10_000


@dataclass(frozen=True, slots=True)
class Feedback:
    """Everything that analysts had given back by one moment."""

    until: int
    judged: Rows
    """One row for each event with a verdict of its own. The alerts that a verdict covers add nothing."""
    first_judged: NDArray[np.int64]
    ground_truth: NDArray[np.bool_]
    recorded: NDArray[np.int64]
    """The time of every entry, corrections and withdrawals included."""
    traces: Traces

    @classmethod
    def read(cls, store: Store, feed: Feed, excluded: Collection[str] = ()) -> Self:
        until = now_ms()
        where = {"profile": feed.profile.name, "recorded": Between(high=until + 1)}
        for table in (VERDICTS, TRACES):
            store.refresh(table)
        if excluded:
            where["analyst"] = Not(OneOf(_as_recorded(store, excluded)))
        verdicts = list(read_verdicts(store, where))
        events = standings(verdicts)
        trust = analyst_weights(events.values())
        judged = _judged(store, feed, verdicts, trust)
        first = {verdict.event: verdict.recorded for verdict in reversed(verdicts)}
        traces = [Trace.model_validate(row["record"]) for row in store.find(TRACES, where, ["-recorded"], MOST_TRACES)]
        return cls(
            until,
            judged,
            np.array([first[event] for event in judged.ids], dtype=np.int64),
            np.array([events[event].truth is not None for event in judged.ids], dtype=np.bool_),
            np.array([verdict.recorded for verdict in verdicts], dtype=np.int64),
            _traces(store, feed, traces[::-1], events, trust),
        )


def _as_recorded(store: Store, names: Collection[str]) -> list[str]:
    """An account's name is stored in lower case, and a token's as it was typed."""
    folded = {name.strip().casefold() for name in names}
    recorded = (name for table in (VERDICTS, TRACES) for name in store.tally(table, {}, "analyst", _MOST_ANALYSTS))
    return list({*names, *(name for name in recorded if name.casefold() in folded)})


def _judged(store: Store, feed: Feed, verdicts: Sequence[Verdict], trust: Mapping[str, float]) -> Rows:
    labelled = soft_labels(verdicts, feed.profile.label.classes, trust)
    position = {event: row for row, event in enumerate(labelled.ids) if labelled.weights[row] > 0}
    events, table, units = _stored(store, feed, list(position))
    rows = [position[event["id"]] for event in events]
    targets = labelled.targets[rows]
    # A SIEM closes a stack with one verdict for each alert. That is still one judgement.
    judgements = [(event["stack"], target.argmax()) for event, target in zip(events, targets, strict=True)]
    sizes = Counter(judgements)
    weights = np.array(labelled.weights[rows] / [sizes[judgement] for judgement in judgements], dtype=np.float32)
    ids, entities = [event["id"] for event in events], [event["entities"] for event in events]
    return Rows(ids, entities, table, labelled.classes, targets, weights, units, labelled.recorded[rows])


def _traces(
    store: Store, feed: Feed, traces: Sequence[Trace], events: Mapping[str, Standing], trust: Mapping[str, float]
) -> Traces:
    """An analyst's latest trace of an event stands for any earlier one."""
    right = correctness(events.values())
    outcomes = {
        (verdict.event, verdict.analyst): 1.0 if right.get(verdict.id, True) else MISLED
        for event in events.values()
        for verdict in (*event.opinions, *event.deciding)
    }
    latest = {(trace.event, trace.analyst): trace for trace in traces}
    stored, table, _ = _stored(store, feed, list({event: None for event, _ in latest}))
    position = {event["id"]: row for row, event in enumerate(stored)}
    weights = {key: outcomes.get(key, UNFINISHED) * trust.get(key[1], 1.0) for key in latest if key[0] in position}
    kept = [key for key, weight in weights.items() if weight > 0]
    rows = [position[event] for event, _ in kept]
    return Traces(
        [latest[key] for key in kept],
        table.take(rows),
        np.array([weights[key] for key in kept]),
        units_of(stored[row]["run"] or stored[row]["id"] for row in rows),
    )


def _stored(store: Store, feed: Feed, ids: Sequence[str]) -> tuple[list[Row], FeatureTable, NDArray[np.uint64]]:
    """Those of the events that are still stored, their features, and their units: a run, or else equal features."""
    events: list[Row] = []
    tables = [FeatureTable.unknown(feed.profile, 0)]
    for page in pages(ids):
        found = store.get(EVENTS, page, ["stack", "run", "entities", *NEEDED_COLUMNS])
        rows = [found[event] for event in page if event in found]
        tables.append(stored_features(feed, rows))
        events += [row | dict.fromkeys(NEEDED_COLUMNS) for row in rows]
    table = FeatureTable.concatenate(tables)
    in_run = np.array([bool(event["run"]) for event in events], dtype=np.bool_)
    return events, table, np.where(in_run, units_of(event["run"] or "" for event in events), fingerprints(table))
