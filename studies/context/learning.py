"""One subset's work: nine analysts learn from its historical alerts, six assistants imitate them, and all plan."""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from policies.forest import Forest
from policies.observation import Observer
from policies.planning import all_open, make_plans
from policies.policy import Network
from records.profile import Profile
from retrain.behaviour import imitating
from retrain.behaviour.analysts import ALGORITHMS, WIDTH, Algorithm, train_analyst
from retrain.behaviour.demonstrations import Demonstrations
from retrain.behaviour.environment import PAPER, Cases
from retrain.behaviour.fitting import STEPS
from studies.context.classifiers import Floats, Remembered
from studies.context.design import ANALYSTS, DEMONSTRATED, Design
from studies.units import Arrays, seed_for

METHODS: tuple[imitating.Imitation, ...] = ("bc", "airl", "gail")
TEACHERS: dict[str, tuple[Algorithm, ...]] = {"A2C": ("a2c",), "all": ALGORITHMS}
ASSISTANTS = tuple(f"{method.upper()} from {teachers}" for teachers, method in product(TEACHERS, METHODS))

_DISCOUNT = 0.99
_SETTINGS: dict[Algorithm, dict[str, Any]] = {
    "a2c": {"n_steps": 5, "learning_rate": 7e-4, "ent_coef": 0.001, "normalize_advantage": False},
    "ppo": {"n_steps": 2048 // WIDTH, "batch_size": 256, "n_epochs": 10, "learning_rate": 3e-4, "ent_coef": 0.01},
    "dqn": {
        "learning_rate": 1e-4,
        "learning_starts": 100,
        "batch_size": 256,
        "gradient_steps": 8 * WIDTH // 256,
        "target_update_interval": 10_000,
        "exploration_fraction": 0.12,
        "exploration_final_eps": 0.05,
    },
}
"""Table I of the paper, and else Stable Baselines' defaults. PPO and DQN replay as many samples for each step as by
default, in larger batches. DQN has no entropy term, so the table's 0.12 is read as its share of exploration."""


def learn_subset(
    profile: Profile, forest: Forest, historical: Floats, targets: Floats, new: Floats, design: Design, subset: int
) -> Arrays:
    """`historical` holds one analyst's alerts after another's. Plans for `new` are orders of groups, as in `Plans`.

    Gives `analysts` (algorithms, analysts, new, groups), their `steps`, and `assistants` (assistants, new, groups).
    """
    classifier, count = Remembered(forest, np.vstack([historical, new])), len(historical)
    observer, groups = Observer.fit(profile, historical), len(profile.groups)
    cases = Cases(classifier, observer, groups, classifier.x[:count], targets, np.ones(count))
    parts = np.arange(count).reshape(ANALYSTS, -1)
    analysts, steps = {}, []
    for algorithm, (number, rows) in product(ALGORITHMS, enumerate(parts)):
        own = replace(cases, x=cases.x[rows], targets=targets[rows], weights=cases.weights[rows])
        seed = seed_for(design.seed, subset, algorithm, number)
        analysts[algorithm, number], taken = _analyst(algorithm, own, design, seed)
        steps.append(taken)
    assistants = []
    for teachers, method in product(TEACHERS.values(), METHODS):
        watched = [
            _demonstrate(analysts[algorithm, number], cases, rows[:DEMONSTRATED][turn :: len(teachers)])
            for (turn, algorithm), (number, rows) in product(enumerate(teachers), enumerate(parts))
        ]
        shown = Demonstrations.concatenate(watched)
        rounds = math.ceil(design.imitation_steps / (imitating.WIDTH * (shown.steps.max() + 1)))
        seed = seed_for(design.seed, subset, teachers)
        assistants.append(
            imitating.imitate(method, cases, shown, rounds, cloning_batches=design.cloning_batches, seed=seed)
        )

    def plans(policies: list[Network]) -> NDArray[np.int8]:
        return np.stack([make_plans(policy, classifier, classifier.x[count:], None).order for policy in policies])

    return {
        "analysts": plans(list(analysts.values())).reshape(len(ALGORITHMS), ANALYSTS, len(new), groups),
        "steps": np.reshape(steps, (len(ALGORITHMS), ANALYSTS)),
        "assistants": plans(assistants),
    }


def _analyst(algorithm: Algorithm, cases: Cases, design: Design, seed: int) -> tuple[Network, int]:
    """And the steps that it took."""
    if design.reward == "service":
        steps = min(design.analyst_steps, STEPS[0])
        everything = cases.classifier.probabilities(cases.x, all_open(len(cases.x), cases.groups))
        return train_analyst(algorithm, replace(cases, targets=everything), steps, seed=seed), steps

    def earned(opened: NDArray[np.int64]) -> float:
        answers = PAPER.answer(cases.classifier.probabilities(cases.x, opened), cases.targets, opened)
        return float(np.mean(answers + (PAPER.request + PAPER.new) * np.bitwise_count(opened)))

    threshold, steps = design.stop_at * earned(all_open(len(cases.x), cases.groups)), design.analyst_steps

    def good_enough(analyst: Network, done: int) -> bool:
        nonlocal steps
        if reached := earned(make_plans(analyst, cases.classifier, cases.x, None).opened) >= threshold:
            steps = done
        return reached

    settings: dict[str, Any] = {"gamma": _DISCOUNT} | _SETTINGS[algorithm]
    analyst = train_analyst(algorithm, cases, steps, reward=PAPER, seed=seed, until=good_enough, **settings)
    return analyst, steps


def _demonstrate(analyst: Network, cases: Cases, rows: NDArray[np.intp]) -> Demonstrations:
    shown = Demonstrations.of_plans(make_plans(analyst, cases.classifier, cases.x[rows], None), np.ones(len(rows)))
    return replace(shown, rows=rows[shown.rows])
