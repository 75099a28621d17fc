"""Trains a whole model from labelled rows: the classifier, the context policy, and the report on both."""

from collections import Counter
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
from records.profile import Profile, fold
from records.progress import Progress, quietly
from records.report import Method, Report
from retrain.behaviour.fixed_order import best_fixed_order
from retrain.evaluation import evaluate
from retrain.splits import split_for_training
from retrain.trees.classifier import fit_classifier

FEWEST_POLICY_ROWS = 500


def hard_targets(profile: Profile, labels: Sequence[str]) -> tuple[NDArray[np.float32], tuple[str, ...]]:
    """Targets (n, classes) for one label a row, and the classes: the profile's, then any others in the labels.

    Labels that differ only in letter case or spacing are one class, under its commonest spelling.
    """
    listed, counts = profile.label.classes, Counter(labels)
    spellings: dict[str, str] = {}
    for label in (*listed, *(label for label, _ in counts.most_common())):
        spellings.setdefault(fold(label), label)
    classes = (*listed, *sorted(set(spellings.values()).difference(listed)))
    if len(classes) > CLASSES:
        raise NextlookError(
            f"the labels in {profile.label.field[0]!r} have {len(classes):,} classes, "
            f"more than the limit of {CLASSES}: check the profile's label.field, or merge classes with label.aliases"
        )
    numbers = {label: classes.index(spellings[fold(label)]) for label in counts}
    return np.eye(len(classes), dtype=np.float32)[[numbers[label] for label in labels]], classes


def train_model(
    profile: Profile,
    table: FeatureTable,
    targets: NDArray[np.floating],
    classes: Sequence[str],
    *,
    weights: NDArray[np.floating] | None = None,
    lifts: NDArray[np.floating] | None = None,
    method: Method = "gail",
    seed: int = 0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Model:
    """`targets` (n, classes) are each row's shares in `classes`. The same arguments give the same model.

    A trial classifier is fitted without some rows, on which the policy then learns and both are measured.
    The model's own classifier is fitted last, on every row, so holding rows out costs no accuracy.
    """
    progress = progress or quietly
    table, labels = table.select(profile), targets.argmax(axis=1)
    if np.count_nonzero(targets.sum(axis=0)) < 2:
        found = f"every labelled row is {classes[labels[0]]}" if len(table) else "no row has a label"
        raise NextlookError(f"training needs at least two classes in {profile.label.field[0]!r}, but {found}")
    weights = np.ones(len(table)) if weights is None else weights
    split = split_for_training(table, targets, seed)
    encoder = Encoder.fit(table)
    x = encoder.encode(table)

    def classifier_on(rows: NDArray[np.intp], stage: str) -> Forest:
        progress(stage, 0, 1)
        forest = fit_classifier(
            profile, x[rows], targets[rows], weights=weights[rows], lifts=lifts, seed=seed, device=device
        )
        progress(stage, 1, 1)
        return forest

    practice, counts = split.distinct(split.policy, weights)
    obstacle = None if method == "fixed" else policy_obstacle(profile, len(practice))
    method = "fixed" if obstacle else method
    fitted, ranked = split.classifier, split.policy
    if method == "fixed":  # ranking groups is too coarse a task to need rows of its own
        fitted = ranked = np.union1d(fitted, ranked)
    trial = classifier_on(fitted, "Fitting a trial classifier")
    fixed = best_fixed_order(trial, x[ranked], len(profile.groups), seed)
    policy: Policy = fixed
    if method != "fixed":
        from retrain.behaviour.fitting import fit_policy  # imports torch

        policy = fit_policy(
            profile, trial, x[practice], weights=counts, method=method, seed=seed, device=device, progress=progress
        )
    test = split.test
    report = Report(
        classes=tuple(classes),
        rows=len(table),
        trial_rows=len(fitted),
        policy_rows=0 if method == "fixed" else len(practice),
        method=method,
        notes=(f"The groups are ranked in one fixed order, because {obstacle}.",) if obstacle else (),
        fixed_order=tuple(list(profile.groups)[group] for group in fixed.order),
        seed=seed,
        evaluation=evaluate(profile, trial, policy, fixed, x[test], labels[test], classes, seed) if len(test) else None,
    )
    forest = trial if len(fitted) == len(table) else classifier_on(np.arange(len(table)), "Fitting the classifier")
    return Model(UNSAVED, profile, encoder, forest, policy, FeatureStatistics.fit(table, labels, classes), report)


def policy_obstacle(profile: Profile, rows: int) -> str | None:
    """Why no policy can be learned, if so."""
    if not profile.groups:
        return "the profile has no context groups"
    if rows < FEWEST_POLICY_ROWS:
        return f"{rows:,} distinct rows could be set aside for a policy, and learning one takes {FEWEST_POLICY_ROWS}"
    if not all(map(find_spec, ("torch", "stable_baselines3", "imitation"))):
        return "learning a policy needs the `train` extra, which is not installed"
    return None
