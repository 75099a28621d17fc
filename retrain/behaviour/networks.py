"""Stable Baselines policies that never ask for an open group, and their export to NumPy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from stable_baselines3.common.distributions import CategoricalDistribution, Distribution
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import nn

from policies.observation import Observer
from policies.policy import Network

SHAPE: dict[str, Any] = {"net_arch": [64, 64], "activation_fn": nn.ReLU}
RULED_OUT = -1e4


def _masked(scores: torch.Tensor, observations: torch.Tensor) -> torch.Tensor:
    """An observation ends in the open flags, and stopping is always allowed."""
    flags = nn.functional.pad(observations[:, 1 - scores.shape[1] :], (0, 1))
    return scores.masked_fill(flags > 0, RULED_OUT)


class MaskedActorCritic(ActorCriticPolicy):
    """The base class hands its action head no observation, so the one being worked on is noted on the way in."""

    _observations: torch.Tensor

    def extract_features(self, obs: Any, features_extractor: Any = None) -> Any:
        self._observations = obs
        return super().extract_features(obs, features_extractor)

    def get_distribution(self, obs: Any) -> Distribution:
        return self._get_action_dist_from_latent(self.mlp_extractor.forward_actor(self.extract_features(obs)))

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> Distribution:
        scores = _masked(self.action_net(latent_pi), self._observations)
        return cast(CategoricalDistribution, self.action_dist).proba_distribution(scores)


class _MaskedQNetwork(QNetwork):
    def forward(self, obs: Any) -> torch.Tensor:
        return _masked(super().forward(obs), obs)


class MaskedDQN(DQNPolicy):
    def make_q_net(self) -> QNetwork:
        return _MaskedQNetwork(**self._update_features_extractor(self.net_args)).to(self.device)


def export(policy: BasePolicy, observer: Observer) -> Network:
    """The policy's likeliest or most valued action, as plain arrays."""
    if isinstance(policy, DQNPolicy):
        modules = [*policy.q_net.q_net]
    else:
        actor = cast(ActorCriticPolicy, policy)
        modules = [*actor.mlp_extractor.policy_net, actor.action_net]
    layers = [module for module in modules if isinstance(module, nn.Linear)]
    weights = tuple(layer.weight.numpy(force=True).T.copy() for layer in layers)
    return Network(observer, weights, tuple(layer.bias.numpy(force=True).copy() for layer in layers))


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, and results would depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
