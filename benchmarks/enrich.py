"""`nextlook enrich` from file to JSON, beside `pred_contribs` alone and beside the paper's way. Needs Linux.

python -m benchmarks.enrich [--alerts 400000] [--keep FOLDER]

Both models train on three quarters of UNSW-NB15's 82,332-row partition, and the alerts are the other quarter, shuffled
and repeated. `--keep` leaves the models in a folder, where the next run finds them.
"""

import argparse
import gzip
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
import shap
import xgboost

from benchmarks.kernel import PROFILE, contributions, default_model, matrix, microseconds
from benchmarks.plans import DATA, FILES, labelled_rows
from policies.planning import make_plans
from retrain.splits import hold_out
from tests.support.service import Home


def run(home, path, cores):
    """Seconds on the clock, seconds of CPU, and the most memory of all its processes together, in MB."""
    started, memory = time.perf_counter(), 0
    process = home.start(
        *("enrich", path, "--profile", "unsw"),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    watched, looked = psutil.Process(process.pid), started
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        time.sleep(0.01)
        if time.perf_counter() > looked + 1:
            looked = time.perf_counter()
            with suppress(psutil.Error):  # a copy adds only the pages that it does not share
                copies = sum(child.memory_full_info().uss for child in watched.children())
                memory = max(memory, watched.memory_info().rss + copies)
    _, status, usage = ended
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, memory / 1e6


def papers_way(model, booster, x):
    """One alert at a time: a policy call for each step, then `shap`."""
    explainer = shap.TreeExplainer(booster)

    def each_alert():
        for row in x[:, None]:
            opened = make_plans(model.policy, model.forest, row, None).opened
            explainer.shap_values(matrix(np.where(model.forest.visible(opened), row, np.nan)))

    return microseconds(each_alert, len(x), repeats=1)


def measure(folder, alerts):
    header, *lines = gzip.decompress((DATA / FILES["unsw"]).read_bytes()).splitlines(keepends=True)

    def write(name, rows):
        (folder / name).write_bytes(header + b"".join(lines[row] for row in rows))
        return folder / name

    table, targets, classes = labelled_rows(PROFILE, DATA)
    train, test = hold_out(table, 0.25)
    test, labels = np.random.default_rng(0).permutation(test), targets.argmax(axis=1)
    home, saved = Home(folder / "home"), folder / "peer.ubj"
    if not saved.exists():
        home.run("train", write("train.csv", train), "--profile", "unsw")
    with home.runtime() as runtime:
        model = runtime.models.get("unsw")
    x = model.encoder.encode(table)
    if not saved.exists():
        default_model(x[train], labels[train]).save_model(saved)
    booster = xgboost.Booster({"nthread": 1}, model_file=saved)

    answers = np.array(model.classes)[model.probabilities(table.take(test)).argmax(axis=1)]
    ours = np.mean(answers == np.array(classes)[labels[test]])
    theirs = np.mean(booster.predict(matrix(x[test])).argmax(axis=1) == labels[test])
    print(f"accuracy {ours:.2%} with {len(model.forest.nodes):,} nodes; XGBoost {xgboost.__version__} {theirs:.2%}")
    peer = contributions(booster, x[test[:512]])
    print(f"pred_contribs alone: {1e6 / peer:,.0f} alerts/s")
    print(f"the paper's way: {1e6 / papers_way(model, booster, x[test[:100]]):,.0f} alerts/s")

    cores = sorted(os.sched_getaffinity(0))
    run(home, write("alerts.csv", test[:1]), cores)  # compiles, if that is still to do
    print("alerts cores  wall s   CPU s  alerts/s  / peer  by CPU  / one core   MB")
    for count in (1, 1000, len(test), alerts):
        path, single = write("alerts.csv", islice(cycle(test), count)), None
        for used in (1, 2):
            wall, cpu, memory = run(home, path, cores[:used])
            single = single or wall
            print(
                f"{count:7} {used:4} {wall:7.2f} {cpu:7.2f} {count / wall:9,.0f} {peer * count / wall / 1e6:6.1f}x"
                f" {peer * count / cpu / 1e6:6.1f}x {single / wall:10.2f}x {memory:4.0f}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=400_000)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        measure(folder, options.alerts)


if __name__ == "__main__":
    main()
