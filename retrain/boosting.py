"""Grows trees with XGBoost or LightGBM. Each library is imported only when a profile asks for it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from policies.forest import Forest
from policies.traversal import Floats
from records.profile import Profile
from retrain.conversion import from_lightgbm, from_xgboost


@dataclass(frozen=True, slots=True)
class Shape:
    """How many trees to grow for each class, and how far."""

    rounds: int
    depth: int
    rate: float
    least_gain: float
    """A split that lowers the loss by less is not made. Small trees are what makes evidence cheap."""
    least_weight: float
    """The least sum of the loss's second derivative in a leaf."""
    columns: float
    """The share of the features that each split may choose from."""


def boost(
    profile: Profile, x: Floats, labels: NDArray[np.intp], weights: Floats, shape: Shape, seed: int, device: str
) -> Forest:
    """A forest for `labels`, in which every class from 0 to the highest occurs."""
    classes = int(labels.max()) + 1
    categorical = [feature.type == "category" for feature in profile.features.values()]
    if profile.library == "xgboost":
        import xgboost

        settings = {
            **(
                {"objective": "multi:softprob", "num_class": classes}
                if classes > 2
                else {"objective": "binary:logistic"}
            ),
            "max_depth": shape.depth,
            "eta": shape.rate,
            "gamma": shape.least_gain,
            "min_child_weight": shape.least_weight,
            "colsample_bynode": shape.columns,
            "max_delta_step": _LARGEST_STEP,
            "seed": seed,
            "device": device,
        }
        kinds = ["c" if flag else "q" for flag in categorical]
        matrix = xgboost.QuantileDMatrix(x, labels, weight=weights, feature_types=kinds, enable_categorical=True)
        return from_xgboost(xgboost.train(settings, matrix, shape.rounds), profile.feature_groups)

    import lightgbm

    settings = {
        **({"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}),
        "max_depth": shape.depth,
        "num_leaves": 2**shape.depth,
        "learning_rate": shape.rate,
        "min_gain_to_split": shape.least_gain,
        "min_sum_hessian_in_leaf": shape.least_weight,
        "feature_fraction_bynode": shape.columns,
        "max_delta_step": _LARGEST_STEP,
        "lambda_l2": 1,
        # The defaults of these four allow no split at all on a few dozen rows.
        "min_data_in_leaf": 1,
        "min_data_in_bin": 1,
        "min_data_per_group": 5,
        "cat_smooth": 5,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    rows = lightgbm.Dataset(x, labels, weight=weights, categorical_feature=np.flatnonzero(categorical).tolist())
    return from_lightgbm(lightgbm.train(settings, rows, shape.rounds), profile.feature_groups)


_LARGEST_STEP = 3.0
"""Without a bound, the first trees of a rare class overshoot by the inverse of its share."""
