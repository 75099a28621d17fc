"""The paper's five classifiers. It gives no settings, so these are the libraries' own, made to work on a few rows."""

import warnings
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from policies.labelling.ranking import Values
from studies.labelling.campaign import Predict
from studies.labelling.tasks import Rows

Floats = NDArray[np.float32]
Fit = Callable[[Floats, Rows, int], Predict]
"""From rows, their labels and a seed, to probabilities. Every class from 0 to the highest occurs, and two at least."""

TREES = 25
"""For the forest, and for each class in LightGBM. The usual hundred would be most of the study's time."""


def _knn(x: Floats, labels: Rows, seed: int) -> Predict:
    return _fitted(KNeighborsClassifier(min(5, len(x)), weights="distance", algorithm="brute"), x, labels)


def boosted(x: Floats, labels: Rows, seed: int, weights: Values | None = None) -> Predict:
    classes = int(labels.max()) + 1
    settings = {
        **({"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}),
        "learning_rate": 0.2,
        "min_data_in_leaf": 2,  # the default of 20 allows no split before 40 labels
        "min_data_in_bin": 1,
        "max_bin": 63,
        "lambda_l2": 1,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    trees = lightgbm.train(settings, lightgbm.Dataset(x, labels, weight=weights), TREES, keep_training_booster=True)

    def predict(rows: Floats) -> Values:
        shares = np.asarray(trees.predict(rows, num_threads=1))
        return shares if classes > 2 else np.column_stack([1 - shares, shares])

    return predict


def _svm(x: Floats, labels: Rows, seed: int) -> Predict:
    """Platt's scaling needs more labels than the first rounds have, and strategies need only a ranking."""
    machine = SVC().fit(x, labels)

    def predict(rows: Floats) -> Values:
        margins = machine.decision_function(rows)
        return np.asarray(softmax(margins if margins.ndim == 2 else np.column_stack([-margins, margins]), axis=1))

    return predict


def _bayes(x: Floats, labels: Rows, seed: int) -> Predict:
    """With the default smoothing, a feature that has been constant in a class so far would veto it."""
    return _fitted(GaussianNB(var_smoothing=0.01), x, labels)


def _forest(x: Floats, labels: Rows, seed: int) -> Predict:
    return _fitted(RandomForestClassifier(TREES, random_state=seed), x, labels)


def _fitted(estimator: Any, x: Floats, labels: Rows) -> Predict:
    predict: Predict = estimator.fit(x, labels).predict_proba
    return predict


LEARNERS: dict[str, Fit] = {
    "kNN": _knn,
    "LightGBM": boosted,
    "SVM": _svm,
    "Naive Bayes": _bayes,
    "Random forest": _forest,
}


def learn(fit: Fit, x: Floats, labels: Rows, classes: int, seed: int) -> Predict:
    """Probabilities for all `classes`, whichever of them the labels hold."""
    present, numbers = np.unique(labels, return_inverse=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # it is high in the first rounds
        known = fit(x, numbers, seed) if len(present) > 1 else None

    def predict(rows: Floats) -> Values:
        shares = np.zeros((len(rows), classes))
        shares[:, present] = known(rows) if known and len(rows) else 1
        return shares

    return predict
