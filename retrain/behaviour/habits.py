"""Learns a policy from real traces, with a simulated analyst for whatever those do not cover."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from policies.model import Model
from policies.planning import Planner, make_plans
from records.progress import Progress
from retrain.behaviour.demonstrations import Demonstrations
from retrain.behaviour.fitting import ROUNDS, make_cases
from retrain.behaviour.imitating import Imitation, imitate
from retrain.behaviour.traces import Traces
from retrain.behaviour.understudy import Understudy
from retrain.candidates import encoded
from retrain.devices import for_networks
from retrain.rows import Rows

MOST_PRACTICE = 3000
UNDERSTUDY_WORTH = 1500
"""Its investigations together weigh as much as this many real ones, and so fade as those accumulate."""
SECOND_CHOICE = 0.15


def learn_habits(
    model: Model, traces: Traces, practice: Rows, method: Imitation, *, seed: int, device: str, progress: Progress
) -> Model:
    """`model` with a new policy. The understudy investigates `practice`."""
    rehearsed = encoded(model, practice.sample(MOST_PRACTICE, np.random.default_rng(seed)).table)
    cases = make_cases(model.profile, model.forest, np.concatenate([encoded(model, traces.table), rehearsed]))

    def investigations(analyst: Planner) -> Demonstrations:
        weights = np.full(len(rehearsed), UNDERSTUDY_WORTH / len(rehearsed))
        made = Demonstrations.of_plans(make_plans(analyst, model.forest, rehearsed, None), weights)
        return replace(made, rows=made.rows + len(traces))

    real = traces.decisions(model.profile)
    understudy = Understudy.fit(cases, real, model.policy, investigations(model.policy))
    simulated = investigations(understudy)
    shown = Demonstrations.concatenate([real, simulated, _second_choices(model, cases.x, simulated)])
    stage = f"Imitating {len(traces):,} traces"
    policy = imitate(
        method,
        cases,
        shown,
        ROUNDS,
        seed=seed,
        device=for_networks(device),
        on_round=lambda done: progress(stage, done, ROUNDS),
    )
    origin = {"method": method, "policy_rows": len(rehearsed), "traces": len(traces), "notes": ()}
    return replace(model, policy=policy, report=model.report.model_copy(update=origin))


def _second_choices(live: Model, x: NDArray[np.float32], made: Demonstrations) -> Demonstrations:
    """At each stop, with little weight, the group that the live policy ranks next.

    The check goes on in the policy's order. Left untaught, that would begin with the latest habit, whatever the event.
    """
    stops = made.take((made.actions == live.policy.groups) & (made.opened != live.forest.everything))
    shown = live.forest.probabilities(x[stops.rows], stops.opened)
    groups = live.policy.choose(x[stops.rows], stops.opened, shown).group
    return replace(stops, actions=groups.astype(np.int64), weights=stops.weights * SECOND_CHOICE)
