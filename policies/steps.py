"""A forest in the form that the kernels run: one step for each split, along chains of default branches.

A chain follows default branches from a root, or from a split's other branch, down to one leaf. Each step may move rows
from the chain that it lies on to the chain that it starts. A split on a hidden feature moves none, so a plan's trees
are simply the steps that it has open: nothing has to be pruned.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from features.encoding import CODES
from policies.compiling import compiled, inlined
from policies.lanes import item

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
STEP = np.dtype(
    [
        ("feature", "i4"),
        ("low", "f4"),
        ("high", "f4"),
        ("categories", "i4"),
        ("chain", "i4"),  # that it lies on; the root's is 0
        ("branch", "i4"),  # the chain that it starts
        ("value", "f4"),  # of the leaf that ends `branch`
        ("change", "f4"),  # from the value of the leaf that ends `chain`
        ("share", "f4"),  # of training rows that took `branch`
        ("earlier", "i4"),  # the last edge above on this feature: 2 * its step's branch, + 1 if it left; or FIRST
        ("before", "f4"),  # the product of the shares of all edges above on this feature
    ]
)
LEAF = NUMERIC = FIRST = -1
SET_BYTES = CODES + 1
"""A byte for each code, and a last one for missing values, which is 0."""

Records = NDArray[Any]
Floats = NDArray[np.float32]
Masks = NDArray[np.int64]
Numbers = NDArray[np.int32]
Sets = NDArray[np.uint8]


class Trees(NamedTuple):
    steps: Records
    """Tree after tree, parents first."""
    gates: Numbers
    """For each step, the groups that must be open for it to move a row."""
    starts: Numbers
    """(trees + 1,) where each tree's steps begin."""
    defaults: Floats
    """(trees,) the value of the leaf that ends each root's chain."""
    classes: Numbers
    sets: Sets
    needs: Masks
    chains: int
    """The most in one tree."""


def lay_out(nodes: Records, roots: Numbers, classes: Numbers, sets: Sets, needs: Masks) -> Trees:
    splits = np.flatnonzero(nodes["feature"] != LEAF)
    starts = np.searchsorted(splits, roots).astype(np.int32)
    steps = np.empty(len(splits), dtype=STEP)
    for name in ("feature", "low", "high", "categories"):
        steps[name] = nodes[name][splits]
    steps["branch"] = np.arange(len(splits)) - np.repeat(starts[:-1], np.diff(starts)) + 1
    default = nodes["child"][splits]

    ends = np.arange(len(nodes))  # becomes the leaf at the end of each node's chain
    ends[splits] = default
    while (ends != ends[ends]).any():
        ends = ends[ends]
    values = nodes["value"][ends]
    steps["value"], steps["change"] = values[default + 1], values[default + 1] - values[default]
    steps["share"] = nodes["share"][default + 1]
    gates = np.empty(len(splits), dtype=np.int32)
    _trace_paths(nodes, splits, needs, steps, gates)
    return Trees(
        steps, gates, starts, values[roots[:-1]], classes, sets, needs, int(steps["branch"].max(initial=0)) + 1
    )


@compiled
def _trace_paths(nodes: Records, splits: NDArray[np.intp], needs: Masks, steps: Records, gates: Numbers) -> None:
    """Fill in what each step takes from the path above it."""
    parents = np.zeros(len(nodes), dtype=np.intp) - 1  # for each node, its parent's step
    for index in range(len(splits)):
        step, node = steps[index], splits[index]
        parents[nodes[node].child] = parents[nodes[node].child + 1] = index
        step.chain, step.earlier, step.before, gates[index] = 0, FIRST, 1, needs[step.feature]
        while parents[node] >= 0:
            above, parent = steps[parents[node]], splits[parents[node]]
            left = node - nodes[parent].child
            if left:
                step.chain = step.chain or above.branch
                gates[index] |= needs[above.feature]
            if above.feature == step.feature:
                step.earlier = 2 * above.branch + left if step.earlier == FIRST else step.earlier
                step.before *= nodes[node].share
            node = parent


@inlined
def select_steps(trees: Trees, opened: int, chosen: Numbers, starts: Numbers) -> None:
    """List in `chosen` the steps that these open groups allow, and in `starts` where each tree's begin."""
    found = 0
    for tree in range(len(trees.classes)):
        starts[tree] = found
        for index in range(trees.starts[tree], trees.starts[tree + 1]):
            chosen[np.uintp(found)] = index
            found += item(trees.gates, index) & ~opened == 0
    starts[len(trees.classes)] = found
