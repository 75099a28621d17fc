"""Holds rows out by their feature values, since a row's copy among the training rows would give its class away."""

import hashlib
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from features.table import FeatureTable

TEST_SHARE = 0.1
POLICY_SHARE = 0.3
MOST_HELD_OUT = 5000
"""Distinct rows in each of the two parts."""
FEWEST_TESTED = 20
COMMON = 0.005
"""One value that made up more of the rows than this would swamp a held-out part."""


@dataclass(frozen=True, slots=True)
class Split:
    """Row numbers. Rows with equal features are in the same part."""

    classifier: NDArray[np.intp]
    policy: NDArray[np.intp]
    test: NDArray[np.intp]
    values: NDArray[np.intp]
    """(n,) For every row, a number that it shares with its copies."""

    def distinct(
        self, rows: NDArray[np.intp], weights: NDArray[np.floating]
    ) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
        """One of `rows` for each value among them, with the summed `weights` (n,) of its copies."""
        _, first, value = np.unique(self.values[rows], return_index=True, return_inverse=True)
        return rows[first], np.bincount(value, weights[rows])


def fingerprints(table: FeatureTable, seed: int = 0) -> NDArray[np.uint64]:
    """(n,) A hash of each row's values alone, so a row keeps its place in the order when others are added."""
    numbers = np.where(np.isnan(table.numbers), np.nan, table.numbers + 0.0)  # one NaN, and no negative zero
    rows = zip(map(np.ndarray.tobytes, numbers), *table.words.values(), strict=True)
    hashes = (hashlib.blake2b(msgspec.msgpack.encode((seed, row)), digest_size=8).digest() for row in rows)
    return np.frombuffer(b"".join(hashes), dtype="<u8")


def hold_out(table: FeatureTable, share: float, seed: int = 0) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows to train on, and those that hold about `share` of the distinct values."""
    held = fingerprints(table, seed) / 2.0**64 >= 1 - share
    return np.flatnonzero(~held), np.flatnonzero(held)


def split_for_training(table: FeatureTable, targets: NDArray[np.floating], seed: int = 0) -> Split:
    """The classifier keeps the commonest rows and at least half of the distinct rows of every class."""
    _, value, copies = np.unique(fingerprints(table, seed), return_inverse=True, return_counts=True)
    spare = copies <= max(1, COMMON * len(table))
    labels = targets.argmax(axis=1)
    for label in np.unique(labels):
        values = np.unique(value[labels == label])
        spare[values[len(values) // 2 :]] = False
    candidates = np.flatnonzero(spare)
    tested, practised = (min(int(share * len(copies)), MOST_HELD_OUT) for share in (TEST_SHARE, POLICY_SHARE))
    tested = tested if min(tested, len(candidates)) >= FEWEST_TESTED else 0
    part = np.zeros(len(copies), dtype=np.int8)
    part[candidates[: tested + practised]] = 1
    part[candidates[:tested]] = 2
    classifier, policy, test = (np.flatnonzero(part[value] == number) for number in range(3))
    return Split(classifier, policy, test, value)
