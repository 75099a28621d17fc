"""What a policy network sees of an event: the open features, which groups are open, and what they suggest."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from policies.forest import group_bits, visible
from records.profile import Profile

COMMON_VALUES = 16
"""How many of a categorical feature's values get an input of their own."""
SPREAD = 3.0
"""Numbers are clipped at this many deviations, so that no value in an alert can drive the network far."""


def open_flags(opened: NDArray[np.int64], groups: int) -> NDArray[np.bool_]:
    """Bit masks (n,) as flags (n, groups)."""
    return visible(1 << np.arange(groups), opened)


@dataclass(frozen=True, slots=True)
class Observer:
    """Turns encoded rows into a network's inputs. Each array has one entry for each input made from a feature."""

    columns: NDArray[np.int64]
    needs: NDArray[np.int64]
    """The bit of the group that must be open; 0 for an initial feature."""
    codes: NDArray[np.float32]
    """The category that the input stands for; NaN for a number."""
    centres: NDArray[np.float32]
    scales: NDArray[np.float32]

    @classmethod
    def fit(cls, profile: Profile, x: NDArray[np.float32]) -> Self:
        inputs: list[tuple[int, float, float, float]] = []
        for column, feature in enumerate(profile.features.values()):
            known = x[np.isfinite(x[:, column]), column]
            if feature.type == "category":
                codes, counts = np.unique(known, return_counts=True)
                common = codes[np.argsort(-counts, kind="stable")[:COMMON_VALUES]]
                inputs += [(column, code, 0.0, 1.0) for code in common]
            elif len(known) and (deviation := float(_compress(known).std())) > 1e-6:
                inputs.append((column, np.nan, float(_compress(known).mean()), deviation))
        table = np.array(inputs, dtype=np.float64).reshape(-1, 4).T
        columns = table[0].astype(np.int64)
        codes, centres, scales = table[1:].astype(np.float32)
        return cls(columns, group_bits(profile.feature_groups)[columns], codes, centres, scales)

    def observe(
        self, x: NDArray[np.float32], opened: NDArray[np.int64], probabilities: NDArray[np.floating], groups: int
    ) -> NDArray[np.float32]:
        """(n, inputs + classes + 1 + groups). Hidden and missing features are zero; the open flags come last.

        `probabilities` (n, classes) are the classifier's on what is open, so they give nothing hidden away.
        """
        # Built transposed, so that NumPy's inner loops are long and groups that no row has open are skipped.
        inputs = np.zeros((len(self.columns) + probabilities.shape[1] + 1 + groups, len(x)), dtype=np.float32)
        live = np.flatnonzero(visible(self.needs, np.bitwise_or.reduce(opened, keepdims=True)))
        is_number = np.isnan(self.codes[live])
        numbers, words = live[is_number], live[~is_number]
        values = _compress(x.T[self.columns[numbers]])
        values -= self.centres[numbers, None]
        values /= 2 * self.scales[numbers, None]
        values[np.isnan(values)] = 0
        inputs[numbers] = values.clip(-SPREAD / 2, SPREAD / 2, out=values)
        inputs[words] = x.T[self.columns[words]] == self.codes[words, None]
        inputs[live] *= visible(self.needs[live], opened).T
        shares = inputs[len(self.columns) : -1 - groups]
        shares[:] = probabilities.T
        inputs[-1 - groups] = 4 * np.sqrt(np.maximum(1 - shares.max(axis=0), 0))
        shares[:] = 2 * np.sqrt(shares)
        inputs[len(inputs) - groups :] = open_flags(opened, groups).T
        return np.ascontiguousarray(inputs.T)


def _compress(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Counts and sizes span many orders of magnitude."""
    compressed: NDArray[np.float32] = np.copysign(np.log(1 + np.abs(values)), values)
    return compressed
