"""Exact path-dependent TreeSHAP over the open features, for all classes and any mix of plans.

A feature's Shapley value in one leaf is an integral over t from 0 to 1:

    value * (o - z) * the product, over the path's other features, of (z + t * (o - z))

where z is the product of a feature's branch shares on the path, and o is 1 if the row takes all those branches, else 0.
The product is a polynomial, which Gauss-Legendre quadrature integrates exactly with half as many points as the trees
are deep (Quadrature-TreeSHAP, arXiv 2605.04497). Leaves share most of their paths, so the products go down each tree
and their sums come back up. Where a feature recurs on a path, the later edge undoes the earlier edge's terms.

A hidden feature's shares are 1 for the default branch and 0 for the other, which changes no product and earns nothing.
"""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from policies.compiling import compiled
from policies.forest import Forest
from policies.lanes import LANES, clear, load, scratch, store, where
from policies.traversal import LEAF, Floats, Masks, Nodes, Numbers, Sets, departs, fill, largest_tree, reachable

# An edge's constants at each point, for a row that has taken the feature's earlier edges and takes or misses this one.
_FACTOR_TAKEN, _FACTOR_MISSED, _CREDIT_TAKEN, _CREDIT_MISSED = range(4)
_FIRST = -1

_prepared = WeakKeyDictionary[Forest, tuple[Numbers, Floats]]()


def explain(forest: Forest, x: Floats, opened: Masks) -> tuple[Floats, Floats]:
    """Base (rows, classes) and evidence (rows, classes, features), which add up to the forest's margins.

    A row's result is the same to the last bit whatever else is in the batch.
    """
    x, opened = forest.checked(x, opened)
    if (edges := _prepared.get(forest)) is None:
        edges = _prepared[forest] = _edges(forest)
    base = np.tile(forest.intercepts, (len(x), 1))
    evidence = np.empty((len(x), forest.classes, x.shape[1]), dtype=np.float32)
    order = np.argsort(opened)  # rows with the same plan share a block, which can then skip what that plan hides
    trees = forest.nodes, forest.roots, forest.tree_classes, forest.sets, forest.needs
    _explain(*trees, *edges, x, opened, order, base, evidence)
    return base, evidence


def _edges(forest: Forest) -> tuple[Numbers, Floats]:
    """For the edge into each node: the last edge above it on the same feature, and constants (nodes, points, 4)."""
    nodes = forest.nodes
    earlier, before = _recurrences(nodes)
    points, weights = np.polynomial.legendre.leggauss(max(1, (forest.depth + 1) // 2))
    t, weights = (points + 1) / 2, weights / 2
    z_before = before[:, None]
    z = z_before * nodes["share"][:, None]
    term, term_before = z + t * (1 - z), z_before + t * (1 - z_before)
    credit_before = (1 - z_before) / term_before
    value = np.where(nodes["feature"] == LEAF, nodes["value"], 1)[:, None]
    constants = np.empty((len(nodes), len(t), 4), dtype=np.float32)
    constants[..., _FACTOR_TAKEN] = value * term / term_before
    constants[..., _FACTOR_MISSED] = value * z * (1 - t) / term_before
    constants[..., _CREDIT_TAKEN] = weights * ((1 - z) / term - credit_before)
    constants[..., _CREDIT_MISSED] = weights * (-1 / (1 - t) - credit_before)
    return earlier, constants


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
    nodes: Nodes,
    roots: Numbers,
    tree_classes: Numbers,
    sets: Sets,
    needs: Masks,
    earlier: Numbers,
    constants: Floats,
    x: Floats,
    opened: Masks,
    order: NDArray[np.intp],
    base: Floats,
    evidence: Floats,
) -> None:
    features, points = len(needs), constants.shape[1]
    width = points + 1  # after the points comes the product of the shares alone, which gives the base
    size = largest_tree(roots)
    columns, is_open = scratch(features + 1), scratch(features)
    products, taken = scratch(size * width), scratch(size)
    bases, credits = scratch(base.shape[1]), scratch(base.shape[1] * features)
    walked = opened[order[0]] if len(x) else 0
    splits, ends = reachable(nodes, roots, needs, walked)
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        fill(columns, x, opened, needs, rows)
        anywhere = 0
        for lane in range(len(rows)):
            anywhere |= opened[rows[lane]]
            for feature in range(features):
                is_open[feature, lane] = needs[feature] & ~opened[rows[lane]] == 0
        if anywhere != walked:
            walked = anywhere
            splits, ends = reachable(nodes, roots, needs, walked)
        clear(bases)
        clear(credits)
        start = 0
        for tree in range(len(ends)):
            root, k = roots[tree], tree_classes[tree]
            for point in range(width):
                store(products, point, 1 if start < ends[tree] else nodes[root].value)
            for index in range(start, ends[tree]):
                split = splits[index]
                node = nodes[split]
                departing = departs(node, columns, sets, len(rows))
                seen = load(is_open, node.feature)
                so_far = seen if earlier[node.child] == _FIRST else load(taken, earlier[node.child] - root)
                above = (split - root) * width
                for side in range(2):
                    edge = node.child + side
                    taking = where(departing, so_far, 0) if side else where(departing, 0, so_far)
                    store(taken, edge - root, taking)
                    value = nodes[edge].value if nodes[edge].feature == LEAF else np.float32(1)
                    share = where(seen == 1, nodes[edge].share, 1 - side) * value
                    below = (edge - root) * width
                    for point in range(points):
                        factors = constants[edge, point, _FACTOR_TAKEN], constants[edge, point, _FACTOR_MISSED]
                        factor = where(taking == 1, factors[0], where(so_far == 1, factors[1], share))
                        store(products, below + point, load(products, above + point) * factor)
                    store(products, below + points, load(products, above + points) * share)
            for index in range(ends[tree] - 1, start - 1, -1):
                split = splits[index]
                node = nodes[split]
                edge = node.child
                above, below = (split - root) * width, (edge - root) * width
                staying = load(taken, edge - root) == 1
                so_far = load(taken, edge - root) + load(taken, edge - root + 1)
                credit = so_far * 0
                for point in range(points):
                    default, other = load(products, below + point), load(products, below + width + point)
                    store(products, above + point, default + other)
                    credit = credit + (
                        default
                        * where(staying, constants[edge, point, _CREDIT_TAKEN], constants[edge, point, _CREDIT_MISSED])
                        + other
                        * where(
                            staying,
                            constants[edge + 1, point, _CREDIT_MISSED],
                            constants[edge + 1, point, _CREDIT_TAKEN],
                        )
                    )
                store(products, above + points, load(products, below + points) + load(products, below + width + points))
                slot = k * features + node.feature
                store(credits, slot, load(credits, slot) + credit * so_far)
            start = ends[tree]
            store(bases, k, load(bases, k) + load(products, points))
        for lane in range(len(rows)):
            row = rows[lane]
            for k in range(len(bases)):
                base[row, k] += bases[k, lane]
                for feature in range(features):
                    evidence[row, k, feature] = credits[k * features + feature, lane]
