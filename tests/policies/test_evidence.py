from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest
import shap
import xgboost
from hypothesis import given
from hypothesis import strategies as st

from policies.evidence import explain
from policies.steps import LEAF, NUMERIC
from retrain.trees.classifier import fit_classifier
from retrain.trees.conversion import Leaf, assemble, from_lightgbm, from_xgboost
from tests.support.forests import CATEGORICAL, GROUPS, random_forest, random_rows, small_profile

seeds = st.integers(0, 2**32)
depths = st.integers(0, 8)


def pruned(forest, root, mask, row):
    """The equivalent tree in shap's form, with hidden splits cut out.

    That form has no sets of categories, so such a split gets a threshold that sends this one row the same way.
    """
    table = []

    def add(index, cover):
        node = forest.nodes[index]
        feature, default = node["feature"], node["child"]
        if feature != LEAF and GROUPS[feature] >= 0 and not mask >> GROUPS[feature] & 1:
            return add(default, cover)
        place = len(table)
        table.append((-1, -1, -1, -1, 0, node["value"], cover))
        if feature != LEAF:
            first, second = (
                add(child, cover * float(forest.nodes[child]["share"])) for child in (default, default + 1)
            )
            if node["categories"] != NUMERIC:
                departs = not np.isnan(row[feature]) and forest.sets[node["categories"], int(row[feature])]
                left, right, threshold = first, second, -1 if departs else 1e6
            elif node["high"] == np.inf:
                left, right, threshold = first, second, np.nextafter(node["low"], np.float32(-np.inf))
            else:
                left, right, threshold = second, first, node["high"]
            table[place] = (left, right, first, feature, threshold, 0, cover)
        return place

    add(root, 1.0)
    left, right, default, features, thresholds, values, covers = np.array(table, dtype=np.float64).T
    return {
        "children_left": left.astype(np.int32),
        "children_right": right.astype(np.int32),
        "children_default": default.astype(np.int32),
        "features": features.astype(np.int32),
        "thresholds": thresholds,
        "values": values[:, None],
        "node_sample_weight": covers,
    }


def assert_equals_shap(forest, x, opened):
    base, evidence = explain(forest, x, opened)
    for number, (row, mask) in enumerate(zip(x, opened, strict=True)):
        for k in np.unique(forest.tree_classes):
            trees = [pruned(forest, root, mask, row) for root in forest.roots[:-1][forest.tree_classes == k]]
            explainer = shap.TreeExplainer({"trees": trees})
            expected = explainer.shap_values(row[None].astype(np.float64), check_additivity=False)
            np.testing.assert_allclose(evidence[number, k], expected[0], rtol=0, atol=1e-4)
            np.testing.assert_allclose(
                base[number, k], explainer.expected_value + forest.intercepts[k], rtol=0, atol=1e-4
            )


def labelled(classes, count=520):
    random = np.random.default_rng(classes)
    x = random_rows(random, count)
    known = np.nan_to_num(x, nan=7)
    score = np.isin(known[:, 1], (1, 4, 7)) + np.isin(known[:, 3], (0, 5)) + (known[:, 0] > known[:, 4])
    x[:, 5] = known[:, 5] - 3  # never missing in training
    return x, (score + (x[:, 5] > 1) + (random.random(count) < 0.1)).astype(int) % classes


@given(seeds, depths)
def test_evidence_equals_shaps_on_random_trees_with_any_groups_hidden(seed, depth):
    random = np.random.default_rng(seed)
    assert_equals_shap(
        random_forest(random, depth), random_rows(random, 4), np.array([0, 7, *random.integers(1, 7, 2)])
    )


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("classes", [2, 3])
def test_evidence_equals_shaps_on_a_trained_classifier(library, classes):
    x, labels = labelled(classes)
    forest = fit_classifier(small_profile(library), x, np.eye(classes)[labels])
    assert (forest.nodes["categories"] != NUMERIC).any()
    assert_equals_shap(forest, x[:4], np.array([7, 0, 1, 6]))


