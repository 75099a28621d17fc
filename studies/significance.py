"""Paired tests with their effect sizes. All are two-sided, and a positive effect favours the second sample."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Row = dict[str, Any]
"""One line of a study's results, as it stands in JSON and in a table."""

_TIE = 9
"""Differences are compared to this many decimals, so that rounding breaks no tie."""


class Outcome(NamedTuple):
    p: float
    effect: float


def mcnemar(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Outcome:
    """The exact test on paired hits and misses, with Cohen's g, from -0.5 to 0.5."""
    gained, changed = int((second & ~first).sum()), int((first != second).sum())
    return Outcome(float(stats.binomtest(gained, changed).pvalue), gained / changed - 0.5) if changed else Outcome(1, 0)


def wilcoxon(first: NDArray[np.floating], second: NDArray[np.floating]) -> Outcome:
    """The signed-rank test, with Cohen's d for pairs: the mean difference over its deviation, or 0 if it has none."""
    differences = (second.astype(np.float64) - first).ravel().round(_TIE)
    if not differences.any():
        return Outcome(1, 0)
    effect = differences.mean() / differences.std(ddof=1) if np.ptp(differences) else 0
    return Outcome(float(stats.wilcoxon(differences[differences != 0]).pvalue), float(effect))


def bonferroni(family: Sequence[Row], *keys: str) -> list[Row]:
    """The rows with the p-values under `keys` corrected. Each key is a family of its own, of the rows that have it."""
    sizes = {key: sum(key in row for row in family) for key in keys}
    return [row | {key: min(1.0, row[key] * sizes[key]) for key in keys if key in row} for row in family]
