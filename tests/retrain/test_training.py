import io
import sys

import numpy as np
import pytest
from rich.console import Console
from sklearn.metrics import f1_score

from nextlook.printing.report import print_report
from policies.policy import FixedOrder
from records.errors import NextlookError
from retrain.evaluation import confusion, evaluate, macro_f1
from retrain.splits import split_for_training
from retrain.training import hard_targets, train_model
from tests.support.models import DEMO, demo_model, demo_rows


def printed(report):
    console = Console(file=io.StringIO(), width=200)
    print_report(report, console)
    return console.file.getvalue()


def test_the_report_measures_rows_that_were_held_out_and_the_model_then_fits_them():
    table, _, classes = demo_rows(1500)
    labels = np.random.default_rng(0).integers(3, size=750)
    twice = table.take(np.tile(np.arange(750), 2))  # labels that can only be memorised, each with a copy to leak
    model = train_model(DEMO, twice, np.eye(3)[np.tile(labels, 2)], classes, method="fixed")
    test = split_for_training(twice, np.eye(3)[np.tile(labels, 2)]).test
    assert model.report.evaluation.rows == len(test) == 1500 - model.report.trial_rows
    assert model.report.evaluation.outcomes.all_context.accuracy < 0.5
    assert (model.probabilities(twice.take(test)).argmax(axis=1) == labels[test % 750]).mean() > 0.6


def test_an_evaluation_matches_the_scores():
    model, (table, targets, classes) = demo_model(), demo_rows(150, seed=1)
    scores, labels, x = model.score(table), targets.argmax(axis=1), model.encoder.encode(table)
    policy = FixedOrder(model.policy.order, 1)
    evaluation = evaluate(DEMO, model.forest, policy, policy, x, labels, classes)
    answers, outcomes = scores.probabilities.argmax(axis=1), evaluation.outcomes
    assert outcomes.all_context.accuracy == outcomes.checked.accuracy == (answers == labels).mean()
    assert outcomes.checked.groups == pytest.approx(sum(evaluation.context_use.values()))
    assert outcomes.random_groups.groups == outcomes.fixed_order.groups == outcomes.policy.groups == 1
    assert outcomes.fixed_order == outcomes.policy != outcomes.random_groups
    assert outcomes.all_context.accuracy > outcomes.no_context.accuracy + 0.2
    assert evaluation.confusion[0][2] == ((labels == 0) & (answers == 2)).sum()
    assert sum(band.rows * band.observed for band in evaluation.calibration) == pytest.approx((answers == labels).sum())
    assert sum(band.rows * band.observed for band in evaluation.risk_calibration) == pytest.approx((labels == 0).sum())
    assert all(band.low <= band.predicted <= band.high + 1e-6 for band in evaluation.calibration)
    assert f"{model.report.evaluation.outcomes.all_context.accuracy:.1%}" in printed(model.report)


def test_macro_f1_is_scikit_learns():
    labels, answers = np.random.default_rng(0).integers([[4], [5]], size=(2, 200))
    assert macro_f1(confusion(labels, answers, 7)) == pytest.approx(f1_score(labels, answers, average="macro"))


def test_few_rows_give_a_fixed_order_and_the_reason():
    model = train_model(DEMO, *demo_rows(40))
    assert (model.report.method, model.report.trial_rows, model.report.evaluation) == ("fixed", 40, None)
    assert "learning one takes 500" in printed(model.report)
    assert "nothing was measured" in printed(model.report)


def test_without_the_train_extra_the_order_is_fixed_and_the_report_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "imitation", None)
    report = train_model(DEMO, *demo_rows(2000)).report
    assert report.method == "fixed"
    assert "`train` extra" in printed(report)


def test_a_profile_without_groups():
    profile = type(DEMO).model_validate(DEMO.model_dump(by_alias=True) | {"groups": {}})
    table, targets, classes = demo_rows(1500)
    model = train_model(profile, table, targets, classes)
    model = type(model).from_files("v1", model.to_files())
    assert model.score(table.take([0, 1])).plans == [(), ()]
    step = model.investigate(table.take([0]), [])
    assert (step.next, step.shown["features"]) == (None, list(DEMO.initial))
    assert "no context groups" in printed(model.report)


def test_weights_decide_between_contradicting_rows():
    table, _, classes = demo_rows(150, seed=1)
    twice, labels = table.take(np.tile(np.arange(150), 2)), np.repeat([0, 1], 150)
    for favoured in (0, 1):
        weights = np.where(labels == favoured, 1, 0.05)
        model = train_model(DEMO, twice, np.eye(3)[labels], classes, weights=weights)
        assert (model.probabilities(table).argmax(axis=1) == favoured).all()


def test_labels_that_cannot_train_are_refused_with_the_cause():
    table = demo_rows(40)[0]
    with pytest.raises(NextlookError, match="every labelled row is false_positive"):
        train_model(DEMO, table, *hard_targets(DEMO, ["false_positive"] * 40))
    with pytest.raises(NextlookError, match="no row has a label"):
        train_model(DEMO, table.take([]), *hard_targets(DEMO, []))
    with pytest.raises(NextlookError, match="103 classes, more than the limit of 64"):
        hard_targets(DEMO, list(map(str, range(100))))


def test_classes_found_in_the_labels_follow_the_profiles_whatever_their_case():
    targets, classes = hard_targets(DEMO, ["WORM", "worm", "worm", "True Positive"])
    assert classes == (*DEMO.label.classes, "worm")
    assert targets.argmax(axis=1).tolist() == [3, 3, 3, 0]
