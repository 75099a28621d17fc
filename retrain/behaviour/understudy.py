"""A simulated analyst who does as real ones did wherever their traces reach, and as the live policy does elsewhere.

Given a few hundred traces beside simulated ones, a network learns them by heart as exceptions, and suggests nothing
new. Shallow trees cannot: they find the few features that a habit depends on. The understudy then shows that habit on
thousands of events.
"""

from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np
from numpy.typing import NDArray

from policies.observation import open_flags
from policies.policy import Choice, Policy
from retrain.behaviour.demonstrations import Demonstrations
from retrain.behaviour.environment import Cases

SIMULATED_WORTH = 20
"""All simulated investigations together count as this many real ones, and yield wherever those outweigh them."""
_ROUNDS = 60
_TREES = {
    "max_depth": 3,
    "learning_rate": 0.15,
    "min_data_in_leaf": 3,
    "min_sum_hessian_in_leaf": 0.05,
    "min_gain_to_split": 1.0,
    "lambda_l2": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True, slots=True)
class Understudy:
    cases: Cases
    otherwise: Policy
    habits: Any
    """Gives the probability of each action."""
    reach: Any
    """Gives the share of real decisions among those made in states like this one."""

    @classmethod
    def fit(cls, cases: Cases, real: Demonstrations, otherwise: Policy, simulated: Demonstrations) -> Self:
        seen, imagined = (_inputs(cases.look(made.rows, made.opened)[0], made.opened) for made in (real, simulated))
        settings = {"objective": "multiclass", "num_class": cases.groups + 1}
        weights = real.weights / real.weights.mean()
        habits = lightgbm.train(_TREES | settings, lightgbm.Dataset(seen, real.actions, weight=weights), _ROUNDS)
        worth = simulated.weights * SIMULATED_WORTH / simulated.weights[simulated.steps == 0].sum()
        is_real = np.arange(len(seen) + len(imagined)) < len(seen)
        states = lightgbm.Dataset(np.concatenate([seen, imagined]), is_real, weight=np.append(real.weights, worth))
        return cls(cases, otherwise, habits, lightgbm.train(_TREES | {"objective": "binary"}, states, _ROUNDS))

    @property
    def groups(self) -> int:
        return self.cases.groups

    def choose(self, x: NDArray[np.float32], opened: NDArray[np.int64], probabilities: NDArray[np.floating]) -> Choice:
        inputs = _inputs(self.cases.observer.observe(x, opened, probabilities, self.groups), opened)
        actions, reached = self.habits.predict(inputs), self.reach.predict(inputs) > 0.5
        closed = np.where(open_flags(opened, self.groups), -1, actions[:, :-1])
        group, stop = self.otherwise.choose(x, opened, probabilities)
        return Choice(
            np.where(reached, closed.argmax(axis=1), group),
            np.where(reached, actions[:, -1] >= closed.max(axis=1), stop),
        )


def _inputs(observations: NDArray[np.float32], opened: NDArray[np.int64]) -> NDArray[np.float32]:
    """With the number of open groups, which a tree could not add up."""
    return np.column_stack([observations, np.bitwise_count(opened)])
