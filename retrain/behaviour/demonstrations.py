"""The decisions that a policy learns to imitate, from simulated analysts or from real ones."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from policies.planning import NONE, Plans


@dataclass(frozen=True, slots=True)
class Demonstrations:
    """One entry for each decision that an analyst made, so groups that were opened for them are never imitated."""

    rows: NDArray[np.intp]
    """The event, as a row of the cases."""
    opened: NDArray[np.int64]
    """What was open before the decision, by whoever's choice."""
    actions: NDArray[np.int64]
    """The group chosen, or the number of groups for stopping."""
    steps: NDArray[np.int64]
    """How many decisions of the analyst's own led straight up to this one. Episodes start where it is 0."""
    weights: NDArray[np.floating]

    @classmethod
    def of_plans(cls, plans: Plans, weights: NDArray[np.floating]) -> Self:
        """One investigation of each row, with `weights` (n,)."""
        order = np.pad(plans.order.astype(np.int64), ((0, 0), (0, 1)), constant_values=NONE)
        groups = plans.order.shape[1]
        bits = np.where(order == NONE, 0, 1 << order.clip(0))
        rows, steps = np.nonzero(np.arange(groups + 1) <= np.bitwise_count(plans.opened)[:, None])
        before = np.cumsum(bits, axis=1) - bits
        return cls(rows, before[rows, steps], np.where(order == NONE, groups, order)[rows, steps], steps, weights[rows])

    def take(self, flags: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[flags] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))
