"""What the loop learns, what the gate stops, and what a retraining costs. Every analyst here is simulated.

python -m benchmarks.retraining [habit] [new-class] [gate] [young-gate] [speed] [--seeds 0 1] [--device auto]
"""

import argparse
import importlib
import shutil
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.plans import DATA
from records.base import now_ms
from records.pages import pages
from retrain.archive import load_archive
from retrain.candidates import encoded
from streams.drift import SETTLE_MS, Watch
from tests.support.labelling import ids
from tests.support.loop import Loop, alerts, unsw_parts

RULE = "beaconing"
NEW = "Reconnaissance"


@contextmanager
def fresh(profile, like=None):
    with tempfile.TemporaryDirectory() as folder:
        if like:
            like.store.empty_log()
            shutil.copy(like.store.path, folder)
        loop = Loop(Path(folder), profile)
        with loop.runtime:
            yield loop


def habit(seed, device):
    """Analysts open one more group for one rule, which the first policy has no reason to."""
    with fresh("demo") as first:
        first.train(alerts(6000, seed), "gail", seed=seed, device=device)
        unseen = alerts(3000, seed + 200)
        group = first.least_suggested(RULE, unseen)
        own, others = first.suggesting(group, RULE, unseen)
        print(f"the first policy's plans open {group} for {own:.0%} of {RULE} alerts, and {others:.0%} of others")
        for mode in ("unassisted", "one_time", "random"):
            with fresh("demo", first) as loop:
                events = loop.stream(alerts(300, seed + 100))
                if mode == "random":
                    loop.trace("ann", loop.at_random(events, seed))
                else:
                    loop.trace("ann", loop.with_habit(events, RULE, group), mode)
                policy = loop.retrain(seed=seed, device=device).summary.policy
                shares = "{:.0%} and {:.0%}".format(*loop.suggesting(group, RULE, unseen))
                print(f"300 {mode} traces: {policy.ruling}; {shares}. {policy.why}")


def new_class(seed, device):
    """Reconnaissance is in neither the history nor the first part of the stream."""
    rows, test, labels = unsw_parts(DATA, seed)
    without, labels = [message for message, label in rows[:25_000] if label != NEW], np.array(labels)
    others, rest = sorted(set(labels) - {NEW}), labels != NEW

    def scores(model):
        answers = np.array(model.classes)[model.probabilities(test).argmax(axis=1)]
        new = f1_score(labels, answers, labels=[NEW], average="macro", zero_division=0)
        old = f1_score(labels[rest], answers[rest], labels=others, average="macro")
        accuracy = np.mean(labels[rest] == answers[rest])
        return f"F1 of {NEW} {new:.3f}; on the other classes' rows, macro-F1 {old:.3f} and accuracy {accuracy:.3f}"

    def drift_in(messages):
        events, flag = [], None
        for page in pages(messages, 500):
            events += loop.stream(page)
            if (finding := watch.look(_next_millisecond())) and not flag:
                flag = f"after {len(events):,}, {finding}"
        return events, flag

    def learn(loop, judged, origin):
        gate = loop.retrain(seed=seed, device=device).summary.classifier
        print(f"{sum(loop.truth[event] == NEW for event in judged)} of {origin} are {NEW}. {gate.ruling}: {gate.why}")
        print(f"live model: {scores(loop.model)}")

    with fresh("unsw") as loop:
        loop.train(without[:15_000], seed=seed, device=device)
        print(f"first model: {scores(loop.model)}")
        watch = Watch(loop.store, loop.model, 0)
        before, flag = drift_in(without[15_000:])
        print(f"drift in the {len(before):,} events before the change: {flag}")
        after, flag = drift_in([message for message, _ in rows[25_000:35_000]])
        print(f"drift in the {len(after):,} events after it: {flag}")
        with fresh("unsw", loop) as batched:
            batched.truth, judged = loop.truth, []
            for _ in range(15):
                judged += ids(batched.batch("ann", profile="unsw"))
                batched.judge("ann", judged[-20:])
            learn(batched, judged, "15 default batches")
        loop.judge("ann", after[:300])
        print(f"drift in the verdicts on the first 300 events after the change: {watch.look(_next_millisecond())}")
        learn(loop, after[:300], "those")


