"""Grows trees with XGBoost or LightGBM. Each library is imported only when a profile asks for it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from features.encoding import CODES
from policies.forest import Forest
from records.profile import Profile
from retrain.devices import for_trees
from retrain.trees.conversion import from_lightgbm, from_xgboost
from retrain.trees.examples import MASKED_WEIGHT, Examples

LARGEST_STEP = 3.0
"""Without a bound, the first trees of a rare class overshoot by the inverse of its share."""


@dataclass(frozen=True, slots=True)
class Shape:
    """How many trees to grow for each class, and how far. docs/evidence.md shows what the choice costs and gains."""

    rounds: int
    depth: int
    rate: float
    least_gain: float
    """A split that lowers the loss by less is not made. Small trees are what makes evidence cheap."""
    least_weight: float
    """The least sum of the loss's second derivative in a leaf."""
    columns: float
    """The share of the features that each split may choose from, in XGBoost."""
    random_cuts: bool
    """Random thresholds rank far better from a few labels. Only LightGBM has them, so it then serves every profile."""

    @classmethod
    def fitting(cls, examples: Examples) -> Self:
        """Little data gets gentle, varied trees that may split off a single row. Much data gets pruned ones."""
        rows = float(examples.weights.sum()) / (1 + MASKED_WEIGHT)

        def between(little: float, much: float) -> float:
            return float(np.interp(np.log10(rows), (2.5, 4.5), (little, much)))

        # Random cuts gain from more trees, and with one tree to a round their evidence is still cheap.
        random_cuts = rows < 500
        patient = random_cuts and examples.labels.max() == 1
        return cls(
            rounds=150 if patient else 60,
            depth=6,
            rate=0.07 if patient else between(0.1, 0.4),
            least_gain=min(2, rows / 45_000),
            least_weight=between(0.05, 0.3),
            columns=between(0.4, 1),
            random_cuts=random_cuts,
        )


def boost(profile: Profile, examples: Examples, seed: int, device: str) -> Forest:
    """A forest for examples among which every class from 0 to the highest occurs."""
    categorical = [feature.type == "category" for feature in profile.features.values()]
    shape = Shape.fitting(examples)
    if profile.library == "lightgbm" or shape.random_cuts:
        return from_lightgbm(_lightgbm(examples, categorical, shape, seed), profile.feature_groups)
    return from_xgboost(_xgboost(examples, categorical, shape, seed, device), profile.feature_groups)


def _xgboost(examples: Examples, categorical: list[bool], shape: Shape, seed: int, device: str) -> Any:
    import xgboost

    classes = int(examples.labels.max()) + 1
    settings = {
        **({"objective": "multi:softprob", "num_class": classes} if classes > 2 else {"objective": "binary:logistic"}),
        "max_depth": shape.depth,
        "eta": shape.rate,
        "gamma": shape.least_gain,
        "min_child_weight": shape.least_weight,
        "colsample_bynode": shape.columns,
        "max_cat_to_onehot": CODES + 1,  # one category a split: sets of them, the default of XGBoost 3.2, overfit
        "max_delta_step": LARGEST_STEP,
        "seed": seed,
        "device": for_trees(device, examples.x.size),
    }
    kinds = ["c" if flag else "q" for flag in categorical]
    matrix = xgboost.QuantileDMatrix(
        examples.x, examples.labels, weight=examples.weights, feature_types=kinds, enable_categorical=True
    )
    return xgboost.train(settings, matrix, shape.rounds)


def _lightgbm(examples: Examples, categorical: list[bool], shape: Shape, seed: int) -> Any:
    import lightgbm

    classes = int(examples.labels.max()) + 1
    settings = {
        **({"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}),
        "max_depth": shape.depth,
        "num_leaves": 2**shape.depth,
        "learning_rate": shape.rate,
        "min_gain_to_split": shape.least_gain,
        "min_sum_hessian_in_leaf": shape.least_weight,
        "extra_trees": shape.random_cuts,
        "max_delta_step": LARGEST_STEP,
        "lambda_l2": 1,
        # The defaults of these four allow no split at all on a few dozen rows.
        "min_data_in_leaf": 0,
        "min_data_in_bin": 1,
        "min_data_per_group": 5,
        "cat_smooth": 5,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    categories = np.flatnonzero(categorical).tolist()
    rows = lightgbm.Dataset(examples.x, examples.labels, weight=examples.weights, categorical_feature=categories)
    return lightgbm.train(settings, rows, shape.rounds)
