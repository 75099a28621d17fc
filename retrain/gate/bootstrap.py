"""The gate's statistics: a paired bootstrap for each measure, and one ruling from them all."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from records.bundles import Check, Decision

RESAMPLES = 1000
FEWEST_CASES = 10


@dataclass(frozen=True, slots=True)
class Measure:
    name: str
    margin: float
    """The harm that is let through."""
    at: int = 0
    """With fewer cases than this the margin widens as the noise does, or an equal candidate could never pass."""
    more_is_better: bool = False

    def compare(
        self,
        baseline: NDArray[np.generic],
        candidate: NDArray[np.generic],
        units: NDArray[np.uint64],
        *,
        on: str,
        against: str = "the live model",
        required: bool = False,
    ) -> Check | None:
        """The arrays are (n,), one value a row. Each unit counts once. None if there are too few to resample."""
        _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
        if (cases := len(sizes)) < FEWEST_CASES:
            return None
        before, after = (np.bincount(unit, values.astype(np.float64)) / sizes for values in (baseline, candidate))
        harm = before - after if self.more_is_better else after - before
        rng = np.random.default_rng(0)
        low, high = np.quantile([rng.choice(harm, cases).mean() for _ in range(RESAMPLES)], (0.05, 0.95))
        return Check(
            measure=self.name,
            on=on,
            against=against,
            cases=cases,
            baseline=before.mean(),
            candidate=after.mean(),
            low=low,
            high=high,
            margin=self.margin * max(1, self.at / cases) ** 0.5,
            required=required,
        )


def decide(made: Iterable[Check | None], passing: str) -> Decision:
    """Refused if any check shows harm beyond its margin. Passed if every required one rules that out."""
    checks = tuple(check for check in made if check)
    if failed := [check for check in checks if check.failed]:
        return Decision(ruling="refused", why=f"It is worse: {failed[0]}.", checks=checks)
    if unsure := [check for check in checks if check.required and not check.passed]:
        why = f"Too little to tell from {unsure[0].cases:,} cases: {unsure[0]}."
        return Decision(ruling="waiting", why=why, checks=checks)
    return Decision(ruling="passed", why=passing, checks=checks)
