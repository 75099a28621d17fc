"""Plans: the policy opens groups until it stops, and the check goes on until nothing hidden would change the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from policies.policy import Choice

TOLERANCE = 0.1
"""The most by which a plan's probabilities may differ from those of all context, in total variation."""
NONE = -1
"""In place of a group: the plan has ended."""


class Classifier(Protocol):
    def probabilities(self, x: NDArray[np.float32], opened: NDArray[np.int64]) -> NDArray[np.floating]:
        """(n, classes), from the initial features and the open groups alone."""


class Planner(Protocol):
    """A policy, or anything else that chooses as one does."""

    @property
    def groups(self) -> int: ...

    def choose(
        self, x: NDArray[np.float32], opened: NDArray[np.int64], probabilities: NDArray[np.floating]
    ) -> Choice: ...


@dataclass(frozen=True, slots=True)
class Plans:
    order: NDArray[np.int8]
    """(n, groups) The groups in the order of opening, then `NONE`."""
    opened: NDArray[np.int64]
    """(n,) The same groups as bit masks."""
    chosen: NDArray[np.int64]
    """(n,) How many groups the policy opened before it would have stopped. The rest are the check's."""
    probabilities: NDArray[np.floating]
    """(n, classes) From what each plan opens."""

    def named(self, groups: Sequence[str]) -> list[tuple[str, ...]]:
        """Each plan as its groups' names. A batch has few distinct plans, and rows share their tuples."""
        if not groups:
            return [()] * len(self.order)
        keys = self.order.view(f"V{len(groups)}").ravel().tolist()
        names = {key: tuple(groups[group] for group in key if group < len(groups)) for key in set(keys)}
        return [names[key] for key in keys]


def all_open(rows: int, groups: int) -> NDArray[np.int64]:
    return np.full(rows, (1 << groups) - 1, dtype=np.int64)


def agrees(shown: NDArray[np.floating], full: NDArray[np.floating]) -> NDArray[np.bool_]:
    """The check, on probabilities (n, classes): the same class is favoured, and about as strongly."""
    close = np.abs(shown - full).sum(axis=1) <= 2 * TOLERANCE
    return np.asarray(close & (shown.argmax(axis=1) == full.argmax(axis=1)))


def next_step(
    policy: Planner,
    x: NDArray[np.float32],
    opened: NDArray[np.int64],
    shown: NDArray[np.floating],
    full: NDArray[np.floating] | None,
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The next group or `NONE` for rows that have a closed one, and whether only the check asks for it.

    The step has no memory, so an analyst who follows it from the start walks the one-time plan.
    """
    group, stop = policy.choose(x, opened, shown)
    ends = stop if full is None else stop & agrees(shown, full)
    return np.where(ends, NONE, group), stop & ~ends


def make_plans(
    policy: Planner, classifier: Classifier, x: NDArray[np.float32], full: NDArray[np.floating] | None
) -> Plans:
    """One-time plans, checked against `full`, the probabilities from all context. With None, the policy is alone."""
    order = np.full((len(x), policy.groups), NONE, dtype=np.int8)
    opened, chosen = np.zeros((2, len(x)), dtype=np.int64)
    shown = classifier.probabilities(x, opened)
    rows = np.arange(len(x))
    for step in range(policy.groups):
        group, by_check = next_step(policy, x[rows], opened[rows], shown[rows], None if full is None else full[rows])
        going = group != NONE
        rows, group = rows[going], group[going]
        if not len(rows):
            break
        order[rows, step] = group
        opened[rows] |= 1 << group
        chosen[rows] += (chosen[rows] == step) & ~by_check[going]
        shown[rows] = classifier.probabilities(x[rows], opened[rows])
    return Plans(order, opened, chosen, shown)
