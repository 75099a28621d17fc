import numpy as np
import pytest

from features.table import FeatureTable
from policies.similarity import likeness, similarity


def table(numbers, words):
    return FeatureTable(("size", "kind"), np.column_stack([numbers, np.full(len(words), np.nan)]), {"kind": words})


def test_numbers_are_alike_by_rank_and_categories_in_any_letter_case():
    alike = likeness(table([2], ["TCP"]), table([1, 2, 3, 1e30, np.nan], ["tcp", "udp", None, "TCP", "tcp"]))
    assert alike.tolist() == [[0.5, 1], [1, 0], [0.5, 0], [0, 1], [0, 1]]


def test_what_the_event_lacks_does_not_count():
    alike = likeness(table([np.nan], ["a"]), table([1, np.nan], ["a", "b"]))
    assert similarity(alike, np.array([9.0, 1.0])) == pytest.approx([1, 0])
