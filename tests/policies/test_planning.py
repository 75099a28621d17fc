from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies.observation import Observer
from policies.planning import NONE, agrees, all_open, make_plans, next_step
from policies.policy import FixedOrder, Network, policy_from_bytes, policy_to_bytes
from tests.support.models import DEMO, demo_model, demo_rows

GROUPS = len(DEMO.groups)
seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def scene():
    model = demo_model()
    x = model.encoder.encode(demo_rows(150, seed=1)[0])
    return model.forest, x, model.forest.probabilities(x, all_open(len(x), GROUPS))


def untrained(x, seed):
    rng, observer = np.random.default_rng(seed), Observer.fit(DEMO, x)
    sizes = [len(observer.columns) + 3 + 1 + GROUPS, 32, GROUPS + 1]
    weights = tuple(rng.normal(size=shape).astype(np.float32) for shape in pairwise(sizes))
    return Network(observer, weights, tuple(rng.normal(size=size).astype(np.float32) for size in sizes[1:]))


@given(seeds)
def test_a_checked_plan_agrees_with_all_context_whatever_the_policy(scene, seed):
    forest, x, full = scene
    plans = make_plans(untrained(x, seed), forest, x, full)
    shown = forest.probabilities(x, plans.opened)
    assert np.array_equal(shown, plans.probabilities)
    assert np.array_equal(shown.argmax(axis=1), full.argmax(axis=1))
    assert (np.abs(shown - full).sum(axis=1) / 2).max() <= 0.1 + 1e-6
    for plan, opened in zip(plans.named(range(GROUPS)), plans.opened, strict=True):
        assert len(set(plan)) == len(plan)
        assert sum(1 << group for group in plan) == opened


@given(seeds)
def test_the_check_only_adds_to_what_the_policy_chose(scene, seed):
    forest, x, full = scene
    policy = untrained(x, seed)
    alone, checked = make_plans(policy, forest, x, None), make_plans(policy, forest, x, full)
    own = np.where(np.arange(GROUPS) < checked.chosen[:, None], checked.order, NONE)
    assert np.array_equal(own, alone.order)
    assert np.array_equal(checked.opened == alone.opened, agrees(alone.probabilities, full))


@given(seeds, st.integers(0, 2**GROUPS - 2), st.sampled_from([np.nan, 0, -1e30, 7]))
def test_a_hidden_feature_never_changes_the_choice(scene, seed, mask, other):
    forest, x, _ = scene
    policy, opened = untrained(x, seed), np.full(len(x), mask)
    changed = np.where(forest.visible(opened), x, np.float32(other))
    steps = [next_step(policy, rows, opened, forest.probabilities(rows, opened), None)[0] for rows in (x, changed)]
    assert np.array_equal(*steps)


def test_a_networks_scores_do_not_depend_on_the_batch_to_the_last_bit(scene):
    _, x, full = scene
    policy = untrained(x, 0)

    def scores(rows):
        return policy.scores(policy.observer.observe(x[rows], all_open(len(x[rows]), GROUPS), full[rows], GROUPS))

    for size in (1, 7, 64):
        parts = [scores(slice(start, start + size)) for start in range(0, len(x), size)]
        assert np.array_equal(np.concatenate(parts), scores(slice(None)))


def test_a_fixed_order_skips_what_is_open_and_stops_at_its_length():
    opened = np.array([0b000, 0b100, 0b001, 0b101])
    group, stop = FixedOrder((2, 0, 1), 2).choose(None, opened, None)
    assert group.tolist() == [2, 0, 2, 1]
    assert stop.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("shown", "full", "expected"),
    [([0.9, 0.1], [0.81, 0.19], True), ([0.9, 0.1], [0.79, 0.21], False), ([0.51, 0.49], [0.49, 0.51], False)],
)
def test_the_check_wants_the_same_class_and_close_probabilities(shown, full, expected):
    assert agrees(np.array([shown]), np.array([full])).tolist() == [expected]


def test_policies_survive_their_files(scene):
    forest, x, full = scene
    for policy in (untrained(x, 0), FixedOrder((5, 3, 1, 0, 2, 4), 2)):
        loaded = policy_from_bytes(policy_to_bytes(policy))
        assert np.array_equal(make_plans(loaded, forest, x, full).order, make_plans(policy, forest, x, full).order)
