from dataclasses import replace

import numpy as np
import pytest

from features.table import FeatureTable
from policies.observation import Observer
from policies.policy import Network
from records.errors import NextlookError
from records.feedback import Step, Trace
from retrain import devices
from retrain.behaviour.traces import Traces
from retrain.candidates import encoded, fit_alone, with_policy_of
from retrain.gate.bootstrap import Measure, decide
from retrain.material import aged
from retrain.newcomers import lifts
from retrain.rows import Rows, units_of
from tests.support.models import DEMO, demo_model, demo_rows

LOSS = Measure("loss", 0.02, at=1000)


def ruling(harm, units=None, required=True):
    units = np.arange(len(harm), dtype=np.uint64) if units is None else units
    return decide([LOSS.compare(np.zeros(len(harm)), harm, units, on="rows", required=required)], "").ruling


def rows_of(count, seed):
    table, targets, classes = demo_rows(count, seed)
    ids = [f"{seed}-{row}" for row in range(count)]
    return Rows(ids, [[]] * count, table, classes, targets, np.ones(count, "f"), units_of(ids), np.zeros(count, int))


def test_the_three_rulings():
    noise = np.random.default_rng(0).normal(0, 0.1, 1000)
    assert [ruling(noise), ruling(noise + 0.05), ruling(noise * 10 + 0.05)] == ["passed", "refused", "waiting"]
    assert ruling(noise * 10 + 0.05, required=False) == "passed"


def test_repeats_of_one_row_are_one_case():
    harm = np.append(np.zeros(999), np.ones(5000))
    assert ruling(harm) == "refused"
    assert ruling(harm, np.minimum(np.arange(len(harm)), 999).astype(np.uint64)) == "passed"


def test_only_an_analysts_own_choices_are_decisions():
    steps = [
        ("sign_in", "policy"),
        ("mail", "analyst"),
        ("gone", "analyst"),
        ("change", "check"),
        ("process", "analyst"),
    ]
    dismissal = Step(group="sign_in", by="analyst", action="dismiss")
    trace = Trace(event="e", profile="demo", analyst="a", steps=[*(Step(group=g, by=by) for g, by in steps), dismissal])
    made = Traces([trace], FeatureTable.unknown(DEMO, 1), np.array([0.5]), units_of("e")).decisions(DEMO)
    assert made.actions.tolist() == [4, 1, 6]
    assert made.opened.tolist() == [0b1, 0b110001, 0b110011]
    assert (made.steps.tolist(), made.weights.tolist()) == ([0, 0, 1], [0.5] * 3)


def test_a_policy_decides_alike_under_other_codes_and_classes():
    source, rows, rng = demo_model(), rows_of(700, 5), np.random.default_rng(0)
    observer = Observer.fit(DEMO, encoded(source, rows.table))
    first = rng.normal(size=(len(observer.columns) + 3 + 1 + 6, 7)).astype(np.float32)
    source = replace(source, policy=Network(observer, (first,), (np.zeros(7, np.float32),)))
    wider = replace(rows, classes=("new", *rows.classes[::-1]), targets=np.pad(rows.targets[:, ::-1], ((0, 0), (1, 0))))
    target = with_policy_of(fit_alone(DEMO, wider), source)
    assert target.encoder != source.encoder
    opened, shown = rng.integers(63, size=700), rng.dirichlet([1] * 3, 700)
    before = source.policy.choose(encoded(source, rows.table), opened, shown)
    after = target.policy.choose(encoded(target, rows.table), opened, np.pad(shown[:, ::-1], ((0, 0), (1, 0))))
    np.testing.assert_array_equal(before, after)


def test_rows_join_by_the_names_of_classes_and_survive_storage():
    rows = rows_of(40, 1)
    renamed = replace(rows, classes=("True Positive", "other", "false_positive"))
    joined = Rows.from_bytes(Rows.join(Rows.none(), rows, renamed).to_bytes())
    assert joined.classes == (*rows.classes, "other")
    assert joined.labels[40:].tolist() == [(0, 3, 2)[label] for label in rows.labels]
    assert joined.table.column("rule") == rows.table.column("rule") * 2


def test_only_a_kind_of_attack_that_came_late_is_lifted():
    rows = replace(rows_of(100, 1), classes=("true_positive", "worm", "false_positive"), times=np.arange(100))
    labels = np.zeros(100, int)
    labels[[90, 95]] = 1, 2
    assert np.exp(lifts(replace(rows, targets=np.eye(3)[labels]), DEMO.label)) == pytest.approx([1, 10, 1])


def test_weight_halves_with_age_down_to_a_floor():
    day = 86_400_000
    assert aged(np.array([1000, 820, 0]) * day, 1000 * day, 180).tolist() == [1, 0.5, 0.1]


def test_auto_takes_a_gpu_only_for_large_classifiers(monkeypatch):
    monkeypatch.setattr(devices, "_xgboost_has_gpu", lambda: True)
    assert [devices.for_trees("auto", cells) for cells in (10**5, 10**7)] == ["cpu", "cuda"]
    assert (devices.for_trees("cpu", 10**7), devices.for_networks("auto")) == ("cpu", "cpu")


def test_cuda_without_a_gpu_is_an_error():
    if devices.for_trees("auto", 10**7) == "cuda":
        pytest.skip("this machine has a GPU")
    with pytest.raises(NextlookError, match="no usable GPU"):
        devices.check_device("cuda")
