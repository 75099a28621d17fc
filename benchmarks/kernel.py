"""The evidence kernel beside XGBoost's `pred_contribs`, on the same default 100-round model and on one core.

python -m benchmarks.kernel
"""

import time

import numpy as np
import xgboost

from benchmarks.plans import DATA, labelled_rows
from features.encoding import Encoder
from policies.evidence import explain
from records.profile_files import load_profile
from retrain.splits import hold_out
from retrain.trees.conversion import from_xgboost

PROFILE = load_profile("unsw")
KINDS = ["c" if feature.type == "category" else "q" for feature in PROFILE.features.values()]


def matrix(x, labels=None):
    return xgboost.DMatrix(x, labels, feature_types=KINDS, enable_categorical=True, nthread=1)


def default_model(x, labels):
    settings = {"objective": "multi:softprob", "num_class": labels.max() + 1}
    booster = xgboost.train(settings, matrix(x, labels), 100)
    booster.set_param({"nthread": 1})
    return booster


def microseconds(work, rows, repeats=3):
    """CPU time for each row, in the best of some runs."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times) / rows * 1e6


def contributions(booster, x, repeats=3):
    """The peer's time, which leaves out making its matrix."""
    rows = matrix(x)
    return microseconds(lambda: booster.predict(rows, pred_contribs=True), len(x), repeats)


def compare(booster, forest, x, plans):
    rows, everything = len(x), np.full(len(x), forest.everything)
    repeats = max(2, 20 // rows)
    peer = contributions(booster, x[:256], repeats)
    whole = microseconds(lambda: explain(forest, x, everything), rows, repeats)
    planned = microseconds(lambda: explain(forest, x, plans), rows, repeats)
    margins = microseconds(lambda: forest.margins(x, everything), rows, repeats)
    print(
        f"{rows:6} {peer:14.0f} {whole:9.1f} {peer / whole:6.1f}x {planned:11.1f} {peer / planned:6.1f}x {margins:9.1f}"
    )


def main():
    table, targets, _ = labelled_rows(PROFILE, DATA)
    train, test = hold_out(table, 0.25)
    x, random = Encoder.fit(table.take(train)).encode(table), np.random.default_rng(0)
    booster = default_model(x[train], targets[train].argmax(axis=1))
    forest, unseen = from_xgboost(booster, PROFILE.feature_groups), x[random.permutation(test)]

    base, evidence = explain(forest, unseen[:256], np.full(256, forest.everything))
    error = np.abs(np.dstack([evidence, base]) - booster.predict(matrix(unseen[:256]), pred_contribs=True)).max()
    print(f"XGBoost {xgboost.__version__}, {len(forest.nodes):,} nodes, largest difference {error:.1e}")
    print("µs for each alert; a plan is two random groups")
    print(f"{'batch':>6} {'pred_contribs':>14} {'all open':>17} {'with plans':>19} {'margins':>9}")
    for rows in (1, 16, 256, 2048):
        plans = np.bitwise_or(*(1 << random.integers(forest.group_count, size=(2, rows))))
        compare(booster, forest, unseen[:rows], plans)


if __name__ == "__main__":
    main()
