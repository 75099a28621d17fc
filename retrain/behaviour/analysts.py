"""Simulated analysts, who learn to investigate by reinforcement and stand in until a team has traces of its own."""

from collections.abc import Callable
from typing import Any, Literal

from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

from policies.policy import Network
from retrain.behaviour.environment import SERVICE, Cases, Investigations, Reward
from retrain.behaviour.networks import SHAPE, MaskedActorCritic, MaskedDQN, export, one_thread

Algorithm = Literal["a2c", "ppo", "dqn"]
ALGORITHMS: tuple[Algorithm, ...] = ("a2c", "ppo", "dqn")
WIDTH = 256
"""Episodes stepped at once."""
CHECK_STEPS = 10 * WIDTH
DISCOUNT = 0.6
"""Each request is paid for at once, so a short view loses little, and it learns far sooner when to stop."""

_LEARNERS: dict[Algorithm, tuple[type[BaseAlgorithm], dict[str, Any]]] = {
    "a2c": (
        A2C,
        {
            "policy": MaskedActorCritic,
            "n_steps": 1,
            "learning_rate": 2e-3,
            "ent_coef": 0.05,
            "normalize_advantage": True,
        },
    ),
    "ppo": (
        PPO,
        {
            "policy": MaskedActorCritic,
            "n_steps": 8,
            "batch_size": 512,
            "n_epochs": 3,
            "learning_rate": 3e-3,
            "ent_coef": 0.03,
        },
    ),
    "dqn": (
        DQN,
        {
            "policy": MaskedDQN,
            "batch_size": 256,
            "learning_rate": lambda left: 4e-3 * left,
            "learning_starts": 4 * WIDTH,
            "train_freq": 1,
            "gradient_steps": 3,
            "target_update_interval": 8 * WIDTH,
            "exploration_fraction": 0.5,
            "exploration_final_eps": 0.3,
            "buffer_size": 100_000,
        },
    ),
}


def train_analyst(
    algorithm: Algorithm,
    cases: Cases,
    steps: int,
    *,
    reward: Reward = SERVICE,
    seed: int = 0,
    device: str = "cpu",
    until: Callable[[Network, int], bool] | None = None,
    **settings: Any,
) -> Network:
    """`settings` replace the Stable Baselines arguments chosen here.

    `until` is shown the analyst and its steps so far every `CHECK_STEPS`, and may end training early.
    """
    kind, defaults = _LEARNERS[algorithm]
    settings = {"gamma": DISCOUNT} | defaults | settings
    with one_thread():
        environment = Investigations(cases, WIDTH, seed, reward=reward)
        learner = kind(env=environment, policy_kwargs=dict(SHAPE), seed=seed, device=device, **settings)
        learner.set_logger(Logger(None, []))

        def goes_on(*_: object) -> bool:
            done = learner.num_timesteps
            return not (until and done % CHECK_STEPS == 0 and until(export(learner.policy, cases.observer), done))

        learner.learn(steps, goes_on, log_interval=steps)
    return export(learner.policy, cases.observer)
