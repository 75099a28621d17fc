"""Moves a policy onto another classifier, whose features, category codes and classes may differ."""

import numpy as np

from features.encoding import OTHER
from policies.forest import group_bits
from policies.model import Model
from policies.observation import Observer
from policies.policy import FixedOrder, Network, Policy
from retrain.rows import matching


def carry_policy(source: Model, target: Model) -> Policy | None:
    """It decides as it did, given the same event and probabilities. None if the groups are not the same.

    Inputs that `target` has lost are dropped, and a new class gets weights of zero.
    """
    if list(source.profile.groups) != list(target.profile.groups):
        return None
    if isinstance(policy := source.policy, FixedOrder):
        return policy
    old, names = policy.observer, list(source.profile.features)
    moved = [_input(source, target, names[column], code) for column, code in zip(old.columns, old.codes, strict=True)]
    kept = [number for number, place in enumerate(moved) if place]
    columns = np.array([place[0] for place in moved if place], dtype=np.int64)
    codes = np.array([place[1] for place in moved if place], dtype=np.float32)
    needs = group_bits(target.profile.feature_groups)[columns]
    features, classes, rest = np.split(policy.weights[0], [len(moved), len(moved) + len(source.classes)])
    first = np.concatenate([features[kept], matching(target.classes, source.classes) @ classes, rest])
    observer = Observer(columns, needs, codes, old.centres[kept], old.scales[kept])
    return Network(observer, (first, *policy.weights[1:]), policy.biases)


def _input(source: Model, target: Model, feature: str, code: float) -> tuple[int, float] | None:
    """The column and code under `target` of one input. The code of a number is NaN."""
    features = target.profile.features
    if feature not in features or features[feature].type != source.profile.features[feature].type:
        return None
    column = list(features).index(feature)
    if np.isnan(code) or code == OTHER:
        return column, code
    word, words = source.encoder.vocabularies[feature][int(code) - 1], target.encoder.vocabularies[feature]
    return (column, words.index(word) + 1) if word in words else None
