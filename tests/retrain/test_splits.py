from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from features.table import FeatureTable
from retrain.splits import fingerprints, hold_out, split_for_training


def table_of(values, words=None):
    numbers = np.column_stack([values, np.full(len(values), np.nan)])
    return FeatureTable(("size", "kind"), numbers, {"kind": words or ["a"] * len(values)})


@given(st.integers(0, 2**32), st.integers(1, 1500), st.integers(1, 3000))
def test_equal_rows_stay_together_and_the_classifier_sees_every_class(seed, rows, values):
    rng = np.random.default_rng(seed)
    sizes, labels = rng.integers(values, size=rows), rng.geometric(0.7, size=rows).clip(max=8) - 1
    split = split_for_training(table_of(sizes), np.eye(8)[labels], seed)
    parts = split.classifier, split.policy, split.test
    assert sorted(np.concatenate(parts)) == list(range(rows))
    assert sum(len(set(sizes[part])) for part in parts) == len(set(sizes))
    assert set(labels[split.classifier]) == set(labels)
    ones, counts = split.distinct(split.policy, np.ones(rows))
    assert dict(zip(sizes[ones], counts, strict=True)) == Counter(sizes[split.policy])
    assert len(set(sizes[split.test])) <= len(set(sizes)) / 10


def test_a_row_that_fills_much_of_the_history_is_never_held_out():
    sizes = np.concatenate([np.repeat(np.arange(10), 100), np.arange(10, 1010)])
    split = split_for_training(table_of(sizes), np.eye(2)[sizes % 2])
    assert set(range(1000)) <= set(split.classifier)
    assert len(split.test) == 101


def test_fingerprints_follow_values_alone():
    marks = fingerprints(table_of([0.0, -0.0, np.nan, -np.nan, 0.0, 0.0], ["a", "a", "a", "a", "b", None]))
    assert (marks[0], marks[2]) == (marks[1], marks[3])
    assert len(set(marks)) == 4


def test_a_held_out_row_stays_held_out_as_history_grows():
    early, late = (hold_out(table_of(np.arange(rows)), 0.25)[1] for rows in (1000, 2000))
    assert np.array_equal(early, late[late < 1000])
    assert 450 < len(late) < 550
