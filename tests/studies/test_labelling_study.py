import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from connectors.files import read_file
from features.parsing import AlertParser
from features.stages import Feed
from records.errors import NextlookError
from records.feedback import Verdict
from retrain.history import read_history
from studies.labelling.labellers import overconfident
from studies.labelling.learners import LEARNERS, learn
from studies.labelling.queries import STRATEGIES, Oracle, simulated_confidence
from studies.labelling.sets import built_in, from_history
from studies.labelling.study import QUICK, run_labelling_study
from studies.labelling.teams import binary_label, grade
from studies.simulated_alerts import simulate_alerts
from tests.support.models import DEMO
from tests.support.service import Home, ndjson

uci = cache(lambda name: built_in(name, 0))


def demo_history(file, alerts):
    file.write_bytes(ndjson(alerts))
    return read_history(Feed(DEMO, AlertParser(DEMO)), read_file(file, DEMO), lambda dead: None)


def test_the_positive_class_of_breast_cancer_is_malignant():
    assert uci("breast-cancer").corpus.positive.sum() == 212


def test_a_sender_stays_on_one_side_of_a_split():
    mail = built_in("mail", QUICK.emails)
    task, owners = mail.halves(0), np.array(mail.owners)
    assert len(task.pool) + len(task.test) == len(owners)
    assert not set(owners[task.pool]) & set(owners[task.test])


def test_copies_do_not_make_a_history_large_enough(tmp_path):
    alerts = [alert | {"id": f"{copy}-{alert['id']}"} for copy in range(5) for alert in simulate_alerts(40)]
    with pytest.raises(NextlookError, match="40 distinct labelled rows"):
        from_history(DEMO, demo_history(tmp_path / "alerts.jsonl", alerts))


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_learns_from_a_few_labels_that_lack_a_class(name):
    wine = uci("wine")
    rows = np.flatnonzero(wine.corpus.truth != 1)
    x, labels = wine.points[rows], wine.corpus.truth[rows]
    shares = learn(LEARNERS[name], x[:20], labels[:20], 3, 0)(x[20:])
    assert shares.sum(axis=1) == pytest.approx(1)
    assert not shares[:, 1].any()
    assert (shares.argmax(axis=1) == labels[20:]).mean() > 0.85


def test_strategies_start_alike_and_then_choose_differently():
    data, chosen = uci("breast-cancer"), []
    task = data.halves(0)
    for mix in STRATEGIES.values():
        oracle = Oracle(task, data.points, LEARNERS["SVM"], mix, 0)
        oracle.begin()
        for _ in range(3):
            oracle.go_on()
        chosen.append(tuple(oracle.recent()[0]))
        assert len(set(map(int, chosen[-1])).intersection(task.pool)) == 20
    assert len({rows[:5] for rows in chosen}) == 1
    assert len(set(chosen)) == len(STRATEGIES)


def test_simulated_confidence_has_the_papers_range():
    low, high = (simulated_confidence(np.full(2000, sure), np.random.default_rng(0)) for sure in (0, 1))
    assert (low.min(), low.max(), high.min(), high.max()) == pytest.approx((0.1, 0.5, 0.6, 1), abs=0.01)


def test_two_of_five_make_a_groups_label_positive():
    def said(*labels):
        return [Verdict(event="1", profile="p", analyst="a", label=label, confidence=8) for label in labels]

    assert [binary_label(said(*votes), "y") for votes in ("y", "n", "ynnnn", "yynnn")] == [1, 0, 0, 1]
    assert [grade(said(*votes), "y") for votes in ("y", "n", "yynnn")] == [9, 2, 5]


def test_the_overconfident_are_wrong_three_times_in_ten_and_always_sure():
    random = np.random.default_rng(0)
    said, confidence = np.transpose([overconfident(0, 2, random) for _ in range(3000)])
    assert said.mean() == pytest.approx(0.3, abs=0.03)
    assert confidence.min() >= 9


def test_a_file_needs_its_profile(tmp_path):
    assert "--profile" in Home(tmp_path).run("study", "labelling", "history.csv", status=1).stderr


def test_the_quick_study_on_two_cores_repeats_exactly_on_one(tmp_path):
    file, out = tmp_path / "alerts.jsonl", tmp_path / "out"
    sets = [from_history(DEMO, demo_history(file, simulate_alerts(500))), uci("iris")]
    options = "--profile", "demo", "--set", "iris", "--quick", "--jobs", 2, "--out", out
    Home(tmp_path / "home").run("study", "labelling", file, *options)
    first = (out / "results.json").read_bytes()

    alerts, iris = json.loads(first)["sets"]
    assert "teams" not in iris
    assert iris["strategies"]["labels"] == [5, 10, 15]
    assert all(curve[-1] > 0.7 for curve in iris["strategies"]["curves"]["All five"].values())
    assert alerts["curves"]["verdicts"] == [0, 20, 40]
    assert all(0 < curve[1] < curve[2] <= 40 for curve in alerts["curves"]["found"].values())
    assert alerts["curves"]["ceiling"] > max(curve[-1] for curve in alerts["curves"]["auprc"].values())
    assert len(alerts["teams"]["means"]) == 7
    assert (out / "report.html").read_text().count("<figure>") == 15

    for unit in (out / "units").glob("*-1.npz"):
        unit.unlink()
    run_labelling_study(sets, QUICK, out)
    assert (out / "results.json").read_bytes() == first
    with pytest.raises(NextlookError, match=r"other inputs \(seed\)"):
        run_labelling_study(sets, replace(QUICK, seed=1), out)
