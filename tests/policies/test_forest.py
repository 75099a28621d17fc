from dataclasses import replace

import numpy as np
import pytest

from policies.evidence import explain
from policies.forest import DEPTH, Forest
from records.errors import NextlookError
from retrain.trees.conversion import Leaf, Split, assemble
from tests.support.forests import GROUPS, random_forest, random_rows

RANDOM = np.random.default_rng(1)
FOREST, X, OPENED = random_forest(RANDOM, 3), random_rows(RANDOM, 40), RANDOM.integers(8, size=40)


def test_a_forest_survives_its_bytes():
    assert np.array_equal(Forest.from_bytes(FOREST.to_bytes()).margins(X, OPENED), FOREST.margins(X, OPENED))


def test_a_hidden_feature_is_a_missing_one():
    blanked = np.where(FOREST.visible(OPENED), X, np.nan)
    assert np.array_equal(FOREST.margins(X, OPENED), FOREST.margins(blanked, np.full(40, FOREST.everything)))


@pytest.mark.parametrize("content", [b"", b"\x80", b"not a forest", FOREST.to_bytes()[:-9]], ids=len)
def test_other_bytes_are_refused(content):
    with pytest.raises(NextlookError, match="the classifier is damaged"):
        Forest.from_bytes(content)


@pytest.mark.parametrize(
    ("field", "value"),
    [("child", 0), ("child", 2), ("child", 2**31 - 1), ("child", -5), ("feature", 6), ("feature", -2),
     ("categories", 999), ("share", 0), ("share", np.nan), ("value", np.inf)],
)  # fmt: skip
def test_a_node_that_would_mislead_a_kernel_is_refused(field, value):
    nodes = FOREST.nodes.copy()
    nodes[field][FOREST.splits[0]] = value
    with pytest.raises(NextlookError, match="the classifier is damaged"):
        replace(FOREST, nodes=nodes)


def test_a_file_with_a_changed_byte_is_refused_or_safe_to_run():
    random, sound = np.random.default_rng(0), np.frombuffer(replace(FOREST).to_bytes(), np.uint8)
    places = np.r_[: FOREST.nodes.nbytes + 120, len(sound) - 90 : len(sound)]  # all but the sets' members
    refused = 0
    for place in random.choice(places, 600):
        content = sound.copy()
        content[place] = random.integers(256)
        try:
            forest = Forest.from_bytes(content.tobytes())
        except NextlookError:
            refused += 1
            continue
        with np.errstate(all="ignore"):
            assert explain(forest, X, OPENED)[0].shape == forest.margins(X, OPENED).shape
    assert 0 < refused < 600


def test_a_tree_deeper_than_the_limit_is_refused():
    tree = Leaf(1, 0)
    for _ in range(DEPTH + 1):
        tree = Split(1, 0, 0.0, tree, Leaf(1, 1), True)
    with pytest.raises(NextlookError, match="depth"):
        assemble([tree], [0], [0, 0], GROUPS)


def test_a_code_out_of_range_takes_the_default_branch():
    forest = assemble([Split(1, 1, [2], Leaf(1, 5), Leaf(1, 7), True)], [0], [0], GROUPS)
    x = np.zeros((6, 6), np.float32)
    x[:, 1] = [3, 2, np.nan, -1, 1e9, np.inf]
    assert forest.margins(x, np.zeros(6, np.int64))[:, 0].tolist() == [7, 5, 5, 5, 5, 5]


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="6 features"):
        FOREST.margins(X[:, :5], OPENED)
