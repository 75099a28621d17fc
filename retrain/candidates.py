"""Fits a classifier alone, gives it a policy, and measures the two together."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from features.encoding import Encoder
from features.table import FeatureTable
from policies.evidence import explain
from policies.model import UNSAVED, Model
from policies.planning import all_open
from policies.policy import FixedOrder
from policies.statistics import FeatureStatistics
from records.profile import Profile
from records.report import Report
from retrain.behaviour.carrying import carry_policy
from retrain.behaviour.fixed_order import best_fixed_order
from retrain.evaluation import evaluate
from retrain.newcomers import lifts
from retrain.reference import can_judge
from retrain.rows import Rows, matching
from retrain.splits import split_for_training
from retrain.trees.classifier import fit_classifier

EXPLAINED_ROWS = 1000


def encoded(model: Model, table: FeatureTable) -> NDArray[np.float32]:
    return model.encoder.encode(table.select(model.profile))


def fit_alone(profile: Profile, rows: Rows, seed: int = 0, device: str = "cpu") -> Model:
    """A model whose policy opens nothing, and of which nothing has been measured."""
    table = rows.table.select(profile)
    encoder = Encoder.fit(table)
    x, raised = encoder.encode(table), lifts(rows, profile.label)
    forest = fit_classifier(profile, x, rows.targets, weights=rows.weights, lifts=raised, seed=seed, device=device)
    report = Report(
        classes=rows.classes,
        rows=len(rows),
        trial_rows=len(rows),
        policy_rows=0,
        method="fixed",
        fixed_order=tuple(profile.groups),
        seed=seed,
        evaluation=None,
    )
    policy, statistics = (
        FixedOrder(tuple(range(len(profile.groups))), 0),
        FeatureStatistics.fit(table, rows.labels, rows.classes),
    )
    return Model(UNSAVED, profile, encoder, forest, policy, statistics, report)


def with_best_order(model: Model, rows: Rows) -> Model:
    x = encoded(model, rows.table)
    return replace(model, policy=best_fixed_order(model.forest, x, len(model.profile.groups), model.report.seed))


def with_policy_of(model: Model, other: Model) -> Model | None:
    """Not yet measured. None if the groups are not the same."""
    if (policy := carry_policy(other, model)) is None:
        return None
    origin = other.report.model_dump(include={"method", "policy_rows", "traces", "notes"}) | {"evaluation": None}
    return replace(model, policy=policy, report=model.report.model_copy(update=origin))


def measured(model: Model, training: Rows, reference: Rows) -> Model:
    """With a report from the reference set. Without one, a trial classifier stands in, on rows kept from it."""
    judged, test = model, reference
    if not can_judge(reference, model.profile.label):
        held = np.isin(np.arange(len(training)), split_for_training(training.table, training.targets).test)
        test = training.take(held)
        if len(test):
            judged = with_policy_of(fit_alone(model.profile, training.take(~held), model.report.seed), model) or model
    same = matching(test.classes, judged.classes)[test.labels]
    known = np.flatnonzero(same.any(axis=1))
    x, labels = encoded(judged, test.table.take(known)), same[known].argmax(axis=1)
    groups, seed = list(model.profile.groups), model.report.seed
    fixed = best_fixed_order(judged.forest, encoded(judged, _some(training).table), len(groups), seed)
    findings = {
        "trial_rows": judged.report.rows,
        "fixed_order": tuple(groups[group] for group in fixed.order),
        "evaluation": evaluate(model.profile, judged.forest, judged.policy, fixed, x, labels, judged.classes, seed)
        if len(x) and judged.classes == model.classes
        else None,
    }
    return replace(model, report=model.report.model_copy(update=findings))


def importance(model: Model, rows: Rows) -> dict[str, dict[str, float]]:
    """Mean absolute SHAP values with all context open, by class and then by feature."""
    x = encoded(model, _some(rows).table)
    means = np.abs(explain(model.forest, x, all_open(len(x), model.policy.groups))[1]).mean(axis=0, dtype=np.float64)
    by_feature = (dict(zip(model.profile.features, values, strict=True)) for values in means.round(5).tolist())
    return dict(zip(model.classes, by_feature, strict=True))


def _some(rows: Rows) -> Rows:
    return rows.sample(EXPLAINED_ROWS, np.random.default_rng(0))
