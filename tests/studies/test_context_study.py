import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

from connectors.files import read_file
from features.parsing import AlertParser
from features.stages import Feed
from records.errors import NextlookError
from records.profile_files import load_profile
from retrain.history import read_history
from retrain.splits import fingerprints
from studies.context.classifiers import Remembered, oversampled
from studies.context.design import QUICK
from studies.context.sampling import draw_sample, variant_profile
from studies.context.teaming import ALONE, ALWAYS, Answers, Truth, masks_of, team_up
from studies.simulated_alerts import simulate_alerts
from tests.support.models import DEMO, demo_model, demo_rows
from tests.support.service import Home, ndjson


@pytest.mark.parametrize(
    ("name", "added", "port"), [("unsw", {"sport", "stime", "ltime"}, "dsport"), ("hikari", {"originp"}, "responp")]
)
def test_only_the_papers_variant_has_ports_and_times(name, added, port):
    profile = load_profile(name)
    assert set(variant_profile(profile, "paper").features) == set(profile.features) | added
    assert set(variant_profile(profile, "leak-free").features) == set(profile.features) - {port}


def test_a_profile_without_groups_is_refused():
    with pytest.raises(NextlookError, match="0 context groups"):
        variant_profile(DEMO.model_copy(update={"groups": {}}), "leak-free")


def test_samples_are_stratified_and_only_the_papers_lets_copies_through():
    table, targets, _ = demo_rows(1500)
    rows = np.tile(np.arange(1500), 3)
    table, labels = table.take(rows), targets.argmax(axis=1)[rows]
    leaky, clean = (draw_sample(table, labels, replace(QUICK, variant=name)) for name in ("paper", "leak-free"))
    assert leaky.seen > 0.5
    assert clean.seen == 0
    values = fingerprints(table)
    parts = [set(values[part].ravel()) for part in (clean.new, clean.historical, clean.classifier)]
    assert len(parts[0]) == clean.new.size
    assert len(set.union(*parts)) == sum(map(len, parts))
    expected = np.bincount(labels) / len(labels) * QUICK.new
    for subset in clean.new:
        assert np.abs(np.bincount(labels[subset], minlength=len(expected)) - expected).max() < 2


def test_too_few_rows_are_refused_with_the_number_needed():
    table, targets, _ = demo_rows(1500)
    with pytest.raises(NextlookError, match="1,500 distinct labelled rows, and the study needs 4,000"):
        draw_sample(table, targets.argmax(axis=1), replace(QUICK, historical=1500))


def test_remembered_probabilities_are_the_forests():
    model = demo_model()
    x, random = model.encoder.encode(demo_rows(1500)[0])[:50], np.random.default_rng(0)
    remembered = Remembered(model.forest, x)
    for _ in range(3):
        rows, opened = random.integers(50, size=40), random.integers(model.forest.everything + 1, size=40)
        expected = model.forest.probabilities(x[rows], opened)
        assert remembered.probabilities(remembered.x[rows], opened) == pytest.approx(expected, abs=1e-6)


def test_oversampling_evens_the_classes_and_drops_no_rare_row():
    labels = np.array([0] * 90 + [2] * 7)
    counts = oversampled(labels, 100, 0)
    assert np.bincount(labels, counts).tolist() == [50, 0, 50]
    assert set(counts[labels == 2]) == {7, 8}


def test_a_suggestion_is_adopted_only_when_considered_and_surer():
    own, extended = np.array([0.55, 0.85, 0.95, 0.55]), np.array([0.01, 0.99, 0.99, 0.52])

    def classify(opened):
        second = np.where(opened == 0b11, extended, own)
        return np.column_stack([1 - second, second])

    teams = team_up(classify, masks_of(np.array([[0, -1]] * 4)), np.full(4, 0b10), 0)
    adopted = {strategy: (team.opened == 0b11).tolist() for strategy, team in teams.items()}
    assert adopted[ALONE] == [False] * 4
    assert adopted["Below 0.8"] == [True, False, False, False]
    assert adopted["Below 0.9"] == [True, True, False, False]
    assert adopted[ALWAYS] == [True, True, True, False]
    truth = Truth(np.ones(4, dtype=int), np.array([True, False]), 1)
    change = truth.compare(teams[ALONE], teams[ALWAYS])
    assert (change["reversed"], change["corrected"]) == (1, 0)
    assert truth.score(teams[ALWAYS])["false_negatives"] == 0.25
    assert truth.score(teams[ALWAYS])["false_positives"] == 0


def test_weighted_f1_is_scikit_learns():
    random = np.random.default_rng(0)
    labels, said = random.choice(4, 200, p=[0.7, 0.2, 0.1, 0]), random.integers(4, size=(3, 200))
    score = Truth(labels, np.arange(4) == 0, 2).score(Answers(np.zeros_like(said), said, np.ones(said.shape)))
    assert score["f1"] == pytest.approx(f1_score(np.tile(labels, 3), said.ravel(), average="weighted"))


def test_the_quick_study_resumes_in_another_process_and_repeats_exactly(tmp_path):
    from studies.context.study import run_context_study

    home, file, out = Home(tmp_path / "home"), tmp_path / "alerts.jsonl", tmp_path / "out"
    file.write_bytes(ndjson(simulate_alerts(1400)))
    profile = variant_profile(DEMO, "leak-free")
    history = read_history(Feed(profile, AlertParser(profile)), read_file(file, profile), lambda dead: None)
    results = run_context_study(profile, history.table, history.labels, QUICK, out, subsets=2, classifiers=3)

    alone = {row["who"]: row for row in results["alone"]}
    assert len(alone) == 3 + 6 + 2
    assert alone["All context"]["f1"] > alone["No context"]["f1"] + 0.1
    assert alone["PPO"]["groups"] > 3, "the paper's reward pays for opening groups"
    assert all(row.get("confidence_gain", 0) >= 0 for row in results["teaming"])
    assert results["hurried"][0]["f1_alone"] == pytest.approx(alone["No context"]["f1"])
    assert results["classifiers"][1]["f1_per_subset"] > results["classifiers"][0]["f1_per_subset"] + 0.1
    assert (out / "report.html").read_text().count("<figure>") == 6

    first, kept = (out / "results.json").read_bytes(), (out / "units" / "subset-0.npz").stat().st_mtime_ns
    for name in ("results.json", "units/masked.npz", "units/subset-1.npz", "units/groups-0.npz"):
        (out / name).unlink()
    printed = home.run("study", "context", file, "--profile", "demo", "--quick", "--jobs", 1, "--out", out).stdout
    assert printed.endswith(f"{out / 'report.html'}\n")
    assert (out / "results.json").read_bytes() == first
    assert json.loads(first) == results
    assert (out / "units" / "subset-0.npz").stat().st_mtime_ns == kept

    with pytest.raises(NextlookError, match=r"other inputs \(data\)"):
        run_context_study(profile, history.table, history.labels[::-1], QUICK, out)
