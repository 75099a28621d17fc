"""Exact path-dependent TreeSHAP over the open features, for all classes and any mix of plans.

A feature's Shapley value in one leaf is an integral over t from 0 to 1:

    value * (o - z) * the product, over the path's other features, of (z + t * (o - z))

where z is the product of a feature's branch shares on the path, and o is 1 if the row takes all those branches, else 0.
The product is a polynomial, which Gauss-Legendre quadrature integrates exactly with half as many points as the trees
are deep (Quadrature-TreeSHAP, arXiv 2605.04497). Leaves share most of their paths, so the products go down each tree
and their sums come back up. Where a feature recurs on a path, the later edge undoes the earlier edge's terms.

A hidden feature's shares are 1 for the default branch and 0 for the other, which changes no product and earns nothing.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from policies.compiling import compiled, inlined
from policies.forest import DEPTH, Forest, by_plan
from policies.lanes import LANES, clear, item, load, scratch, store, where, zeros
from policies.steps import FIRST, Floats, Masks, Records, Trees, select_steps
from policies.traversal import departs, fill

_EDGE = np.dtype([("stayed", "f4"), ("left", "f4")])
"""A constant for each way in which a row can pass a step, given that it took the feature's earlier edges."""
_PAIR = np.dtype([("default", _EDGE), ("other", _EDGE)])
_USUAL_DEPTH = 6

_prepared = WeakKeyDictionary[Forest, tuple[tuple[int, ...], Records, Records]]()


def explain(forest: Forest, x: Floats, opened: Masks) -> tuple[Floats, Floats]:
    """Base (rows, classes) and evidence (rows, classes, features), which add up to the forest's margins.

    A row's result is the same to the last bit whatever else is in the batch.
    """
    x, opened = forest.checked(x, opened)
    if (quadrature := _prepared.get(forest)) is None:
        quadrature = _prepared[forest] = _quadrature(forest)
    base = np.tile(forest.intercepts, (len(x), 1))
    evidence = np.empty((len(x), forest.classes, x.shape[1]), dtype=np.float32)
    _explain(forest.trees, *quadrature, x, opened, by_plan(opened), base, evidence)
    return base, evidence


def _quadrature(forest: Forest) -> tuple[tuple[int, ...], Records, Records]:
    """The points' numbers, and (steps, points) of `_PAIR`: each edge's factor on the product, and its credit.

    A tuple's length is known to the compiler, which unrolls the loops over it. Two lengths serve every depth.
    """
    count = (_USUAL_DEPTH if forest.depth <= _USUAL_DEPTH else DEPTH) // 2
    points, weights = np.polynomial.legendre.leggauss(count)
    t, weights = (points + 1) / 2, weights / 2
    z_before, share = (forest.trees.steps[name].astype(np.float64)[:, None] for name in ("before", "share"))
    term_before = z_before + t * (1 - z_before)
    credit_before = (1 - z_before) / term_before
    factors, earnings = np.empty((2, *term_before.shape), dtype=_PAIR)
    for edge, z, took, missed in (
        ("default", z_before * (1 - share), "stayed", "left"),
        ("other", z_before * share, "left", "stayed"),
    ):
        term = z + t * (1 - z)
        factors[edge][took], factors[edge][missed] = term / term_before, z * (1 - t) / term_before
        earnings[edge][took] = weights * ((1 - z) / term - credit_before)
        earnings[edge][missed] = weights * (-1 / (1 - t) - credit_before)
    return tuple(range(count)), factors, earnings


