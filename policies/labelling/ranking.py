"""Ranked batch mode (Cardoso et al., 2017), and EDIG, which adds the analysts' confidence to it.

Equation numbers are those of the EDIG paper. Its equation 10 contradicts its equation 4, which is the one followed.
"""

from collections.abc import Callable
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from policies.labelling.geometry import Points, directions

Values = NDArray[np.floating]
Measure = Callable[[Values], Values]
"""From probabilities (n, classes) to uncertainty (n,)."""

BETA = 0.5
_CELLS = 1 << 18
"""Distances held at once: few enough to stay in the processor's cache."""


def least_confident(probabilities: Values) -> Values:
    """Equation 7."""
    uncertainty: Values = 1 - probabilities.max(axis=1)
    return uncertainty


def narrow_margin(probabilities: Values) -> Values:
    """One minus equation 8, so that more is less certain."""
    ordered = np.sort(probabilities, axis=1)
    return 1 - (ordered[:, -1] - ordered[:, -2])


def shannon_entropy(probabilities: Values) -> Values:
    """Equation 9."""
    uncertainty: Values = -(probabilities * np.log(np.maximum(probabilities, 1e-30))).sum(axis=1)
    return uncertainty


class Ranking:
    """Scores unlabelled candidates against labelled events: by EDIG given their `confidence` (0 to 1), else by RBM."""

    def __init__(
        self, candidates: Points, uncertainty: Values, labelled: Points, confidence: Values | None = None
    ) -> None:
        self._candidates = directions(candidates)
        self._uncertainty = uncertainty
        self._unlabelled, self._all = len(candidates), len(candidates) + len(labelled)
        self._taken = np.zeros(len(candidates), dtype=np.bool_)
        self._nearest = np.full(len(candidates), 2, dtype=np.float32)
        self.confidence_term = np.zeros(len(candidates), dtype=np.float32)
        """Equation 11."""
        if len(labelled):
            self._compare(directions(labelled), confidence)

    def scores(self) -> Values:
        """Equation 4, which is equation 2 if there is no confidence term."""
        alpha = self._unlabelled / self._all
        scores = alpha * (1 - 1 / (1 + self._nearest)) + (1 - alpha) * self._uncertainty + self.confidence_term
        return np.where(self._taken, -np.inf, scores)

    def pick(self, count: int, clusters: NDArray[np.intp] | None = None) -> list[int]:
        """The best candidates, rescored after each pick. Picks rotate through any `clusters`, the best one first."""
        clusters = np.zeros(len(self._taken), dtype=np.intp) if clusters is None else clusters
        count, scores = min(count, self._unlabelled), self.scores()
        members = sorted((np.flatnonzero(clusters == n) for n in np.unique(clusters)), key=lambda m: -scores[m].max())
        picks: list[int] = []
        for rows in cycle(members):
            if len(picks) == count:
                break
            if not self._taken[rows].all():
                picks.append(int(rows[self.scores()[rows].argmax()]))
                self._take(picks[-1])
        return picks

    def _take(self, row: int) -> None:
        """A pick counts as labelled for diversity alone: nobody knows yet how confident its verdict will be."""
        self._taken[row] = True
        self._unlabelled -= 1
        np.minimum(self._nearest, 1 - self._candidates @ self._candidates[row], out=self._nearest)

    def _compare(self, labelled: Points, confidence: Values | None) -> None:
        shrink = None if confidence is None else (BETA / (BETA + confidence)).astype(np.float32)[:, None]
        step = max(_CELLS // len(labelled), 1)
        for start in range(0, len(self._candidates), step):
            block = slice(start, start + step)
            cosines = labelled @ self._candidates[block].T
            self._nearest[block] = 1 - cosines.max(axis=0)
            if shrink is not None:
                self.confidence_term[block] = 1 / (1 + ((1 - cosines) * shrink).min(axis=0))
