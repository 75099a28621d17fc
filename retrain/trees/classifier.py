"""Fits one classifier for every subset of context, on copies of the rows with groups hidden at random."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp

from features.table import FeatureTable
from policies.forest import Forest
from policies.lanes import scratch
from policies.steps import Floats
from policies.traversal import count_rows
from records.profile import Profile
from retrain.splits import split_for_training
from retrain.trees.boosting import boost
from retrain.trees.conversion import assemble
from retrain.trees.examples import Examples, sample_rows

ABSENT = -20.0
"""The margin of a class that has no rows."""
SHARE_FLOOR = 1e-3
FEWEST_CALIBRATED = 500
"""Fewer rows leave too few to hold out: a temperature from them would add more error than it removes."""
MOST_REFITTED = 20_000
"""Up to this many rows, those held out for the temperature are too many to spare, and the trees are grown again."""
LIFT_COST = 0.005
"""The log loss that raising the odds of new classes may add for the other classes. The gate allows for it."""


def fit_classifier(
    profile: Profile,
    x: Floats,
    targets: NDArray[np.floating],
    *,
    weights: NDArray[np.floating] | None = None,
    lifts: NDArray[np.floating] | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Forest:
    """`x` is (rows, features), and `targets` is (rows, classes): each row's share in each class.

    `lifts` (classes,) are the log odds by which the rows understate each class. Like the temperature, they are applied
    only where rows can be held out.
    """
    random = np.random.default_rng(seed)
    mass = targets if weights is None else targets * weights[:, None]
    rows, mass = sample_rows(mass, x.shape[1], random)
    x = x[rows]

    def fit(rows: NDArray[np.intp]) -> Forest:
        return _grow(profile, Examples.masked(profile, x, mass, rows, random), targets.shape[1], seed, device)

    everything = np.arange(len(x))
    if len(x) < FEWEST_CALIBRATED:
        return fit(everything)
    held = split_for_training(FeatureTable(tuple(profile.features), x, {}), mass, seed).test  # type: ignore[arg-type]
    if not len(held):
        return fit(everything)
    forest = fit(np.setdiff1d(everything, held))
    unseen = Examples.masked(profile, x, mass, held, random)
    scale = _inverse_temperature(forest, unseen)
    shifts = 0 if lifts is None else _affordable(lifts, _scaled(forest, scale), unseen)
    forest = _scaled(fit(everything) if len(x) <= MOST_REFITTED else forest, scale)
    return replace(forest, intercepts=(forest.intercepts + shifts).astype(np.float32))


def _grow(profile: Profile, examples: Examples, classes: int, seed: int, device: str) -> Forest:
    present, labels = np.unique(examples.labels, return_inverse=True)
    intercepts = np.full(classes, ABSENT, dtype=np.float32)
    if len(present) < 2:
        intercepts[present] = 0
        return assemble([], [], intercepts.tolist(), profile.feature_groups)
    forest = boost(profile, replace(examples, labels=labels), seed, device)
    intercepts[present] = forest.intercepts
    forest = replace(forest, intercepts=intercepts, tree_classes=present[forest.tree_classes].astype(np.int32))
    return _with_open_shares(forest, examples)


def _with_open_shares(forest: Forest, examples: Examples) -> Forest:
    """Count each split's branch shares over the copies in which its feature is open.

    The library's shares include the copies that hid the feature, which would credit it merely for being open.
    """
    counts = scratch(2 * len(forest.splits))
    count_rows(forest.trees, examples.x, examples.opened, examples.weights, counts)
    stayed, left = counts.sum(axis=1).reshape(-1, 2).T + 1e-12
    nodes = forest.nodes.copy()
    default = nodes["child"][forest.splits]
    shares = (stayed / (stayed + left)).clip(SHARE_FLOOR, 1 - SHARE_FLOOR)
    nodes["share"][default], nodes["share"][default + 1] = shares, 1 - shares
    return replace(forest, nodes=nodes)


def _inverse_temperature(forest: Forest, held: Examples) -> float:
    """The factor on margins that best predicts unseen rows. A prior keeps it near 1 where they say little."""
    margins = forest.margins(held.x, held.opened).astype(np.float64)
    answers = np.arange(len(margins)), held.labels

    def loss(log_scale: float) -> float:
        return float(10 * log_scale**2 - held.weights @ log_softmax(margins * np.exp(log_scale), axis=1)[answers])

    return float(np.exp(minimize_scalar(loss, bounds=(-1, 1), method="bounded").x))


def _affordable(lifts: NDArray[np.floating], forest: Forest, held: Examples) -> NDArray[np.floating]:
    """As much of the lifts as `LIFT_COST` allows. A new class that resembles an old one would take that one's rows."""
    others = (lifts[held.labels] == 0) & (held.opened == forest.everything)
    logs, weights = log_softmax(forest.margins(held.x[others], held.opened[others]), axis=1), held.weights[others]
    for share in np.linspace(1, 0, 20, endpoint=False):
        if weights @ logsumexp(logs + share * lifts, axis=1) < LIFT_COST * weights.sum():
            return np.asarray(share * lifts)
    return np.zeros_like(lifts)


def _scaled(forest: Forest, scale: float) -> Forest:
    """The temperature goes into the leaves, so that evidence still adds up to the margins."""
    nodes = forest.nodes.copy()
    nodes["value"] *= scale
    intercepts = np.where(forest.intercepts == ABSENT, ABSENT, forest.intercepts * scale).astype(np.float32)
    return replace(forest, nodes=nodes, intercepts=intercepts)
