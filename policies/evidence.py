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
from policies.forest import Forest, by_plan
from policies.lanes import LANES, clear, item, load, scratch, store, where, zeros
from policies.traversal import LEAF, Floats, Masks, Nodes, Numbers, Trees, departs, fill, select_splits

_POINT = np.dtype([(name, "f4") for name in ("factor_taken", "factor_missed", "credit_taken", "credit_missed")])
"""An edge's constants at one point, for a row that took the feature's earlier edges and takes or misses this one."""
_EDGE = np.dtype([("earlier", "i4"), ("scale", "f4")])
"""The last edge above with the same feature, or `_FIRST`; and the value of the leaf at its end, or 1."""
_FIRST = -1
_EXPECTED, _TAKEN, _EXTRA = range(3)
"""A node's working rows are its product at each point and then two more: the product of the shares alone, which sums
to the base, and whether the lane has taken this edge and all the earlier ones of its feature."""

_prepared = WeakKeyDictionary[Forest, tuple[Nodes, Nodes]]()


def explain(forest: Forest, x: Floats, opened: Masks) -> tuple[Floats, Floats]:
    """Base (rows, classes) and evidence (rows, classes, features), which add up to the forest's margins.

    A row's result is the same to the last bit whatever else is in the batch.
    """
    x, opened = forest.checked(x, opened)
    if (edges := _prepared.get(forest)) is None:
        edges = _prepared[forest] = _edges(forest)
    base = np.tile(forest.intercepts, (len(x), 1))
    evidence = np.empty((len(x), forest.classes, x.shape[1]), dtype=np.float32)
    _explain(forest.trees, *edges, x, opened, by_plan(opened), base, evidence)
    return base, evidence


