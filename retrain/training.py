"""Trains a whole model from labelled rows: the classifier, the context policy, and the report on both."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from features.encoding import Encoder
from features.table import FeatureTable
from policies.forest import Forest
from policies.model import UNSAVED, Model
from policies.policy import Policy
from policies.statistics import FeatureStatistics
from records.errors import NextlookError
from records.limits import CLASSES
from records.profile import Profile
from records.report import Method, Report
from retrain.classifier import fit_classifier
from retrain.evaluation import evaluate
from retrain.fixed_order import best_fixed_order
from retrain.progress import Progress, quietly
from retrain.splits import split_for_training

FEWEST_POLICY_ROWS = 500
MOST_WITHHELD = 0.1
"""If the policy took a larger share of the rows, the classifier is fitted again with them."""


def hard_targets(profile: Profile, labels: Sequence[str]) -> tuple[NDArray[np.float32], tuple[str, ...]]:
    """Targets (n, classes) for one label a row, and the classes: the profile's, then any others in the labels."""
    classes = (*profile.label.classes, *sorted(set(labels).difference(profile.label.classes)))
    if len(classes) > CLASSES:
        raise NextlookError(
            f"the labels in {profile.label.field[0]!r} have {len(classes):,} classes, "
            f"more than the limit of {CLASSES}: check the profile's label.field, or merge classes with label.aliases"
        )
    numbers = {name: number for number, name in enumerate(classes)}
    return np.eye(len(classes), dtype=np.float32)[[numbers[label] for label in labels]], classes


def train_model(
    profile: Profile,
    table: FeatureTable,
    targets: NDArray[np.floating],
    classes: Sequence[str],
    *,
    weights: NDArray[np.floating] | None = None,
    method: Method = "gail",
    seed: int = 0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Model:
    """`targets` (n, classes) are each row's shares in `classes`. The same arguments give the same model."""
    progress = progress or quietly
    table, labels = table.select(profile), targets.argmax(axis=1)
    if np.count_nonzero(targets.sum(axis=0)) < 2:
        found = f"every labelled row is {classes[labels[0]]}" if len(table) else "no row has a label"
        raise NextlookError(f"training needs at least two classes in {profile.label.field[0]!r}, but {found}")
    weights = np.ones(len(table)) if weights is None else weights
    split = split_for_training(table, targets, seed)
    learning = np.union1d(split.classifier, split.policy)
    encoder = Encoder.fit(table.take(learning))
    x = encoder.encode(table)

    def classifier_on(rows: NDArray[np.intp], stage: str) -> Forest:
        progress(stage, 0, 1)
        forest = fit_classifier(profile, x[rows], targets[rows], weights=weights[rows], seed=seed, device=device)
        progress(stage, 1, 1)
        return forest

    obstacle = None if method == "fixed" else _obstacle(profile, len(split.policy))
    method = "fixed" if obstacle else method
    fitted = learning if method == "fixed" else split.classifier
    forest = classifier_on(fitted, "Fitting the classifier")
    policy_rows = learning if method == "fixed" else split.policy
    policy: Policy | None = None
    if method != "fixed":
        from retrain.policy_fitting import fit_policy  # imports torch

        cases, counts = x[policy_rows], weights[policy_rows]
        policy = fit_policy(
            profile, forest, cases, weights=counts, method=method, seed=seed, device=device, progress=progress
        )
        if len(policy_rows) > MOST_WITHHELD * len(table):
            fitted = learning
            forest = classifier_on(fitted, "Refitting the classifier")

    progress("Measuring", 0, 1)
    fixed = best_fixed_order(forest, x[policy_rows], len(profile.groups), seed)
    policy = policy or fixed
    test = split.test
    report = Report(
        classes=tuple(classes),
        rows=len(table),
        classifier_rows=len(fitted),
        policy_rows=len(policy_rows),
        method=method,
        notes=(f"The groups are ranked in one fixed order, because {obstacle}.",) if obstacle else (),
        fixed_order=tuple(list(profile.groups)[group] for group in fixed.order),
        seed=seed,
        evaluation=evaluate(profile, forest, policy, fixed, x[test], labels[test], classes, seed)
        if len(test)
        else None,
    )
    statistics = FeatureStatistics.fit(table, labels, classes)
    progress("Measuring", 1, 1)
    return Model(UNSAVED, profile, encoder, forest, policy, statistics, report)


def _obstacle(profile: Profile, rows: int) -> str | None:
    """Why no policy can be learned, if so."""
    if not profile.groups:
        return "the profile has no context groups"
    if rows < FEWEST_POLICY_ROWS:
        return f"{rows:,} rows could be set aside for a policy, and learning one takes {FEWEST_POLICY_ROWS}"
    if not all(map(find_spec, ("torch", "stable_baselines3", "imitation"))):
        return "learning a policy needs the `train` extra, which is not installed"
    return None
