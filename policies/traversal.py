"""Takes blocks of rows through trees. Every split is tested for all rows at once, so no branch depends on a row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from features.encoding import CODES
from policies.compiling import compiled, inlined
from policies.lanes import LANES, clear, item, load, scratch, store, where

NODE = np.dtype(
    [
        ("feature", "<i4"),  # LEAF for a leaf
        ("child", "<i4"),  # the default child; the other child follows it
        ("low", "<f4"),  # a number from `low` to `high`, both included, leaves the default branch
        ("high", "<f4"),
        ("categories", "<i4"),  # or else a code in this set does; NUMERIC for a split on a number
        ("share", "<f4"),  # of the parent's training rows
        ("value", "<f4"),  # a leaf's part of its class's margin
    ]
)
LEAF = NUMERIC = -1
SET_BYTES = CODES + 1
"""A byte for each code, and a last one for missing values, which is 0."""

Nodes = NDArray[Any]
Floats = NDArray[np.float32]
Masks = NDArray[np.int64]
Numbers = NDArray[np.int32]
Sets = NDArray[np.uint8]


class Trees(NamedTuple):
    """A forest as the kernels take it."""

    nodes: Nodes
    roots: Numbers
    classes: Numbers
    sets: Sets
    needs: Masks
    splits: Numbers
    """The nodes that are no leaves, parents first."""
    first_splits: Numbers
    """(trees + 1,) where each tree's start among `splits`."""
    gates: Masks
    """For each of `splits`, the groups that must be open to reach it."""
    largest: int
    """The most nodes in one tree."""


@compiled
def find_gates(nodes: Nodes, needs: Masks) -> Masks:
    """For each node, the groups that must be open for a row to come to it."""
    gates = np.zeros(len(nodes), dtype=np.int64)
    for index in range(len(nodes)):
        node = nodes[index]
        if node.feature != LEAF:
            gates[node.child] = gates[index]
            gates[node.child + 1] = gates[index] | needs[node.feature]
    return gates


@inlined
def select_splits(trees: Trees, opened: int, splits: Numbers, starts: Numbers) -> None:
    """List in `splits` those that a row can reach with these groups open, and in `starts` where each tree's begin."""
    found = 0
    for tree in range(len(trees.classes)):
        starts[tree] = found
        for index in range(trees.first_splits[tree], trees.first_splits[tree + 1]):
            splits[np.uintp(found)] = item(trees.splits, index)
            found += item(trees.gates, index) & ~opened == 0
    starts[-1] = found


@inlined
def fill(columns: Floats, is_open: Floats, x: Floats, opened: Masks, needs: Masks, rows: NDArray[np.intp]) -> int:
    """Put these rows of `x` in the lanes of `columns`, hidden values as missing. Returns the groups open in any."""
    anywhere = 0
    for lane in range(len(rows)):
        row = rows[lane]
        anywhere |= opened[row]
        for feature in range(len(needs)):
            seen = needs[feature] & ~opened[row] == 0
            is_open[feature, lane] = seen
            columns[feature, lane] = x[row, feature] if seen else np.float32(np.nan)
    return anywhere


@inlined
def departs(node: Any, columns: Floats, sets: Sets, lanes: int) -> Any:
    """Which lanes leave the default branch of this split. `columns` has a row to work in after its features."""
    column, low, high = np.intp(node.feature), node.low, node.high
    if node.categories != NUMERIC:
        spare, members = len(columns) - 1, sets[node.categories]
        values = load(columns, column)
        store(columns, spare, where((np.float32(0) <= values) & (values <= CODES - 1), values, CODES))
        for lane in range(lanes):
            columns[spare, lane] = item(members, np.int32(columns[spare, lane]))
        column, low, high = spare, np.float32(1), np.float32(1)
    values = load(columns, column)
    return (low <= values) & (values <= high)


@compiled
def add_margins(
    trees: Trees,
    x: Floats,
    opened: Masks,
    order: NDArray[np.intp],
    margins: Floats,
) -> None:
    """Add every tree's value to `margins` (rows, classes), taking the rows in this order."""
    nodes, roots, sets, needs = trees.nodes, trees.roots, trees.sets, trees.needs
    columns, is_open = scratch(len(needs) + 1), scratch(len(needs))
    sums, values = scratch(margins.shape[1]), scratch(trees.largest)
    splits, starts, selected = np.empty_like(trees.splits), np.empty_like(roots), -1
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        anywhere = fill(columns, is_open, x, opened, needs, rows)
        if anywhere != selected or not first:
            selected = anywhere
            select_splits(trees, selected, splits, starts)
        clear(sums)
        for tree in range(len(trees.classes)):
            value = _value(nodes, roots[tree], splits, starts[tree], starts[tree + 1], columns, sets, len(rows), values)
            store(sums, trees.classes[tree], load(sums, trees.classes[tree]) + value)
        for lane in range(len(rows)):
            for k in range(len(sums)):
                margins[rows[lane], k] += sums[k, lane]


@inlined
def _value(
    nodes: Nodes,
    root: int,
    splits: Numbers,
    start: int,
    end: int,
    columns: Floats,
    sets: Sets,
    lanes: int,
    values: Floats,
) -> Any:
    """One tree's value in each lane. Values rise from the leaves, each split choosing one of its children's."""
    store(values, 0, item(nodes, root).value)
    for index in range(start, end):
        child = item(nodes, item(splits, index)).child
        store(values, child - root, item(nodes, child).value)
        store(values, child - root + 1, item(nodes, child + 1).value)
    for index in range(end - 1, start - 1, -1):
        split = item(splits, index)
        node = item(nodes, split)
        departing, child = departs(node, columns, sets, lanes), node.child - root
        store(values, split - root, where(departing, load(values, child + 1), load(values, child)))
    return load(values, 0)


@compiled
def count_rows(trees: Trees, x: Floats, opened: Masks, weights: Floats) -> NDArray[np.float64]:
    """For each node, the weight of the rows that come to it while its parent's feature is open."""
    nodes, roots, sets, needs = trees.nodes, trees.roots, trees.sets, trees.needs
    columns, is_open, arrived = scratch(len(needs) + 1), scratch(len(needs)), scratch(trees.largest)
    counts, block = scratch(len(nodes)), scratch(1)
    order = np.arange(len(x))
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        fill(columns, is_open, x, opened, needs, rows)
        clear(block)
        for lane in range(len(rows)):
            block[0, lane] = weights[rows[lane]]
        for tree in range(len(roots) - 1):
            root = roots[tree]
            store(arrived, 0, load(block, 0))
            for index in range(trees.first_splits[tree], trees.first_splits[tree + 1]):
                split = item(trees.splits, index)
                node, here = item(nodes, split), load(arrived, split - root)
                leaving = where(departs(node, columns, sets, len(rows)), here, 0)
                for child, weight in ((node.child + 0, here - leaving), (node.child + 1, leaving)):
                    store(arrived, child - root, weight)
                    store(counts, child, load(counts, child) + weight * load(is_open, node.feature))
    totals = np.zeros(len(nodes))
    for index in range(len(nodes)):
        for lane in range(LANES):
            totals[index] += counts[index, lane]
    return totals