@pytest.mark.parametrize("classes", [2, 3])
def test_with_everything_open_evidence_equals_xgboosts_own(classes):
    x, labels = labelled(classes)
    kinds = ["c" if feature in CATEGORICAL else "q" for feature in range(len(GROUPS))]
    settings = {"objective": "multi:softprob", "num_class": 3} if classes > 2 else {"objective": "binary:logistic"}
    booster = xgboost.train(settings, xgboost.DMatrix(x, labels, feature_types=kinds, enable_categorical=True), 20)
    unseen = random_rows(np.random.default_rng(9), 200)
    unseen[:20, 1] = 40
    expected = booster.predict(
        xgboost.DMatrix(unseen, feature_types=kinds, enable_categorical=True), pred_contribs=True
    )
    assert_equals_contributions(from_xgboost(booster, GROUPS), unseen, expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_with_everything_open_evidence_equals_lightgbms_own(classes):
    x, labels = labelled(classes)
    settings = {"objective": "multiclass", "num_class": 3} if classes > 2 else {"objective": "binary"}
    settings |= {"min_data_in_leaf": 3, "min_data_per_group": 3, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(x, labels, categorical_feature=list(CATEGORICAL)), 20)
    unseen = random_rows(np.random.default_rng(9), 200)
    unseen[:20, 1] = 40
    assert_equals_contributions(from_lightgbm(booster, GROUPS), unseen, booster.predict(unseen, pred_contrib=True))


def assert_equals_contributions(forest, x, contributions):
    """A binary model's margins are [0, m]."""
    given = contributions.reshape(len(x), -1, len(GROUPS) + 1)
    expected = np.zeros((len(x), forest.classes, len(GROUPS) + 1))
    expected[:, -given.shape[1] :] = given
    opened = np.full(len(x), forest.everything)
    base, evidence = explain(forest, x, opened)
    np.testing.assert_allclose(np.dstack([evidence, base]), expected, rtol=0, atol=1e-4)
    np.testing.assert_allclose(forest.margins(x, opened), expected.sum(axis=2), rtol=0, atol=1e-4)


@given(seeds, depths)
def test_hidden_features_earn_nothing_and_change_nothing(seed, depth):
    random = np.random.default_rng(seed)
    forest, x, opened = random_forest(random, depth), random_rows(random, 70), random.integers(8, size=70)
    hidden = ~forest.visible(opened)
    base, evidence = explain(forest, x, opened)
    other_base, other_evidence = explain(forest, np.where(hidden, random_rows(random, 70), x), opened)
    assert np.array_equal(base, other_base)
    assert np.array_equal(evidence, other_evidence)
    assert not (evidence * hidden[:, None]).any()
    np.testing.assert_allclose(base + evidence.sum(axis=2), forest.margins(x, opened), rtol=0, atol=1e-4)


@given(seeds, depths, st.integers(1, 80))
def test_a_row_gets_the_same_bits_alone_as_in_any_batch(seed, depth, count):
    random = np.random.default_rng(seed)
    forest, x, opened = random_forest(random, depth), random_rows(random, count), random.integers(8, size=count)

    def results(rows):
        return *explain(forest, x[rows], opened[rows]), forest.probabilities(x[rows], opened[rows])

    alone = [results([row]) for row in range(count)]
    for together, parts in zip(results(slice(None)), zip(*alone, strict=True), strict=True):
        assert together.tobytes() == np.concatenate(parts).tobytes()


def test_threads_share_a_forest():
    random = np.random.default_rng(0)
    forest, x, opened = random_forest(random, 8, trees=20), random_rows(random, 2000), random.integers(8, size=2000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: explain(forest, x, opened)[1].tobytes(), range(8)))
    assert len(set(results)) == 1


@pytest.mark.parametrize(("leaves", "expected"), [([], 1), ([Leaf(1, 2), Leaf(1, 0.5)], 3.5)])
def test_a_forest_without_splits_has_only_a_base(leaves, expected):
    forest = assemble(leaves, [1] * len(leaves), [0, 1], GROUPS)
    base, evidence = explain(forest, np.ones((1, 6), np.float32), np.array([7]))
    assert base.tolist() == [[0, expected]]
    assert not evidence.any()


def test_an_empty_batch_has_empty_results():
    forest, x, opened = random_forest(np.random.default_rng(0), 3), np.empty((0, 6), np.float32), np.empty(0, np.int64)
    assert explain(forest, x, opened)[1].shape == (0, 3, 6)
    assert forest.probabilities(x, opened).shape == (0, 3)
