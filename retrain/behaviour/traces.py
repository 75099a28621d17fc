"""Real investigations, and the decisions in them that analysts made themselves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from features.table import FeatureTable
from records.feedback import Trace
from records.profile import Profile
from retrain.behaviour.demonstrations import Demonstrations


@dataclass(frozen=True, slots=True)
class Traces:
    items: list[Trace]
    table: FeatureTable
    """The features of each trace's event."""
    weights: NDArray[np.float64]
    units: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.items)

    @property
    def times(self) -> NDArray[np.int64]:
        return np.array([trace.recorded for trace in self.items], dtype=np.int64)

    @property
    def unassisted(self) -> NDArray[np.bool_]:
        return np.array([trace.mode == "unassisted" for trace in self.items], dtype=np.bool_)

    def take(self, flags: NDArray[np.bool_]) -> Self:
        rows = np.flatnonzero(flags)
        return type(self)(
            [self.items[row] for row in rows], self.table.take(rows), self.weights[rows], self.units[rows]
        )

    def decisions(self, profile: Profile) -> Demonstrations:
        """Each trace's own choices in order, ending with its stop. Groups that the profile has lost are passed over."""
        numbers = {name: number for number, name in enumerate(profile.groups)}
        made = [(row, *decision) for row, trace in enumerate(self.items) for decision in _own(trace, numbers)]
        rows, opened, actions, steps = np.array(made, dtype=np.int64).reshape(-1, 4).T
        return Demonstrations(rows, opened, actions, steps, self.weights[rows])


def _own(trace: Trace, numbers: dict[str, int]) -> list[tuple[int, int, int]]:
    """What was open, the action, and how many of the analyst's own choices led straight up to it.

    A group that was closed again has still been seen, so it stays open here.
    """
    decisions, opened, in_a_row = [], 0, 0
    for step in trace.steps:
        group = numbers.get(step.group)
        if step.action != "open" or group is None or opened >> group & 1:
            continue
        if step.by == "analyst":
            decisions.append((opened, group, in_a_row))
        in_a_row = in_a_row + 1 if step.by == "analyst" else 0
        opened |= 1 << group
    return [*decisions, (opened, len(numbers), in_a_row)]
