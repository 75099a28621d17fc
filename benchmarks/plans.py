"""Accuracy of the classifier and of its plans on rows that training never saw, beside a default XGBoost.

python -m benchmarks.plans [unsw] [rt-iot2022] [demo] [--method gail] [--seed 0]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import orjson
import xgboost
from rich.console import Console

from connectors.files import read_file
from features.events import Events
from features.parsing import AlertParser
from nextlook.printing.report import outcome_table
from policies.planning import all_open, make_plans
from policies.policy import FixedOrder
from records.messages import Message
from records.profile_files import load_profile
from retrain.evaluation import evaluate
from retrain.splits import fingerprints, hold_out
from retrain.training import hard_targets, train_model
from studies.simulated_alerts import simulate_alerts

DATA = Path(__file__).parents[2] / "shared" / "data"
FILES = {"unsw": "unsw/partition-82k.csv.gz", "rt-iot2022": "hikari/rt-iot2022.csv.gz"}


def labelled_rows(profile, data):
    if profile.name == "demo":
        batches = [[Message(orjson.dumps(alert), "", "") for alert in simulate_alerts(8000)]]
    else:
        batches = read_file(data / FILES[profile.name], profile)
    parser = AlertParser(profile)
    parsed = [parser.parse(batch, 0, labels=True) for batch in batches]
    table = Events.concatenate([part.events for part in parsed]).table
    targets, classes = hard_targets(profile, [label for part in parsed for label in part.labels])
    if profile.name == "rt-iot2022":
        distinct = np.sort(np.unique(fingerprints(table), return_index=True)[1])
        table, targets = table.take(distinct), targets[distinct]
    return table, targets, classes


def peer_answers(profile, x, labels, unseen):
    present, numbers = np.unique(labels, return_inverse=True)
    types = ["c" if feature.type == "category" else "q" for feature in profile.features.values()]
    peer = xgboost.XGBClassifier(n_estimators=100, enable_categorical=True, feature_types=types)
    return present[peer.fit(x, numbers).predict(unseen)]


def microseconds(work, rows):
    started = time.process_time()
    work()
    return (time.process_time() - started) / rows * 1e6


def measure(name, data, method, seed, console):
    profile = load_profile(name)
    table, targets, classes = labelled_rows(profile, data)
    train, test = hold_out(table, 0.25, seed)
    wall, cpu = time.perf_counter(), time.process_time()
    model = train_model(profile, table.take(train), targets[train], classes, method=method, seed=seed)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu

    x, labels = model.encoder.encode(table), targets.argmax(axis=1)
    unseen, forest = x[test], model.forest
    fixed = FixedOrder(tuple(map(list(profile.groups).index, model.report.fixed_order)), 0)
    evaluation = evaluate(profile, forest, model.policy, fixed, unseen, labels[test], classes, seed)
    peer = (peer_answers(profile, x[train], labels[train], unseen) == labels[test]).mean()
    everything = all_open(len(test), len(profile.groups))
    full = forest.probabilities(unseen, everything)
    predicting = microseconds(lambda: forest.probabilities(unseen, everything), len(test))
    planning = microseconds(lambda: make_plans(model.policy, forest, unseen, full), len(test))

    console.rule(name)
    console.print(f"Trained on {len(train):,} rows; the finished model on the rest:")
    console.print(outcome_table(model.report.method, evaluation))
    ours = evaluation.outcomes.all_context.accuracy
    console.print(f"All context {ours:.2%}; default XGBoost {peer:.2%}; {100 * (ours - peer):+.2f} points")
    console.print(f"Training's own estimate: {model.report.evaluation.outcomes.all_context.accuracy:.2%}")
    console.print(f"Training: {wall:.0f} s, {cpu:.0f} CPU-seconds")
    console.print(f"A checked plan with its predictions: {planning:.1f} µs; one prediction: {predicting:.1f} µs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles", nargs="*", default=[*FILES, "demo"])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--method", default="gail", choices=["gail", "airl", "bc", "fixed"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.profiles:
        measure(name, options.data, options.method, options.seed, Console(width=100))


if __name__ == "__main__":
    main()
