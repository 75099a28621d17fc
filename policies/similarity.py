"""How alike events are, feature by feature, in terms that an analyst can check."""

import numpy as np
from numpy.typing import NDArray

from features.encoding import category
from features.table import FeatureTable


def likeness(event: FeatureTable, cases: FeatureTable) -> NDArray[np.float64]:
    """(cases, features) from 0 to 1, for a table of one event. NaN where the event's own value is unknown.

    Categories are equal or not. Numbers are compared by rank, so that no scale or outlier matters: a value with half
    of all cases between it and the event's is not alike at all.
    """
    alike = np.full(cases.numbers.shape, np.nan)
    for column, name in enumerate(cases.names):
        if name in cases.words:
            if (word := event.words[name][0]) is not None:
                same = {other for other in set(cases.words[name]) if other and category(other) == category(word)}
                alike[:, column] = [other in same for other in cases.words[name]]
        elif not np.isnan(value := event.numbers[0, column]):
            values = cases.numbers[:, column]
            known = np.sort(values[~np.isnan(values)])
            between = np.abs(_rank(known, values) - _rank(known, value))
            alike[:, column] = np.where(np.isnan(values), 0, (1 - 2 * between).clip(0))
    return alike


def similarity(alike: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """(cases,) the mean of `likeness` under `weights` (features,), over the features that the event has."""
    counted = np.where(np.isnan(alike), 0, weights)
    return np.asarray((np.nan_to_num(alike) * counted).sum(axis=1) / counted.sum(axis=1).clip(1e-12))


def _rank(known: NDArray[np.float64], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The middle of each value's run in the sorted `known`, from 0 to 1."""
    return (np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")) / max(2 * len(known), 1)
