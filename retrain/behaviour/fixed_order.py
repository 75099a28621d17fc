"""The best fixed order of groups: the baseline for every learned policy, and the policy where none can be learned."""

import numpy as np
from numpy.typing import NDArray

from policies.planning import Classifier, all_open
from policies.policy import FixedOrder

ROWS = 2000
WORTH_OPENING = 0.01
"""The accuracy that a group must add to be opened for every event."""


def best_fixed_order(classifier: Classifier, x: NDArray[np.float32], groups: int, seed: int = 0) -> FixedOrder:
    """Greedy: each group is the one that adds most accuracy to those before it.

    Answers are scored by their probability under all context, which is far less noisy than one label a row.
    Closeness to those probabilities breaks near ties, so that the check ends soon.
    """
    x = x[np.random.default_rng(seed).permutation(len(x))[:ROWS]]
    full = classifier.probabilities(x, all_open(len(x), groups))

    def merit(opened: int) -> tuple[float, float]:
        shown = classifier.probabilities(x, np.full(len(x), opened, dtype=np.int64))
        accuracy = float(full[np.arange(len(x)), shown.argmax(axis=1)].mean())
        return accuracy - 0.05 * float(np.abs(shown - full).sum(axis=1).mean()), accuracy

    order: list[int] = []
    opened, accuracies = 0, [merit(0)[1]]
    while len(order) < groups:
        (_, accuracy), group = max((merit(opened | 1 << g), g) for g in range(groups) if g not in order)
        order.append(group)
        accuracies.append(accuracy)
        opened |= 1 << group
    return FixedOrder(tuple(order), int(np.argmax(accuracies - WORTH_OPENING * np.arange(groups + 1))))
