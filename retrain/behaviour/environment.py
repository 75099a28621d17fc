"""The investigation as a decision process, stepping hundreds of events at once.

An action opens a group or, last in the list, stops and answers with the class that the open context favours.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn

from policies.observation import Observer
from policies.planning import Classifier


@dataclass(frozen=True, slots=True)
class Reward:
    """What an analyst earns besides the answer's own reward."""

    request: float
    new: float
    repeated: float
    no_context: float
    rise: float
    """For each unit by which a request raises confidence."""

    def answer(
        self, shown: NDArray[np.floating], targets: NDArray[np.floating], opened: NDArray[np.int64]
    ) -> NDArray[np.floating]:
        """(n,) For answering now, averaged over `targets` (n, classes)."""
        confidence = shown.max(axis=1)
        right = targets[np.arange(len(shown)), shown.argmax(axis=1)]
        bonus = np.where(confidence > 0.9, 10, 5)
        return np.asarray((2 * right - 1) * (1 + confidence) + right * bonus + self.no_context * (opened == 0))


PAPER = Reward(request=-0.02, new=0.2, repeated=-0.5, no_context=-5, rise=1)
"""ContextBuddy's reward, which pays analysts to open groups."""
SERVICE = Reward(request=-0.12, new=0, repeated=-0.5, no_context=0, rise=0)
"""A group has to buy about one point of accuracy."""


@dataclass(frozen=True, slots=True)
class Cases:
    """Events to investigate, and the means to see and to answer them."""

    classifier: Classifier
    observer: Observer
    groups: int
    x: NDArray[np.float32]
    targets: NDArray[np.floating]
    """(n, classes) Each event's share in each class."""
    weights: NDArray[np.floating]
    """(n,) How often each comes up."""

    def look(
        self, rows: NDArray[np.intp], opened: NDArray[np.int64]
    ) -> tuple[NDArray[np.float32], NDArray[np.floating]]:
        """Observations and class probabilities for these events with these groups open."""
        x = self.x[rows]
        shown = self.classifier.probabilities(x, opened)
        return self.observer.observe(x, opened, shown, self.groups), shown


@dataclass(frozen=True, slots=True)
class Starts:
    """The states from which episodes begin."""

    rows: NDArray[np.intp]
    opened: NDArray[np.int64]
    weights: NDArray[np.floating]


def draw(cumulative: NDArray[np.floating], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Weighted picks with replacement, from the running sum of the weights."""
    return np.asarray(np.searchsorted(cumulative, rng.random(count) * cumulative[-1], side="right"))


class Investigations(VecEnv):
    """With a `horizon`, every episode has that many steps, and one that has stopped waits in an absorbing state.

    The answer's reward is paid in parts: each request earns what it adds to it, and stopping earns nothing more.
    That changes no episode's rank among those of its event, and spares a learner the noise between events.
    """

    def __init__(
        self,
        cases: Cases,
        width: int,
        seed: int,
        *,
        reward: Reward = SERVICE,
        starts: Starts | None = None,
        horizon: int | None = None,
    ) -> None:
        self._cases, self._reward, self._horizon = cases, reward, horizon
        self._starts = starts or Starts(np.arange(len(cases.x)), np.zeros(len(cases.x), np.int64), cases.weights)
        self._cumulative = np.cumsum(self._starts.weights)
        self._first_observations, self._first_shown = cases.look(self._starts.rows, self._starts.opened)
        self._rng = np.random.default_rng(seed)
        self._rows = np.zeros(width, dtype=np.intp)
        self._opened, self._steps, self._actions = np.zeros((3, width), dtype=np.int64)
        self._stopped = np.zeros(width, dtype=np.bool_)
        self._observations = np.zeros((width, self._first_observations.shape[1]), dtype=np.float32)
        self._shown = np.zeros((width, self._first_shown.shape[1]))
        self.absorbing = np.zeros_like(self._observations[0])
        self.absorbing[-cases.groups :] = 1  # nothing is left to open, and no real state lacks probabilities
        sights = spaces.Box(-np.inf, np.inf, self.absorbing.shape, np.float32)
        super().__init__(width, sights, spaces.Discrete(cases.groups + 1))

    def reset(self) -> NDArray[np.float32]:
        self._begin(np.arange(self.num_envs))
        return self._observations.copy()

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        self._steps += 1
        self._stopped |= self._actions == self._cases.groups
        rewards = np.zeros(self.num_envs, dtype=np.float32)
        asking = np.flatnonzero(~self._stopped)
        rewards[asking] = self._open(asking, 1 << self._actions[asking])
        self._observations[self._stopped] = self.absorbing
        done = self._steps >= self._horizon if self._horizon else self._stopped | (self._steps > 2 * self._cases.groups)
        ended = np.flatnonzero(done)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for slot, last in zip(ended.tolist(), self._observations[ended], strict=True):
            infos[slot]["terminal_observation"] = last
        self._begin(ended)
        return self._observations.copy(), rewards, done, infos

    def _open(self, slots: NDArray[np.intp], bits: NDArray[np.int64]) -> NDArray[np.floating]:
        reward, rows, opened, shown = self._reward, self._rows[slots], self._opened[slots], self._shown[slots]
        targets = self._cases.targets[rows]
        self._opened[slots] |= bits
        self._observations[slots], now = self._cases.look(rows, opened | bits)
        self._shown[slots] = now
        gain = reward.answer(now, targets, opened | bits) - reward.answer(shown, targets, opened)
        rise = reward.rise * np.maximum(now.max(axis=1) - shown.max(axis=1), 0)
        return np.asarray(gain + rise + reward.request + np.where(opened & bits, reward.repeated, reward.new))

    def _begin(self, slots: NDArray[np.intp]) -> None:
        picks = draw(self._cumulative, len(slots), self._rng)
        self._rows[slots], self._opened[slots] = self._starts.rows[picks], self._starts.opened[picks]
        self._observations[slots], self._shown[slots] = self._first_observations[picks], self._first_shown[picks]
        self._steps[slots], self._stopped[slots] = 0, False

    # VecEnv expects separate environments behind it. There are none.

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name, None)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return [getattr(self, method_name)(*args, **kwargs)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs
