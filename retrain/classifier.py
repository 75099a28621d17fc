"""Fits one classifier for every subset of context, on copies of the rows with groups hidden at random."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from policies.forest import Forest, group_bits, visible
from policies.traversal import Floats, Masks, count_rows
from records.profile import Profile
from retrain.boosting import Shape, boost
from retrain.conversion import assemble

SHARE_FLOOR = 1e-3
ABSENT = -20.0
"""The margin of a class that has no rows."""


def fit_classifier(
    profile: Profile,
    x: Floats,
    targets: NDArray[np.floating],
    *,
    weights: NDArray[np.floating] | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Forest:
    """`x` is (rows, features), and `targets` is (rows, classes): each row's share in each class."""
    random = np.random.default_rng(seed)
    mass = targets * (1 if weights is None else weights[:, None])
    present = np.flatnonzero(mass.sum(axis=0) > 0)
    intercepts = np.full(targets.shape[1], ABSENT, dtype=np.float32)
    if len(present) < 2:
        intercepts[present] = 0
        return assemble([], [], intercepts.tolist(), profile.feature_groups)
    rows, labels = np.nonzero(mass[:, present])
    weight = np.tile(mass[rows, present[labels]], 3).astype(np.float32) / 2
    groups = len(profile.groups)
    opened = (random.random((3 * len(rows), groups)) < random.random((3 * len(rows), 1))) @ (1 << np.arange(groups))
    opened[: len(rows)] = (1 << groups) - 1
    copies = np.tile(x[rows], (3, 1))
    copies[~visible(group_bits(profile.feature_groups), opened)] = np.nan
    forest = boost(profile, copies, np.tile(labels, 3), weight, Shape(40, 6, 0.4, 1, 0.2, 1), seed, device)
    intercepts[present] = forest.intercepts
    return replace(forest, intercepts=intercepts, tree_classes=present[forest.tree_classes].astype(np.int32))
