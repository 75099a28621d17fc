"""Labelled data as a task for simulated analysts: a pool to label, and other rows on which to test the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from features.encoding import Encoder
from features.table import FeatureTable
from records.profile import Profile
from retrain.splits import fingerprints

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Corpus:
    profile: Profile
    table: FeatureTable
    classes: tuple[str, ...]
    truth: Rows
    """(n,) Class numbers."""
    novelty: NDArray[np.float64]
    """(n,) By the stream's context. NaN where the profile has none."""

    @cached_property
    def x(self) -> NDArray[np.float32]:
        return Encoder.fit(self.table).encode(self.table)

    @cached_property
    def risky(self) -> NDArray[np.bool_]:
        """(classes,)"""
        return ~np.isin(self.classes, self.profile.label.benign)

    @cached_property
    def positive(self) -> NDArray[np.bool_]:
        """(n,)"""
        return self.risky[self.truth]

    @cached_property
    def distinct(self) -> Rows:
        """One row for each set of feature values, since a copy in the pool would give a test row's class away."""
        return np.unique(fingerprints(self.table), return_index=True)[1]


@dataclass(frozen=True, eq=False)
class Task:
    corpus: Corpus
    pool: Rows
    test: Rows
    test_weights: NDArray[np.float64]


def split_by(corpus: Corpus, owners: Sequence[str], seed: int) -> Task:
    """Half of the owners, such as senders, make the pool. The model is tested on the others."""
    names, owner = np.unique(owners, return_inverse=True)
    tested = (np.random.default_rng(seed).permutation(len(names)) % 2 == 0)[owner]
    return Task(corpus, np.flatnonzero(~tested), np.flatnonzero(tested), np.ones(tested.sum()))


def thinned(corpus: Corpus, rate: float, seed: int, test_share: float = 0.3) -> Task:
    """The pool keeps only as many positives as make up `rate` of it.

    The test rows keep all of theirs, weighted down to that rate: the same figure, with far less noise.
    """
    rows = np.random.default_rng(seed).permutation(corpus.distinct)
    test, rest = np.split(rows, [round(test_share * len(rows))])
    odds = rate / (1 - rate)
    negatives, positives = rest[~corpus.positive[rest]], rest[corpus.positive[rest]]
    pool = np.concatenate([negatives, positives[: round(odds * len(negatives))]])
    positive = corpus.positive[test]
    return Task(corpus, pool, test, np.where(positive, odds * (~positive).sum() / positive.sum(), 1.0))
