"""Adds a file's rows to the stored history, and sets some aside as the reference set."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from features.table import FeatureTable
from records.base import now_ms
from records.profile import Label, Profile
from retrain.archive import Archive
from retrain.history import History
from retrain.rows import Rows, aligned, with_columns
from retrain.splits import fingerprints, split_for_training
from retrain.training import hard_targets
from retrain.trees.examples import sample_rows

FEWEST_ROWS = 200
FEWEST_OF_A_KIND = 20


def can_judge(reference: Rows, label: Label) -> bool:
    """Whether it has enough distinct rows, with enough attacks and enough benign ones among them."""
    attacks = reference.attacks(label)
    kinds = (len(np.unique(reference.units[flags])) for flags in (attacks, ~attacks))
    return reference.distinct >= FEWEST_ROWS and min(kinds) >= FEWEST_OF_A_KIND


@dataclass(frozen=True, slots=True)
class Extension:
    archive: Archive
    earlier: Rows
    """The stored training rows, with the labels that they had."""
    fresh: Rows
    """The files' training rows that are new, or have another label than before."""
    held: Rows
    """The files' new rows that go into the reference set."""
    reference: Rows
    """The stored reference set with its own labels, and any features that the files have added."""


def extend(old: Archive, history: History, profile: Profile, *, replacing: bool) -> Extension:
    """A row that comes again replaces its earlier form, except in the reference set, which stays as it was frozen.

    With `replacing`, the files alone make up the new history. A row still stays on its side.
    """
    new = _bounded(_rows(history, profile))
    in_training, in_reference = _found(new, old.training), _found(new, old.reference)
    held = (in_reference >= 0) | np.isin(new.units, old.reference.units)
    unknown = ~held & (in_training < 0) & ~np.isin(new.units, old.training.units)
    if can_judge(old.reference, profile.label):
        held |= _drawn(new) & unknown
    elif can_judge(new.take(drawn := _drawn(new)), profile.label):
        held |= drawn
    reference = _completed(old.reference, new, in_reference)
    same = _same_label(new, old.training, in_training)
    earlier = old.training.take(~np.isin(np.arange(len(old.training)), in_training[held]))
    fresh, added = new.take(~held & ~same), new.take(held & (in_reference < 0))
    if replacing:
        archive = Archive(new.take(~held), new.take(held), history.ends)
    else:
        others = old.training.take(~np.isin(np.arange(len(old.training)), in_training))
        training = _bounded(Rows.join(others, new.take(~held)))
        archive = Archive(training, Rows.join(reference, added), max(old.ends, history.ends))
    return Extension(archive, earlier, fresh, added, reference)


def _rows(history: History, profile: Profile) -> Rows:
    targets, classes = hard_targets(profile, history.labels)
    weights, times = np.ones(len(targets), dtype=np.float32), np.full(len(targets), now_ms())
    first: dict[str, int] = {}
    units = fingerprints(history.table)[[first.setdefault(run, row) for row, run in enumerate(history.runs)]]
    return Rows(history.ids, history.entities, history.table, classes, targets, weights, units, times)


def _drawn(rows: Rows) -> NDArray[np.bool_]:
    """A tenth of the distinct rows, 5,000 at most. A run goes where its first row does."""
    _, first, unit = np.unique(rows.units, return_index=True, return_inverse=True)
    return np.isin(np.arange(len(rows)), split_for_training(rows.table.take(first[unit]), rows.targets).test)


def _found(new: Rows, old: Rows) -> NDArray[np.intp]:
    """(n,) Each new row's position among the old ones, or -1.

    An id can depend on the profile's features. Once those have changed, rows are known by the values that both have.
    """
    positions = {event: row for row, event in enumerate(old.ids)}
    found = np.array([positions.get(event, -1) for event in new.ids], dtype=np.intp)
    shared = {name: name in new.table.words for name in new.table.names if name in old.table.names}
    if shared and new.table.names != old.table.names:
        waiting: dict[int, list[int]] = {}
        for row, value in enumerate(fingerprints(with_columns(old.table, shared)).tolist()):
            waiting.setdefault(value, []).append(row)
        for row, value in reversed(list(enumerate(fingerprints(with_columns(new.table, shared)).tolist()))):
            if found[row] < 0 and waiting.get(value):
                found[row] = waiting[value].pop()
    return found


def _same_label(new: Rows, old: Rows, found: NDArray[np.intp]) -> NDArray[np.bool_]:
    before = np.array([*(old.classes[label] for label in old.labels), None])[found]
    return np.asarray(before == np.array(new.classes)[new.labels])


def _completed(reference: Rows, new: Rows, found: NDArray[np.intp]) -> Rows:
    """Features that the profile has gained, for the reference rows that have come again."""
    if not (again := np.flatnonzero(found >= 0)).size:
        return reference
    wide, source = aligned([reference.table, new.table.take(again)])
    table = FeatureTable.concatenate([wide])
    for name in set(new.table.names).difference(reference.table.names):
        values = np.full(len(table), None)
        values[found[again]] = source.column(name)
        table.fill(name, values.tolist())
    return replace(reference, table=table)


def _bounded(rows: Rows) -> Rows:
    """No more than a classifier would be fitted on: the largest classes are thinned, and weigh more."""
    kept, mass = sample_rows(rows.targets * rows.weights[:, None], len(rows.table.names), np.random.default_rng(0))
    return rows if len(kept) == len(rows) else replace(rows.take(kept), weights=mass.sum(axis=1))
