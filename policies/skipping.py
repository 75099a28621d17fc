"""How much of a queue could go unread, and how sure that is.

Among `n` attacks drawn at random, the share of all attacks that score below the `k`-th lowest is Beta(k, n + 1 - k),
whatever the model and however badly it is calibrated (Wilks, 1941). So one of the sample's own risks is a threshold
with an exact bound on what it misses, and no search for a threshold has to be paid for.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv


@dataclass(frozen=True)
class Threshold:
    risk: float
    """What scores below this is skipped."""
    missed: int
    """The sample's attacks that do."""
    bound: float
    """With the confidence asked for, no larger share of all attacks does."""


def attacks_needed(miss_rate: float, confidence: float) -> int:
    """With fewer, not even the lowest of their risks is a safe threshold."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-miss_rate))


def safe_threshold(attack_risks: Sequence[float], miss_rate: float, confidence: float) -> Threshold | None:
    """The highest threshold that the sample can vouch for, if there is one."""
    risks = np.sort(attack_risks)
    ranks = np.arange(1, len(risks) + 1)
    bounds = betaincinv(ranks, len(risks) + 1 - ranks, confidence)
    if not (rank := np.count_nonzero(bounds <= miss_rate)):
        return None
    return Threshold(float(risks[rank - 1]), int(np.count_nonzero(risks < risks[rank - 1])), float(bounds[rank - 1]))
