"""Kinds of attack that have only lately begun.

None of the older rows can be of such a class, so trees rank it well but give it far too little probability. Giving its
rows more weight hardly helps, since trees fit a few rows whatever they weigh. Raising its odds does.
"""

import numpy as np
from numpy.typing import NDArray

from records.profile import Label
from retrain.rows import Rows, harmful

LEAST_LIFT = 2
"""A class that was first seen in the earlier half of the labels is not new."""
MOST_LIFT = 50


def lifts(rows: Rows, label: Label) -> NDArray[np.float64]:
    """(classes,) The log of the weight of all rows over that of the rows since each class's first.

    A benign class gets none: one wrong verdict must not lower the risk of everything like it.
    """
    ratios, labels = np.ones(len(rows.classes)), rows.labels
    for number in np.unique(labels[harmful(label, rows.classes)[labels]]):
        since = rows.times >= rows.times[labels == number].min()
        ratios[number] = rows.weights.sum() / rows.weights[since].sum()
    return np.log(np.where(ratios < LEAST_LIFT, 1, ratios.clip(max=MOST_LIFT)))