def _edges(forest: Forest) -> tuple[Nodes, Nodes]:
    """For the edge into each node, an `_EDGE` and a `_POINT` at each point of the quadrature."""
    nodes = forest.nodes
    edges = np.empty(len(nodes), dtype=_EDGE)
    edges["earlier"], before = _recurrences(nodes)
    edges["scale"] = np.where(nodes["feature"] == LEAF, nodes["value"], 1)
    points, weights = np.polynomial.legendre.leggauss(max(1, (forest.depth + 1) // 2))
    t, weights = (points + 1) / 2, weights / 2
    z_before = before[:, None]
    z = z_before * nodes["share"][:, None]
    term, term_before = z + t * (1 - z), z_before + t * (1 - z_before)
    credit_before = (1 - z_before) / term_before
    value = edges["scale"][:, None]
    constants = np.empty(term.shape, dtype=_POINT)
    constants["factor_taken"] = value * term / term_before
    constants["factor_missed"] = value * z * (1 - t) / term_before
    constants["credit_taken"] = weights * ((1 - z) / term - credit_before)
    constants["credit_missed"] = weights * (-1 / (1 - t) - credit_before)
    return edges, constants


@compiled
def _recurrences(nodes: Nodes) -> tuple[Numbers, NDArray[np.float64]]:
    """For the edge into each node: the last edge above it on the same feature, and that feature's z so far."""
    parents, earlier = np.empty(len(nodes), dtype=np.int32), np.empty(len(nodes), dtype=np.int32)
    before = np.ones(len(nodes))
    parents[:] = earlier[:] = _FIRST
    for split in range(len(nodes)):
        if nodes[split].feature == LEAF:
            continue
        edge = split
        while parents[edge] != _FIRST and nodes[parents[edge]].feature != nodes[split].feature:
            edge = parents[edge]
        for child in range(nodes[split].child, nodes[split].child + 2):
            parents[child] = split
            if parents[edge] != _FIRST:
                earlier[child], before[child] = edge, before[edge] * nodes[edge].share
    return earlier, before


@compiled
def _explain(
    trees: Trees,
    edges: Nodes,
    constants: Nodes,
    x: Floats,
    opened: Masks,
    order: NDArray[np.intp],
    base: Floats,
    evidence: Floats,
) -> None:
    nodes, roots, sets, needs = trees.nodes, trees.roots, trees.sets, trees.needs
    features, points = len(needs), constants.shape[1]
    columns, is_open = scratch(features + 1), scratch(features)
    work = scratch(trees.largest * (points + _EXTRA))
    bases, earned = scratch(base.shape[1]), scratch(base.shape[1] * features)
    splits, starts, selected = np.empty_like(trees.splits), np.empty_like(roots), -1
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        anywhere = fill(columns, is_open, x, opened, needs, rows)
        if anywhere != selected or not first:
            selected = anywhere
            select_splits(trees, selected, splits, starts)
        clear(bases)
        clear(earned)
        for tree in range(len(trees.classes)):
            root, k, start, end = roots[tree], trees.classes[tree], starts[tree], starts[tree + 1]
            for row in range(points + _EXTRA):
                store(work, row, item(edges, root).scale)
            for index in range(start, end):
                split = item(splits, index)
                node = item(nodes, split)
                if item(needs, node.feature) & ~anywhere:
                    _pass(work, points, split - root, node.child - root, item(edges, node.child).scale)
                else:
                    departing = departs(node, columns, sets, len(rows))
                    _descend(nodes, edges, constants, root, split, departing, is_open, work)
            for index in range(end - 1, start - 1, -1):
                split = item(splits, index)
                node = item(nodes, split)
                if item(needs, node.feature) & ~anywhere:
                    _pass(work, points, node.child - root, split - root, np.float32(1))
                else:
                    slot = k * features + node.feature
                    store(earned, slot, load(earned, slot) + _ascend(constants, root, split, node.child, work))
            store(bases, k, load(bases, k) + load(work, points + _EXPECTED))
        for lane in range(len(rows)):
            row = rows[lane]
            for k in range(len(bases)):
                base[row, k] += bases[k, lane]
                for feature in range(features):
                    evidence[row, k, feature] = earned[np.uintp(k * features + feature), lane]


@inlined
def _pass(work: Floats, points: int, source: int, target: int, scale: float) -> None:
    """Hand products through a split that every lane hides: a short cut with the same result as the two steps below."""
    width = points + _EXTRA
    for row in range(points + _EXPECTED + 1):
        store(work, target * width + row, load(work, source * width + row) * scale)


@inlined
def _descend(
    nodes: Nodes, edges: Nodes, constants: Nodes, root: int, split: int, departing: Any, is_open: Floats, work: Floats
) -> None:
    """Extend a split's products to its children. Every condition is a vector of ones and zeros."""
    points = constants.shape[1]
    node, width = item(nodes, split), points + _EXTRA
    earlier, seen = item(edges, node.child).earlier, load(is_open, node.feature)
    so_far = seen if earlier == _FIRST else load(work, (earlier - root) * width + points + _TAKEN)
    leaving = where(departing, so_far, 0)
    staying, lost = so_far - leaving, 1 - so_far
    above = (split - root) * width
    default, other = node.child, node.child + 1
    first, second = (default - root) * width, (other - root) * width
    default_share = (seen * item(nodes, default).share + (1 - seen)) * item(edges, default).scale
    other_share = seen * item(nodes, other).share * item(edges, other).scale
    store(work, first + points + _TAKEN, staying)
    store(work, second + points + _TAKEN, leaving)
    expected = load(work, above + points + _EXPECTED)
    store(work, first + points + _EXPECTED, expected * default_share)
    store(work, second + points + _EXPECTED, expected * other_share)
    default_lost, other_lost = lost * default_share, lost * other_share
    for point in range(points):
        product = load(work, above + point)
        at = item(constants, default * points + point)
        store(work, first + point, product * (staying * at.factor_taken + (leaving * at.factor_missed + default_lost)))
        at = item(constants, other * points + point)
        store(work, second + point, product * (leaving * at.factor_taken + (staying * at.factor_missed + other_lost)))


@inlined
def _ascend(constants: Nodes, root: int, split: int, child: int, work: Floats) -> Any:
    """Replace a split's products with the sums of its children's, and return the credit that its feature earns."""
    points = constants.shape[1]
    width = points + _EXTRA
    above, first = (split - root) * width, (child - root) * width
    second = first + width
    if_staying = if_leaving = zeros()
    for point in range(points):
        default, other = load(work, first + point), load(work, second + point)
        at_default, at_other = item(constants, child * points + point), item(constants, (child + 1) * points + point)
        store(work, above + point, default + other)
        if_staying = default * at_default.credit_taken + (other * at_other.credit_missed + if_staying)
        if_leaving = default * at_default.credit_missed + (other * at_other.credit_taken + if_leaving)
    expected = points + _EXPECTED
    store(work, above + expected, load(work, first + expected) + load(work, second + expected))
    return load(work, first + points + _TAKEN) * if_staying + load(work, second + points + _TAKEN) * if_leaving