@compiled
def _explain(
    trees: Trees,
    points: tuple[int, ...],
    factors: Records,
    earnings: Records,
    x: Floats,
    opened: Masks,
    order: NDArray[np.intp],
    base: Floats,
    evidence: Floats,
) -> None:
    features, classes, count = len(trees.needs), base.shape[1], len(points)
    columns, is_open = scratch(features + 1), scratch(features)
    products, expected, taken = scratch(trees.chains * count), scratch(trees.chains), scratch(trees.chains * 2)
    bases, earned = scratch(classes), scratch(classes * features)
    chosen, starts, selected = np.empty_like(trees.gates), np.empty_like(trees.starts), 0
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        anywhere = fill(columns, is_open, x, opened, trees.needs, rows)
        if anywhere != selected or not first:
            selected = anywhere
            select_steps(trees, selected, chosen, starts)
        clear(bases)
        clear(earned)
        for tree in range(len(trees.classes)):
            k, start, end = item(trees.classes, tree), item(starts, tree), item(starts, tree + 1)
            mean = zeros() + item(trees.defaults, tree)
            store(expected, 0, 1)
            for point in range(count):
                store(products, point, 1)
            for index in range(start, end):
                number = item(chosen, index)
                step = item(trees.steps, number)
                seen = load(is_open, step.feature)
                so_far = seen if step.earlier == FIRST else load(taken, step.earlier)
                left = where(departs(step, columns, trees.sets, len(rows)), so_far, 0)
                store(taken, 2 * step.branch, so_far - left)
                store(taken, 2 * step.branch + 1, left)
                _descend(step, number * count, count, factors, seen, products, taken)
                mean = mean + _share_out(step, seen, expected) * step.change
            store(bases, k, load(bases, k) + mean)
            _weigh(0, count, item(trees.defaults, tree), products)
            for index in range(start, end):
                step = item(trees.steps, item(chosen, index))
                _weigh(step.branch, count, step.value, products)
            for index in range(end - 1, start - 1, -1):
                number = item(chosen, index)
                step = item(trees.steps, number)
                slot = k * features + step.feature
                credit = _ascend(step, number * count, count, earnings, products, taken)
                store(earned, slot, load(earned, slot) + credit)
        for lane in range(len(rows)):
            row = rows[lane]
            for k in range(classes):
                base[row, k] += bases[k, lane]
                for feature in range(features):
                    evidence[row, k, feature] = earned[np.uintp(k * features + feature), lane]


@inlined
def _descend(step: Any, start: int, count: int, factors: Records, seen: Any, products: Floats, taken: Floats) -> None:
    """Extend a chain's products along both edges of a step. Conditions are vectors of ones and zeros.

    `taken` says for each edge whether a lane took it and all the earlier edges of its feature.
    """
    stayed, left = load(taken, 2 * step.branch), load(taken, 2 * step.branch + 1)
    lost = 1 - (stayed + left)
    other_lost = lost * seen * step.share
    default_lost = lost - other_lost
    chain, branch = step.chain * count, step.branch * count
    for point in range(count):
        product, at = load(products, chain + point), item(factors, start + point)
        store(products, chain + point, product * (stayed * at.default.stayed + (left * at.default.left + default_lost)))
        store(products, branch + point, product * (stayed * at.other.stayed + (left * at.other.left + other_lost)))


@inlined
def _share_out(step: Any, seen: Any, expected: Floats) -> Any:
    """Move the training rows' share to the step's branch, and return it. The base is their mean value."""
    here = load(expected, step.chain)
    leaving = here * (seen * step.share)
    store(expected, step.chain, here - leaving)
    store(expected, step.branch, leaving)
    return leaving


@inlined
def _weigh(chain: int, count: int, value: float, products: Floats) -> None:
    for row in range(chain * count, (chain + 1) * count):
        store(products, row, load(products, row) * value)


@inlined
def _ascend(step: Any, start: int, count: int, earnings: Records, products: Floats, taken: Floats) -> Any:
    """Add the branch's sums to its chain's, and return the credit that the step's feature earns."""
    chain, branch = step.chain * count, step.branch * count
    if_stayed = if_left = zeros()
    for point in range(count):
        default, other, at = (
            load(products, chain + point),
            load(products, branch + point),
            item(earnings, start + point),
        )
        store(products, chain + point, default + other)
        if_stayed = default * at.default.stayed + (other * at.other.stayed + if_stayed)
        if_left = default * at.default.left + (other * at.other.left + if_left)
    return load(taken, 2 * step.branch) * if_stayed + load(taken, 2 * step.branch + 1) * if_left