def _next_millisecond():
    """A time at which a watch sees all that has been stored, and nothing that will be."""
    time.sleep(0.002)
    return now_ms() + SETTLE_MS


def gate(seed, device, history=5000):
    """Five candidates of each kind, each from its own 200 verdicts on UNSW alerts and its own seed."""
    rows, _, _ = unsw_parts(DATA, seed)
    kinds = {"right": lambda label: label, "flipped": lambda label: "Exploits" if label == "Normal" else "Normal"}
    with fresh("unsw") as first:
        first.train([message for message, _ in rows[:history]], seed=seed, device=device)
        for kind, say in kinds.items():
            rulings = Counter()
            for number in range(1, 6):
                with fresh("unsw", first) as loop:
                    events = loop.stream([message for message, _ in rows[10_000 + 200 * number :][:200]])
                    loop.truth = {event: say(loop.truth[event]) for event in events}
                    loop.judge("ann", events)
                    rulings[loop.retrain(seed=seed + number, device=device).summary.classifier.ruling] += 1
            print(f"{history:,} rows of history, verdicts {kind}: {dict(rulings)}")


def speed(seed, device):
    """A full retraining, classifier and policy with both gates, beside the paper's way. Imports are not timed."""
    importlib.import_module("retrain.behaviour.habits")
    rows, _, _ = unsw_parts(DATA, seed)
    seconds = []
    for history in (3000, 30_000):
        with fresh("unsw") as loop:
            loop.train([message for message, _ in rows[:history]], seed=seed, device=device)
            events = loop.stream([message for message, _ in rows[50_000 : 50_000 + history // 30]])
            loop.judge("ann", events)
            loop.trace("ann", {event: ["relation", "service"] for event in events})
            wall, cpu = time.perf_counter(), time.process_time()
            trained = loop.retrain(seed=seed, device=device)
            seconds.append(time.process_time() - cpu)
            rulings = {part: decision.ruling for part, decision in trained.summary.decisions.items()}
            print(f"{history:,} rows: {seconds[-1]:.1f} CPU-s, {time.perf_counter() - wall:.1f} s; {rulings}")
            archive = load_archive(loop.store, trained.summary.history)
    print(f"ten times the rows take {seconds[1] / seconds[0]:.1f} times as long")
    print(f"the paper's way takes {_papers_way(trained.model, archive.training, seed) / seconds[1]:.0f} times as long")


def _papers_way(model, rows, seed, subsets=4, steps=1024):
    """CPU seconds, scaled up from a sample: a classifier for each subset, and imitation's steps one at a time.

    Its behaviour cloning, discriminator and gate are not counted.
    """
    import xgboost
    from stable_baselines3 import PPO

    from retrain.behaviour.environment import Investigations
    from retrain.behaviour.fitting import ROUNDS, make_cases
    from retrain.behaviour.imitating import WIDTH

    x, labels = encoded(model, rows.table), np.unique(rows.labels, return_inverse=True)[1]
    count, started = model.forest.everything + 1, time.process_time()
    for columns in model.forest.visible(np.random.default_rng(seed).choice(count, subsets, replace=False)):
        xgboost.XGBClassifier(n_estimators=100).fit(x[:, columns], labels)
    each = (time.process_time() - started) / subsets
    environment = Investigations(make_cases(model.profile, model.forest, x[:3000]), 1, seed)
    learner, started = PPO("MlpPolicy", environment, n_steps=steps, n_epochs=2, device="cpu"), time.process_time()
    learner.learn(steps)
    stepping = (time.process_time() - started) / steps * ROUNDS * WIDTH * 3  # two groups and a stop in each episode
    print(f"the paper's way: {count} classifiers at {each:.1f} CPU-s ({subsets} timed), and {stepping:.0f} of stepping")
    return count * each + stepping


def main():
    studies = {
        "habit": habit,
        "new-class": new_class,
        "gate": gate,
        "young-gate": partial(gate, history=500),
        "speed": speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(studies))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    options = parser.parse_args()
    for name in options.studies or studies:
        for seed in options.seeds:
            print(f"\n{name}, seed {seed}", flush=True)
            studies[name](seed, options.device)


if __name__ == "__main__":
    main()
