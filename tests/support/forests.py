"""Small profiles, and random forests with everything that a kernel could get wrong."""

import numpy as np

from records.profile import Profile
from retrain.trees.conversion import Leaf, Split, assemble

GROUPS = (-1, -1, 0, 0, 1, 2)
CATEGORICAL = (1, 3)
CLASSES = 3


def small_profile(library="xgboost"):
    """Its features are in `GROUPS`, and those in `CATEGORICAL` are categories."""
    category = {"type": "category"}
    return Profile.model_validate(
        {
            "name": "small",
            "library": library,
            "label": {"benign": ["fine"]},
            "initial": {"size": "", "kind": category},
            "groups": {
                "host": {"features": {"age": "", "owner": category}},
                "timing": {"features": {"gap": ""}},
                "history": {"features": {"count": ""}},
            },
        }
    )


def random_rows(random, count):
    """Whole numbers, so that many lie exactly on a threshold, and a fifth of them missing."""
    x = random.integers(0, 6, (count, len(GROUPS))).astype(np.float32)
    x[random.random(x.shape) < 0.2] = np.nan
    return x


def random_tree(random, depth):
    """With six features, deep paths repeat some. A tenth of the trees are single leaves."""
    cover = 10 ** random.uniform(0, 3)
    if depth == 0 or random.random() < 0.1:
        return Leaf(cover, random.normal())
    feature = int(random.integers(len(GROUPS)))
    test = np.flatnonzero(random.random(6) < 0.5).tolist() if feature in CATEGORICAL else float(random.integers(6))
    children = random_tree(random, depth - 1), random_tree(random, depth - 1)
    return Split(cover, feature, test, *children, missing_matches=bool(random.integers(2)))


def random_forest(random, depth, trees=6):
    grown = [random_tree(random, depth) for _ in range(trees)]
    return assemble(grown, random.integers(CLASSES, size=trees), random.normal(size=CLASSES), GROUPS)
