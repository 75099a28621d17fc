"""Takes blocks of rows through trees. Every split is tested for all rows at once, so no branch depends on a row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from features.encoding import CODES
from policies.compiling import compiled, inlined
from policies.lanes import LANES, clear, load, scratch, store, where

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
SET_BYTES = CODES // 8

Nodes = NDArray[Any]
Floats = NDArray[np.float32]
Masks = NDArray[np.int64]
Numbers = NDArray[np.int32]
Sets = NDArray[np.uint8]


@compiled
def reachable(nodes: Nodes, roots: Numbers, needs: Masks, opened: int) -> tuple[Numbers, Numbers]:
    """The splits that a row can reach with these groups open, parents first, and where each tree's splits end."""
    splits = np.empty(len(nodes) // 2 + 2, dtype=np.int32)
    ends = np.empty(len(roots) - 1, dtype=np.int32)
    visited = found = 0
    for tree in range(len(ends)):
        splits[found] = roots[tree]
        found += nodes[roots[tree]].feature != LEAF
        while visited < found:
            node = nodes[splits[visited]]
            visited += 1
            splits[found] = node.child
            found += nodes[node.child].feature != LEAF
            splits[found] = node.child + 1
            found += (nodes[node.child + 1].feature != LEAF) & (needs[node.feature] & ~opened == 0)
        ends[tree] = found
    return splits, ends


@compiled
def fill(columns: Floats, x: Floats, opened: Masks, needs: Masks, rows: NDArray[np.intp]) -> None:
    """Put these rows of `x` in the lanes of `columns` (features + 1, LANES), with hidden values missing."""
    for lane in range(len(rows)):
        row = rows[lane]
        hidden = ~opened[row]
        for feature in range(len(needs)):
            columns[feature, lane] = np.float32(np.nan) if needs[feature] & hidden else x[row, feature]


@inlined
def departs(node: Any, columns: Floats, sets: Sets, lanes: int) -> Any:
    """Which lanes leave the default branch of this split. The last row of `columns` is working space."""
    column, low, high = np.intp(node.feature), node.low, node.high
    if node.categories != NUMERIC:
        spare = len(columns) - 1
        for lane in range(lanes):
            value = columns[column, lane]
            known = (value >= 0) & (value < CODES)
            code = np.uint32(value if known else np.float32(0))
            columns[spare, lane] = (sets[np.uint32(node.categories), code >> 3] >> (code & 7)) & known
        column, low, high = spare, np.float32(1), np.float32(1)
    values = load(columns, column)
    return (low <= values) & (values <= high)


@compiled
def add_margins(
    nodes: Nodes,
    roots: Numbers,
    tree_classes: Numbers,
    sets: Sets,
    needs: Masks,
    x: Floats,
    opened: Masks,
    margins: Floats,
) -> None:
    """Add every tree's value to `margins` (rows, classes). Values rise from the leaves, each split choosing one."""
    anywhere = 0
    for mask in opened:
        anywhere |= mask
    splits, ends = reachable(nodes, roots, needs, anywhere)
    columns, sums, values = scratch(len(needs) + 1), scratch(margins.shape[1]), scratch(largest_tree(roots))
    order = np.arange(len(x))
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        fill(columns, x, opened, needs, rows)
        clear(sums)
        start = 0
        for tree in range(len(ends)):
            root = roots[tree]
            store(values, 0, nodes[root].value)
            for index in range(start, ends[tree]):
                child = np.uint32(nodes[np.uint32(splits[np.uint32(index)])].child)
                store(values, child - root, nodes[child].value)
                store(values, child - root + 1, nodes[child + np.uint32(1)].value)
            for index in range(ends[tree] - 1, start - 1, -1):
                split = np.uint32(splits[np.uint32(index)])
                child = nodes[split].child - root
                departing = departs(nodes[split], columns, sets, len(rows))
                store(values, split - root, where(departing, load(values, child + 1), load(values, child)))
            start = ends[tree]
            store(sums, tree_classes[tree], load(sums, tree_classes[tree]) + load(values, 0))
        for lane in range(len(rows)):
            for k in range(len(sums)):
                margins[first + lane, k] += sums[k, lane]


@compiled
def largest_tree(roots: Numbers) -> int:
    size = 1
    for tree in range(len(roots) - 1):
        size = max(size, roots[tree + 1] - roots[tree])
    return size


@compiled
def count_rows(
    nodes: Nodes, roots: Numbers, sets: Sets, needs: Masks, x: Floats, opened: Masks, weights: Floats
) -> NDArray[np.float64]:
    """For each node, the weight of the rows that come to it while its parent's feature is open."""
    splits, ends = reachable(nodes, roots, needs, -1)
    columns, weighed, arrived = scratch(len(needs) + 1), scratch(len(needs) + 1), scratch(largest_tree(roots))
    counts = scratch(len(nodes))
    order = np.arange(len(x))
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        fill(columns, x, opened, needs, rows)
        for feature in range(len(needs)):
            store(weighed, feature, 0)
            for lane in range(len(rows)):
                weighed[feature, lane] = 0 if needs[feature] & ~opened[rows[lane]] else weights[rows[lane]]
        start = 0
        for tree in range(len(ends)):
            root = roots[tree]
            store(arrived, 0, 1)
            for index in range(start, ends[tree]):
                node = nodes[splits[index]]
                departing, here = departs(node, columns, sets, len(rows)), load(arrived, splits[index] - root)
                store(arrived, node.child - root, where(departing, 0, here))
                store(arrived, node.child - root + 1, where(departing, here, 0))
                for child in range(node.child, node.child + 2):
                    store(
                        counts, child, load(counts, child) + load(arrived, child - root) * load(weighed, node.feature)
                    )
            start = ends[tree]
    totals = np.zeros(len(nodes))
    for index in range(len(nodes)):
        for lane in range(LANES):
            totals[index] += counts[index, lane]
    return totals
