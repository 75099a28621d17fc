"""The service's masked classifier with a memory, and the paper's classifier for one set of groups."""

import numpy as np
from numpy.typing import NDArray

from policies.forest import Forest, group_bits, visible
from records.profile import Profile
from retrain.trees.classifier import fit_classifier
from studies.units import Arrays

Floats = NDArray[np.float32]
ROUNDS = 100
"""The paper gives no settings for XGBoost, so its defaults stand."""


class Remembered:
    """A classifier for the rows of `self.x`, which computes all their probabilities for a set of groups only once."""

    def __init__(self, forest: Forest, x: Floats) -> None:
        self._forest, self._features = forest, x
        self.x = np.column_stack([x, np.arange(len(x), dtype=np.float32)])
        """Each row ends in its own number, which is no feature of the profile, so no policy sees it."""
        self._table = np.zeros((forest.everything + 1, len(x), forest.classes), dtype=np.float32)
        self._known = np.zeros(len(self._table), dtype=np.bool_)

    def probabilities(self, x: Floats, opened: NDArray[np.int64]) -> Floats:
        for mask in np.unique(opened[~self._known[opened]]):
            self._table[mask] = self._forest.probabilities(self._features, np.full(len(self.x), mask))
            self._known[mask] = True
        return self._table[opened, x[:, -1].astype(np.intp)]


def fit_masked(profile: Profile, x: Floats, targets: Floats, seed: int) -> Arrays:
    return {"forest": np.frombuffer(fit_classifier(profile, x, targets, seed=seed).to_bytes(), dtype=np.uint8)}


def oversampled(labels: NDArray[np.intp], rows: int, seed: int) -> NDArray[np.int64]:
    """(n,) How often each row occurs among about `rows` that hold every class equally often."""
    random, present = np.random.default_rng(seed), np.unique(labels)
    counts = np.zeros(len(labels), dtype=np.int64)
    for label in present:
        members = random.permutation(np.flatnonzero(labels == label))
        counts += np.bincount(np.resize(members, rows // len(present)), minlength=len(labels))
    return counts


def fit_per_subset(
    profile: Profile, x: Floats, targets: Floats, counts: NDArray[np.int64], opened: int, unseen: Floats
) -> Arrays:
    """Probabilities for `unseen` from the `opened` groups. A row's copies are one row with their weight."""
    import xgboost

    columns = visible(group_bits(profile.feature_groups), np.array([opened]))[0]
    kinds = np.array(["c" if feature.type == "category" else "q" for feature in profile.features.values()])[columns]
    present, labels = np.unique(targets[counts > 0].argmax(axis=1), return_inverse=True)
    rows = xgboost.QuantileDMatrix(
        x[counts > 0][:, columns],
        labels,
        weight=counts[counts > 0],
        feature_types=kinds.tolist(),
        enable_categorical=True,
    )
    trees = xgboost.train({"objective": "multi:softprob", "num_class": len(present), "nthread": 1}, rows, ROUNDS)
    probabilities = np.zeros((len(unseen), targets.shape[1]), dtype=np.float32)
    probabilities[:, present] = trees.inplace_predict(unseen[:, columns])
    return {"probabilities": probabilities}
