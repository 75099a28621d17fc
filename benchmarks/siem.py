"""SIEM feeds: accuracy on GUIDE, stacks on AIT-ADS, speed on raw Wazuh alerts, and memory under a flood.

python -m benchmarks.siem guide | stacks [SCENARIO...] | runs [SCENARIO...] | speed | memory
"""

import argparse
import gzip
import json
import os
import resource
import tempfile
import time
from collections import Counter, defaultdict
from ipaddress import IPv4Address
from pathlib import Path
from random import Random

import numpy as np
import psutil
from sklearn.metrics import f1_score

from connectors.tables.events import EVENTS
from features.alert_context import AlertContext
from features.stacking import join_run
from policies.skipping import safe_threshold
from records.base import now_ms
from records.profile_files import load_profile
from retrain.history import relive
from tests.support.service import Home, json_lines
from tests.support.siem import START, Shift, Soc, ait_alerts, guide_split, messages, parse, wazuh, write_rows

DATA = Path(__file__).parents[2] / "shared" / "data"
SCENARIOS = ["russellmitchell", "wardbeck", "fox", "harrison"]
MISS_RATE = 0.0136
LABEL = load_profile("guide").label


def guide(folder, _):
    past, rest = guide_split(DATA)
    truth = np.array([LABEL.spell(row["IncidentGrade"]) for row in rest])
    unlabelled = write_rows(folder / "rest.csv", [row | {"IncidentGrade": ""} for row in rest])
    print(f"{len(past):,} incidents to train on, {len(rest):,} to test; intervals are 95%, by bootstrap")
    print(f"commonest grade of the organisation and detector: {macro_f1(truth, commonest_grades(past, rest))}")
    late = '[label]\ndelay = "1d"'
    for title, changes, share, seeds in (
        ("no verdict history", "[groups]\nverdicts = false\norganisation = false", 1, [0]),
        ("built-in profile", "", 1, [0, 1, 2]),
        ("verdicts a day late", late, 1, [0]),
        ("verdicts on a tenth", "", 0.1, [0, 1, 2]),
        ("a day late and on a tenth", late, 0.1, [0, 1, 2]),
    ):
        for seed in seeds:
            home, random = Home(Path(tempfile.mkdtemp(dir=folder))), Random(seed)
            (profile := home.path / "trial.toml").write_text(f'extends = "guide"\n{changes}')
            rows = [row if random.random() < share else row | {"IncidentGrade": ""} for row in past]
            home.run(
                "train", write_rows(home.path / "past.csv", rows), "-p", profile, "--method", "fixed", "--seed", seed
            )
            suggestions = json_lines(home.run("enrich", unlabelled, "-p", profile).stdout)
            answers = np.array([max(s["probabilities"], key=s["probabilities"].get) for s in suggestions])
            going_on = macro_f1(truth, answers_with_verdicts(home, rest, share, random))
            print(f"{title}, seed {seed}: enrich {macro_f1(truth, answers)}; as verdicts keep coming {going_on}")
            if (title, seed) == ("built-in profile", 0):
                skippable(np.array([s["risk"] for s in suggestions]), truth == "true_positive")


def commonest_grades(past, rest):
    def keys(row):
        return (row["OrgId"], row["DetectorId"]), row["DetectorId"], None

    grades = defaultdict(Counter)
    for row in past:
        for key in keys(row):
            grades[key][LABEL.spell(row["IncidentGrade"])] += 1
    return np.array([next(grades[key] for key in keys(row) if grades[key]).most_common(1)[0][0] for row in rest])


def answers_with_verdicts(home, rest, share, random):
    """What the service would say: the same model, with each grade joining the context after the profile's delay."""
    with home.runtime() as runtime:
        feed, model = runtime.feed("trial"), runtime.models.get("trial")
        context = feed.new_context()
        context.restore(runtime.models.starting_context("trial"))
    parsed = feed.parser.parse(messages(rest), now_ms(), labels=True)
    labels = {
        e.id: label for e, label in zip(parsed.events.items, parsed.labels, strict=True) if random.random() < share
    }
    batches = list(relive(context, parsed.events, labels, feed.profile.label.delay))
    return np.array(model.classes)[model.probabilities(parsed.events.concatenate(batches).table).argmax(axis=1)]


def with_interval(measure, count):
    samples = np.random.default_rng(0).integers(count, size=(300, count))
    low, high = np.quantile([measure(rows) for rows in samples], [0.025, 0.975])
    return f"{measure(np.arange(count)):.3f} ({low:.3f} to {high:.3f})"


def macro_f1(truth, answers):
    truth, answers = np.unique([truth, answers], return_inverse=True)[1].reshape(2, -1)
    return with_interval(lambda rows: f1_score(truth[rows], answers[rows], average="macro"), len(truth))


def skippable(risks, attacks):
    def in_hindsight(rows):
        ranked = np.sort(risks[rows][attacks[rows]])
        return np.mean(risks[rows] < ranked[int(MISS_RATE * len(ranked))])

    print(
        f"  skippable at {MISS_RATE:.2%} of {attacks.sum()} attacks missed: {with_interval(in_hindsight, len(risks))}"
    )
    if threshold := safe_threshold(risks[attacks], MISS_RATE, 0.95):
        print(f"  of which `nextlook report` would vouch for {np.mean(risks < threshold.risk):.3f}")


