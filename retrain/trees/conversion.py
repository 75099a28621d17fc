"""Turns XGBoost's and LightGBM's models into forests, with the library's own branch shares."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from features.encoding import CODES
from policies.forest import Forest
from policies.steps import LEAF, NODE, NUMERIC, SET_BYTES

if TYPE_CHECKING:
    import lightgbm
    import xgboost


@dataclass(frozen=True, slots=True)
class Leaf:
    cover: float
    value: float


@dataclass(frozen=True, slots=True)
class Split:
    cover: float
    feature: int
    test: float | list[int]
    """Numbers below this, or codes among these, match."""
    matching: "Leaf | Split"
    other: "Leaf | Split"
    missing_matches: bool


def from_xgboost(booster: "xgboost.Booster", feature_groups: Sequence[int]) -> Forest:
    learner = orjson.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    trees = [_xgboost_tree(tree) for tree in model["trees"]]
    classes = int(learner["learner_model_param"]["num_class"])
    scores = np.array(orjson.loads(learner["learner_model_param"]["base_score"]), ndmin=1)
    if classes:
        return assemble(trees, model["tree_info"], np.resize(scores, classes).tolist(), feature_groups)
    return assemble(trees, [1] * len(trees), [0, np.log(scores[0] / (1 - scores[0]))], feature_groups)


def _xgboost_tree(tree: dict[str, Any]) -> Leaf | Split:
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    categories = {node: tree["categories"][start : start + size] for node, start, size in spans}

    def read(node: int) -> Leaf | Split:
        cover, number = tree["sum_hessian"][node], tree["split_conditions"][node]
        if tree["left_children"][node] < 0:
            return Leaf(cover, number)
        left, right = read(tree["left_children"][node]), read(tree["right_children"][node])
        feature, missing_left = tree["split_indices"][node], bool(tree["default_left"][node])
        if node in categories:
            return Split(cover, feature, categories[node], right, left, not missing_left)
        return Split(cover, feature, number, left, right, missing_left)

    return read(0)


def from_lightgbm(booster: "lightgbm.Booster", feature_groups: Sequence[int]) -> Forest:
    model = booster.dump_model()
    trees = [_lightgbm_tree(tree["tree_structure"]) for tree in model["tree_info"]]
    classes = model["num_class"]
    tree_classes = [number % classes if classes > 1 else 1 for number in range(len(trees))]
    return assemble(trees, tree_classes, [0] * max(classes, 2), feature_groups)


def _lightgbm_tree(node: dict[str, Any]) -> Leaf | Split:
    if "leaf_value" in node:
        return Leaf(node.get("leaf_count", 1), node["leaf_value"])
    cover, feature, threshold = node["internal_count"], node["split_feature"], node["threshold"]
    left, right = _lightgbm_tree(node["left_child"]), _lightgbm_tree(node["right_child"])
    if node["decision_type"] == "==":
        return Split(cover, feature, [int(code) for code in str(threshold).split("||")], left, right, False)
    # LightGBM tests "at most" in 64 bits, and reads a missing value as 0 if it saw none in training.
    with np.errstate(over="ignore"):
        nearest = np.float32(threshold)
        above = nearest if float(nearest) > threshold else np.nextafter(nearest, np.float32(np.inf))
    missing_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
    return Split(cover, feature, float(above), left, right, missing_left)


def assemble(
    trees: Sequence[Leaf | Split],
    tree_classes: Sequence[int],
    intercepts: Sequence[float],
    feature_groups: Sequence[int],
) -> Forest:
    """Lay the trees out breadth first, each split with its default child before the other."""
    nodes: list[tuple[float, ...]] = []
    sets: dict[bytes, int] = {}
    roots = [0]
    for tree in trees:
        waiting = deque([(tree, 1.0)])
        while waiting:
            node, share = waiting.popleft()
            if isinstance(node, Leaf):
                nodes.append((LEAF, 0, 0, 0, NUMERIC, share, node.value))
                continue
            nodes.append((node.feature, len(nodes) + len(waiting) + 1, *_departure(node, sets), share, 0))
            children = (node.matching, node.other) if node.missing_matches else (node.other, node.matching)
            covers = [max(child.cover, 1e-6) for child in children]
            waiting.extend((child, cover / sum(covers)) for child, cover in zip(children, covers, strict=True))
        roots.append(len(nodes))
    return Forest(
        nodes=np.array(nodes, dtype=NODE),
        roots=np.array(roots, dtype=np.int32),
        tree_classes=np.array(tree_classes, dtype=np.int32),
        sets=np.frombuffer(bytearray().join(sets), dtype=np.uint8).reshape(-1, SET_BYTES),
        intercepts=np.array(intercepts, dtype=np.float32),
        feature_groups=np.array(feature_groups, dtype=np.int32),
    )


def _departure(split: Split, sets: dict[bytes, int]) -> tuple[float, float, int]:
    """What leaves the default branch: a range of numbers, or a set of codes, which is added to `sets`."""
    if isinstance(split.test, list):
        departing = np.full(CODES, split.missing_matches)
        departing[split.test] = not split.missing_matches
        return 0, 0, sets.setdefault(departing.tobytes() + bytes(1), len(sets))
    if split.missing_matches:
        return split.test, np.inf, NUMERIC
    return -np.inf, float(np.nextafter(np.float32(split.test), np.float32(-np.inf))), NUMERIC
