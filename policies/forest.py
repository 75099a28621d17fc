"""The classifier as plain arrays: one form for every tree library, and for every subset of context."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from policies.steps import LEAF, NODE, NUMERIC, SET_BYTES, Floats, Masks, Numbers, Records, Sets, Trees, lay_out
from policies.traversal import add_margins
from records import limits
from records.errors import NextlookError
from records.profile import INITIAL

DEPTH = 16
"""The most splits from a root to a leaf."""


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose leaves add up to each class's margin. A hidden feature is a missing one: it takes default branches.

    The kernels check no index, so a forest checks itself when it is made.
    """

    nodes: Records
    """(nodes,) of `NODE`, tree after tree, each breadth first."""
    roots: Numbers
    """(trees + 1,) where each tree starts, and where the last one ends."""
    tree_classes: Numbers
    """(trees,) the class to which each tree adds."""
    sets: Sets
    """(sets, SET_BYTES) which codes leave the default branch of a categorical split."""
    intercepts: Floats
    """(classes,)"""
    feature_groups: Numbers
    """(features,) each feature's group, or `INITIAL`."""

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise NextlookError(f"the classifier is damaged: {fault}; train again or roll back to another model")

    @property
    def classes(self) -> int:
        return len(self.intercepts)

    @cached_property
    def group_count(self) -> int:
        return int(self.feature_groups.max()) + 1

    @property
    def everything(self) -> int:
        """The value of `opened` with every group open."""
        return (1 << self.group_count) - 1

    @cached_property
    def needs(self) -> Masks:
        return group_bits(self.feature_groups)

    @cached_property
    def splits(self) -> Numbers:
        """The nodes that are no leaves."""
        return np.flatnonzero(self.nodes["feature"] != LEAF).astype(np.int32)

    @cached_property
    def trees(self) -> Trees:
        return lay_out(self.nodes, self.roots, self.tree_classes, self.sets, self.needs)

    @cached_property
    def depth(self) -> int:
        level = self.roots[:-1]
        for depth in range(DEPTH + 1):
            children = self.nodes["child"][level[self.nodes["feature"][level] != LEAF]]
            if not len(children):
                return depth
            level = np.concatenate([children, children + 1])
        return DEPTH + 1

    def visible(self, opened: Masks) -> NDArray[np.bool_]:
        """(rows, features) whether each feature is open."""
        return visible(self.needs, opened)

    def margins(self, x: Floats, opened: Masks) -> Floats:
        """(rows, classes)"""
        x, opened = self.checked(x, opened)
        margins = np.tile(self.intercepts, (len(x), 1))
        add_margins(self.trees, x, opened, by_plan(opened), margins)
        return margins

    def probabilities(self, x: Floats, opened: Masks) -> Floats:
        """(rows, classes)"""
        return softmax(self.margins(x, opened))

    def checked(self, x: Floats, opened: Masks) -> tuple[Floats, Masks]:
        """The arguments in the one layout for which the kernels are compiled."""
        if opened.ndim != 1 or x.shape != (len(opened), len(self.needs)):
            raise ValueError(f"x {x.shape} and opened {opened.shape} do not fit {len(self.needs)} features")
        return np.require(x, np.float32, ["C", "W"]), np.require(opened, np.int64, ["C", "W"])

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode({name: getattr(self, name).tobytes() for name in _ARRAYS})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            stored = msgspec.msgpack.decode(content, type=dict[str, bytes])
            arrays = {name: np.frombuffer(stored[name], dtype).copy() for name, dtype in _ARRAYS.items()}
        except (KeyError, ValueError, msgspec.DecodeError) as error:
            raise NextlookError(
                f"the classifier is damaged: {error}; train again or roll back to another model"
            ) from None
        return cls(**arrays)

    def _fault(self) -> str | None:
        nodes, roots, groups = self.nodes, self.roots, self.feature_groups
        if not (0 < self.classes <= limits.CLASSES and 0 < len(groups) <= limits.FEATURES):
            return "it has too few or too many classes or features"
        if len(roots) != len(self.tree_classes) + 1 or roots[0] != 0 or roots[-1] != len(nodes):
            return "its trees do not cover its nodes"
        ranges = [
            (roots, 0, len(nodes) + 1),
            (np.diff(roots), 1, len(nodes) + 1),
            (groups, INITIAL, limits.GROUPS),
            (self.tree_classes, 0, self.classes),
            (nodes["feature"], LEAF, len(groups)),
            (nodes["categories"], NUMERIC, len(self.sets)),
            (self.sets[:, -1], 0, 1),
        ]
        if any(((values < low) | (values >= high)).any() for values, low, high in ranges):
            return "an index is out of range"
        children = nodes["child"][self.splits].astype(np.int64)
        tree_ends = roots[np.searchsorted(roots, self.splits, side="right")]
        placed = np.sort(np.concatenate([roots[:-1], children, children + 1]))
        inside = ((self.splits < children) & (children + 1 < tree_ends)).all()
        if not (inside and np.array_equal(placed, np.arange(len(nodes)))) or self.depth > DEPTH:
            return f"its nodes do not form trees of depth {DEPTH} or less"
        finite = np.isfinite(nodes["value"]).all() and np.isfinite(self.intercepts).all()
        if not (finite and ((nodes["share"] > 0) & (nodes["share"] <= 1)).all()):
            return "a value or a share is out of range"
        return None


_ARRAYS: dict[str, np.dtype] = {
    "nodes": NODE,
    "roots": np.dtype("<i4"),
    "tree_classes": np.dtype("<i4"),
    "sets": np.dtype((np.uint8, SET_BYTES)),
    "intercepts": np.dtype("<f4"),
    "feature_groups": np.dtype("<i4"),
}


def group_bits(feature_groups: Numbers | tuple[int, ...]) -> Masks:
    """(features,) the bit of `opened` that each feature needs. Initial features need none."""
    return np.array([0 if group == INITIAL else 1 << int(group) for group in feature_groups], dtype=np.int64)


def visible(needs: Masks, opened: Masks) -> NDArray[np.bool_]:
    """(rows, features) whether each feature is open."""
    return ~(needs & ~opened[:, None]).astype(np.bool_)


def by_plan(opened: Masks) -> NDArray[np.intp]:
    """An order of the rows in which those with one plan share blocks, which then skip all that the plan hides."""
    return np.argsort(opened)


def softmax(margins: Floats) -> Floats:
    """Works on a transposed copy, since NumPy reduces short rows slowly."""
    odds = margins.T.copy()
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= sum(odds)
    return np.ascontiguousarray(odds.T)
