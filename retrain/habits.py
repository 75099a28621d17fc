"""Learns a policy from real traces, with simulated analysts for whatever those do not cover."""

from dataclasses import replace

import numpy as np

from policies.model import Model
from retrain.candidates import encoded
from retrain.demonstrations import Demonstrations
from retrain.devices import for_networks
from retrain.imitating import Imitation, imitate
from retrain.policy_fitting import ROUNDS, make_cases, simulate_demonstrations
from retrain.progress import Progress
from retrain.rows import Rows
from retrain.traces import Traces

SIMULATED_WORTH = 60
"""All simulated investigations together weigh as much as this many real ones, and so fade as those accumulate."""
MOST_PRACTICE = 1500


def learn_habits(
    model: Model, traces: Traces, practice: Rows, method: Imitation, *, seed: int, device: str, progress: Progress
) -> Model:
    """`model` with a new policy. The simulated analysts investigate `practice`."""
    device = for_networks(device)
    simulated = encoded(model, practice.sample(MOST_PRACTICE, np.random.default_rng(seed)).table)
    x = np.concatenate([encoded(model, traces.table), simulated])
    weights = np.concatenate([traces.weights, np.full(len(simulated), SIMULATED_WORTH / len(simulated))])
    cases, real = make_cases(model.profile, model.forest, x, weights), len(traces)
    rehearsed = replace(cases, x=cases.x[real:], targets=cases.targets[real:], weights=cases.weights[real:])
    stand_ins = simulate_demonstrations(rehearsed, seed=seed, device=device, progress=progress)
    share = SIMULATED_WORTH / stand_ins.weights[stand_ins.steps == 0].sum()
    stand_ins = replace(stand_ins, rows=stand_ins.rows + real, weights=stand_ins.weights * share)
    shown = Demonstrations.concatenate([traces.decisions(model.profile), stand_ins])
    stage = f"Imitating {real:,} traces ({method.upper()})"
    policy = imitate(
        method, cases, shown, ROUNDS, seed=seed, device=device, on_round=lambda done: progress(stage, done, ROUNDS)
    )
    origin = {"method": method, "policy_rows": len(simulated), "traces": real, "notes": ()}
    return replace(model, policy=policy, report=model.report.model_copy(update=origin))
