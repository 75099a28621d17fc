"""Learns a context policy from demonstrations: behaviour cloning, and GAIL or AIRL on top of it."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from imitation.algorithms.adversarial.airl import AIRL
from imitation.algorithms.adversarial.gail import GAIL
from imitation.algorithms.bc import BC
from imitation.rewards.reward_nets import BasicRewardNet, BasicShapedRewardNet
from imitation.util import logger, networks
from numpy.typing import NDArray
from stable_baselines3 import PPO

from policies.policy import Network
from retrain.behaviour.demonstrations import Demonstrations
from retrain.behaviour.environment import Cases, Investigations, Starts, draw
from retrain.behaviour.networks import SHAPE, MaskedActorCritic, export, one_thread

Imitation = Literal["gail", "airl", "bc"]
WIDTH = 256
BATCH = 256
CLONING_BATCHES = 800
DISCRIMINATOR_UPDATES = 8
LEARNING_RATE = 2e-4
_AIRL_LEARNER: dict[str, Any] = {"gamma": 0.3, "ent_coef": 1.0, "normalize_advantage": False}
"""AIRL's reward tends to the analysts' log probability, which is negative. Entropy at full weight offsets it for the
step at hand only, so a learner that looked far ahead would stop early to escape the later ones."""


@dataclass(frozen=True, slots=True)
class _Batches:
    """Endless weighted samples of transitions. The library's own loader has no weights and collates row by row."""

    transitions: dict[str, NDArray[Any]]
    weights: NDArray[np.floating]
    rng: np.random.Generator

    def __iter__(self) -> Iterator[dict[str, NDArray[Any]]]:
        cumulative = np.cumsum(self.weights)
        while True:
            picks = draw(cumulative, BATCH, self.rng)
            yield {name: values[picks] for name, values in self.transitions.items()}


def imitate(
    method: Imitation,
    cases: Cases,
    shown: Demonstrations,
    rounds: int,
    *,
    cloning_batches: int = CLONING_BATCHES,
    seed: int = 0,
    device: str = "cpu",
    on_round: Callable[[int], None] = lambda done: None,
) -> Network:
    """Each adversarial round plays `WIDTH` episodes.

    GAIL's reward is always positive, so a learner that could lengthen its episodes would unlearn stopping.
    Here all episodes are as long as the longest demonstration, and those that stop wait in an absorbing state.
    """
    rng = np.random.default_rng(seed)
    horizon, first = max(2, int(shown.steps.max()) + 1), shown.steps == 0
    starts = Starts(shown.rows[first], shown.opened[first], shown.weights[first])
    environment = Investigations(cases, WIDTH, seed, starts=starts, horizon=horizon)
    spaces = {"observation_space": environment.observation_space, "action_space": environment.action_space}
    transitions, weights = _transitions(cases, shown, horizon, environment.absorbing)
    with one_thread(), tempfile.TemporaryDirectory() as logs:
        silent = logger.configure(logs, [])
        learner = PPO(
            MaskedActorCritic,
            environment,
            learning_rate=LEARNING_RATE,
            n_steps=horizon,
            batch_size=WIDTH * horizon // 2,
            n_epochs=2,
            policy_kwargs=dict(SHAPE),
            seed=seed,
            device=device,
            **(_AIRL_LEARNER if method == "airl" else {"gamma": 0.9}),
        )
        cloning = BC(
            **spaces,
            rng=rng,
            policy=learner.policy,
            demonstrations=_Batches(transitions, shown.weights, rng),
            batch_size=BATCH,
            optimizer_kwargs={"lr": 2e-3},
            device=device,
            custom_logger=silent,
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Converting a tensor with requires_grad")  # the library logs its loss
            cloning.train(n_batches=cloning_batches, progress_bar=False)
        if method != "bc":
            adversary, judge = (GAIL, BasicRewardNet) if method == "gail" else (AIRL, BasicShapedRewardNet)
            trainer = adversary(
                demonstrations=_Batches(transitions, weights, rng),
                demo_batch_size=BATCH,
                venv=environment,
                gen_algo=learner,
                reward_net=judge(**spaces),
                log_dir=logs,
                custom_logger=silent,
            )
            for done in range(1, rounds + 1):  # the library's own loop prints a progress bar
                trainer.train_gen()
                with networks.training(trainer.reward_train):
                    for _ in range(DISCRIMINATOR_UPDATES):
                        trainer.train_disc()
                on_round(done)
    return export(learner.policy, cases.observer)


def _transitions(
    cases: Cases, shown: Demonstrations, horizon: int, absorbing: NDArray[np.float32]
) -> tuple[dict[str, NDArray[Any]], NDArray[np.floating]]:
    """Each decision, then two transitions that stand for all the waiting: before an episode's last step, and on it."""
    stops = shown.actions == cases.groups
    before, _ = cases.look(shown.rows, shown.opened)
    after = np.tile(absorbing, (len(stops) + 2, 1))
    after[np.flatnonzero(~stops)], _ = cases.look(shown.rows[~stops], (shown.opened | 1 << shown.actions)[~stops])
    waits = np.where(stops, horizon - 1 - shown.steps, 0)
    transitions = {
        "obs": np.vstack([before, absorbing, absorbing]),
        "acts": np.append(shown.actions, [cases.groups, cases.groups]),
        "next_obs": after,
        "dones": np.append(shown.steps == horizon - 1, [False, True]),
    }
    return transitions, np.append(shown.weights, [shown.weights @ (waits - 1).clip(0), shown.weights @ (waits > 0)])