def stacks(folder, scenarios):
    """Through the service's stages, its store and its verdicts."""
    for name in scenarios or SCENARIOS:
        soc = Soc(folder / name)
        shift = Shift(soc).work(ait_alerts(DATA / "siem" / f"ait-{name}.csv.gz"))
        print_shift(
            name, soc.store.count(EVENTS, {}), len(shift.runs), shift.rows, shift.steps, shift.heading, shift.hidden
        )


def runs(_, scenarios):
    """The same count in seconds: runs are the product's, and the cutting of a run by a verdict is worked out here."""
    for name in scenarios or SCENARIOS:
        open_runs, rows, steps, heading, counts = defaultdict(list), {}, Counter(), set(), Counter()
        for number, (at, alert, step) in enumerate(ait_alerts(DATA / "siem" / f"ait-{name}.csv.gz")):
            run = join_run(open_runs[*alert["rule"].values(), alert["agent"]["ip"]], str(number), at)
            if run not in rows or at > rows[run][0]:
                rows[run] = at + 300, step
                heading.add(step)
                counts["rows"] += 1
            if step:
                steps[step] += 1
                counts["hidden"] += not rows[run][1]
        print_shift(name, number + 1, len(rows), counts["rows"], steps, heading, counts["hidden"])


def print_shift(name, alerts, stacks, rows, steps, heading, hidden):
    print(
        f"{name}: {alerts:,} alerts; {stacks:,} stacks ({1 - stacks / alerts:.2%} fewer); "
        f"with the analyst {rows:,} rows ({1 - rows / alerts:.2%} fewer), "
        f"{len(heading & steps.keys())} of {len(steps)} steps head a row, "
        f"benign verdicts cover {hidden} of {steps.total():,} attack alerts ({hidden / steps.total():.3%})",
        flush=True,
    )


def speed(folder, _):
    """The model learns from every eighth alert, and every id is changed so that none counts as seen."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    lines = gzip.decompress((DATA / "siem" / "wazuh-russellmitchell.jsonl.gz").read_bytes()).splitlines(keepends=True)
    home = Home(folder / "home")
    (folder / "past.jsonl").write_bytes(b"".join(lines[::8]))
    home.run("train", folder / "past.jsonl", "-p", "wazuh", "--method", "fixed")
    lines = [line.replace(b'"id":"168', b'"id":"268').replace(b'"2022-01-', b'"2022-03-') for line in lines]
    started = time.process_time()
    for line in lines:
        json.dumps(json.loads(line))
    peer = (time.process_time() - started) / len(lines)
    print(f"reading and writing the JSON with the standard library: {1 / peer:,.0f} alerts per CPU-second")

    def report(title, seconds, count):
        print(f"{title}: {count / seconds:,.0f} alerts per CPU-second, {seconds / count / peer:.1f} times as long")

    def enrich(count):
        (folder / "some.jsonl").write_bytes(b"".join(lines[:count]))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        assert home.run("enrich", folder / "some.jsonl", "-p", "wazuh").stdout.count("\n") == count
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    start_up = enrich(1)
    report(f"enrich, less {start_up:.1f} s of start-up", enrich(len(lines)) - start_up, len(lines))
    with home.serve() as service, service.client("ingest") as client:
        process = psutil.Process(service.process.pid)
        for start in range(0, len(lines), 2000):
            if start == 2000:
                before, started = sum(process.cpu_times()[:2]), time.monotonic()
            client.post("/api/v1/events/wazuh", content=b"".join(lines[start : start + 2000])).raise_for_status()
        report("serve, from HTTP to SQLite", sum(process.cpu_times()[:2]) - before, len(lines) - 2000)
        rate = (len(lines) - 2000) / (time.monotonic() - started)
        print(f"  by the clock, with the sender on the same core: {rate:,.0f} a second")


def memory(*_):
    """One batch of parsed alerts is given new ids, times and addresses again and again: parsing keeps nothing."""
    context, events = AlertContext(load_profile("wazuh")), parse([wazuh(0, srcip="11.0.0.0")] * 2000).events
    before = psutil.Process().memory_info().rss
    for start in range(0, 1_000_000, 2000):
        for number, event in enumerate(events.items, start):
            event.id, event.time, event.stack_key = f"{number:016x}" * 2, START + number / 100, f"{number:032x}"
            event.entities["source"] = str(IPv4Address(0x0B000000 + number))
        context.derive(events)
        if (start + 2000) % 200_000 == 0:
            grown, snapshot = psutil.Process().memory_info().rss - before, len(context.snapshot())
            print(f"{start + 2000:,} addresses: {grown / 1e6:.0f} MB more memory, snapshot {snapshot / 1e6:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (guide, stacks, runs, speed, memory)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("part", choices=parts)
    options.add_argument("scenarios", nargs="*")
    chosen = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[chosen.part](Path(scratch), chosen.scenarios)
