"""The whole way from events to a learned policy: simulated analysts, their demonstrations, and imitation."""

import numpy as np
from numpy.typing import NDArray

from policies.observation import Observer
from policies.planning import Classifier, all_open, make_plans
from policies.policy import Network
from records.profile import Profile
from records.progress import Progress, quietly
from retrain.behaviour.analysts import ALGORITHMS, train_analyst
from retrain.behaviour.demonstrations import Demonstrations
from retrain.behaviour.environment import Cases
from retrain.behaviour.imitating import Imitation, imitate
from retrain.devices import for_networks

STEPS_PER_ROW = 20
"""How long each analyst trains."""
STEPS = (30_000, 80_000)
ROUNDS = 20


def make_cases(
    profile: Profile, classifier: Classifier, x: NDArray[np.float32], weights: NDArray[np.floating] | None = None
) -> Cases:
    """Answers are judged by their probability under all context, which is far less noisy than one label a row."""
    groups = len(profile.groups)
    full = classifier.probabilities(x, all_open(len(x), groups))
    return Cases(classifier, Observer.fit(profile, x), groups, x, full, np.ones(len(x)) if weights is None else weights)


def simulate_demonstrations(
    cases: Cases, *, seed: int = 0, device: str = "cpu", progress: Progress = quietly
) -> Demonstrations:
    """An analyst of each algorithm investigates every case."""
    steps = int(np.clip(STEPS_PER_ROW * len(cases.x), *STEPS))
    parts = []
    progress("Simulating analysts", 0, len(ALGORITHMS))
    for done, algorithm in enumerate(ALGORITHMS, 1):
        analyst = train_analyst(algorithm, cases, steps, seed=seed + done, device=device)
        parts.append(Demonstrations.of_plans(make_plans(analyst, cases.classifier, cases.x, None), cases.weights))
        progress("Simulating analysts", done, len(ALGORITHMS))
    return Demonstrations.concatenate(parts)


def fit_policy(
    profile: Profile,
    classifier: Classifier,
    x: NDArray[np.float32],
    *,
    weights: NDArray[np.floating] | None = None,
    method: Imitation = "gail",
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = quietly,
) -> Network:
    """`x` holds rows that the classifier did not fit, on which it is as unsure as it will be in service."""
    cases, device = make_cases(profile, classifier, x, weights), for_networks(device)
    shown = simulate_demonstrations(cases, seed=seed, device=device, progress=progress)
    stage = f"Imitating them ({method.upper()})"
    progress(stage, 0, ROUNDS)
    policy = imitate(
        method, cases, shown, ROUNDS, seed=seed, device=device, on_round=lambda done: progress(stage, done, ROUNDS)
    )
    progress(stage, ROUNDS, ROUNDS)
    return policy
