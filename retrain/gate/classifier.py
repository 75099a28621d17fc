"""Whether a candidate classifier may replace the live one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from policies.model import Model
from records.bundles import Check, Decision
from records.profile import Label, Profile
from retrain.candidates import fit_alone
from retrain.gate.bootstrap import Measure, decide
from retrain.material import Material
from retrain.newcomers import lifts
from retrain.reference import can_judge
from retrain.rows import Rows, harmful, matching
from retrain.trees.classifier import LIFT_COST

LEAST_PROBABILITY = 0.01
"""Log loss is clipped here, so that a few wrong labels cannot decide it."""
LOSS = Measure("log loss", 0.02, at=2000)
RECALL = Measure("recall of attacks", 0.02, at=1000, more_is_better=True)
CLASS_RECALL = Measure("recall of attacks", 0.1, more_is_better=True)
TRIAL_LOSS = Measure("log loss", 0.1)
ENOUGH_LATER = 1000
"""Later feedback is mostly hard cases, and noisy. With less, it can refuse a candidate but not hold one up."""
MOST_TRIED = 1000
FOLDS = 3


@dataclass(frozen=True, slots=True)
class Marks:
    """How a model did on each row."""

    loss: NDArray[np.float64]
    flagged: NDArray[np.bool_]
    """Its risk was a half or more."""

    @classmethod
    def of(cls, model: Model, rows: Rows) -> Self:
        probabilities = model.probabilities(rows.table)
        right = (probabilities @ matching(model.classes, rows.classes))[np.arange(len(rows)), rows.labels]
        risk = probabilities @ harmful(model.profile.label, model.classes)
        return cls(-np.log(right.astype(np.float64).clip(LEAST_PROBABILITY)), risk >= 0.5)


def judge_classifier(
    candidate: Model, live: Model, anchor: Model | None, material: Material, *, replacing: bool = False
) -> Decision:
    label = candidate.profile.label
    if not can_judge(material.reference, label):
        passing = "There are too few labels for a reference set, and cross-validation does not show it worse."
        return decide(_cross_validation(candidate.profile, live.profile, material, replacing), passing)
    reference, later, on = material.reference, material.later, "the reference set"
    marks, lives = Marks.of(candidate, reference), Marks.of(live, reference)
    # The reference set has no row of a new class, and so shows only what lifting it costs.
    loss = replace(LOSS, margin=LOSS.margin + LIFT_COST) if lifts(material.training, label).any() else LOSS
    both = partial(_both, loss, label)
    checks = [*both(lives, marks, reference, on, required=True), _worst_class(lives, marks, reference, label)]
    if anchor and anchor.version != live.version:
        checks += both(Marks.of(anchor, reference), marks, reference, on, against=anchor.version)
    if len(later):
        pair = Marks.of(live, later), Marks.of(candidate, later)
        checks += both(*pair, later, "later feedback", required=later.distinct >= ENOUGH_LATER)
    if len(material.known) and len(material.fresh):
        without, with_new = _trials(candidate.profile, candidate.profile, material.known, material.fresh, reference)
        checks.append(_trial_loss(without, with_new, reference, f"{on}, for a small model with the new labels,"))
    return decide(checks, "It is no worse than the live classifier, within the margins.")


def _both(
    loss: Measure,
    label: Label,
    baseline: Marks,
    candidate: Marks,
    rows: Rows,
    on: str,
    against: str = "the live model",
    required: bool = False,
) -> Iterator[Check | None]:
    attacks = rows.attacks(label)
    yield loss.compare(baseline.loss, candidate.loss, rows.units, on=on, against=against, required=required)
    flagged = baseline.flagged[attacks], candidate.flagged[attacks]
    yield RECALL.compare(*flagged, rows.units[attacks], on=on, against=against, required=required)


def _worst_class(live: Marks, candidate: Marks, reference: Rows, label: Label) -> Check | None:
    """A rare kind of attack could be lost whole without moving the recall of all."""
    checks = []
    for number in np.flatnonzero(harmful(label, reference.classes)):
        rows, on = reference.labels == number, f"the reference set's {reference.classes[number]}"
        checks.append(CLASS_RECALL.compare(live.flagged[rows], candidate.flagged[rows], reference.units[rows], on=on))
    return max(filter(None, checks), key=lambda check: check.low, default=None)


def _trials(
    profile: Profile, before: Profile, known: Rows, fresh: Rows, test: Rows, replacing: bool = False
) -> tuple[Marks, Marks]:
    """A small model without the new labels, and one in which they are a third or more of all.

    A large history drowns a few hundred bad labels, so the candidate itself would pass, and the next one too.
    """
    rng = np.random.default_rng(0)
    fresh = fresh.sample(MOST_TRIED, rng)
    known = known.sample(max(100, 2 * len(fresh)), rng)
    known = replace(known, weights=known.weights.clip(max=1))
    with_new = fresh if replacing else Rows.join(known, fresh)
    return Marks.of(fit_alone(before, known), test), Marks.of(fit_alone(profile, with_new), test)


def _trial_loss(without: Marks, with_new: Marks, rows: Rows, on: str) -> Check | None:
    return TRIAL_LOSS.compare(without.loss, with_new.loss, rows.units, on=on, against="one without them")


def _cross_validation(profile: Profile, before: Profile, material: Material, replacing: bool) -> Iterator[Check | None]:
    """On the earlier labels alone: new ones that are all wrong would agree with each other."""
    known, fresh = material.known, material.training if replacing else material.fresh
    if not len(fresh):
        return
    loss, flagged = np.zeros((2, len(known))), np.zeros((2, len(known)), dtype=np.bool_)
    for fold in range(FOLDS):
        tested, new = known.units % FOLDS == fold, fresh.take(fresh.units % FOLDS != fold)
        if tested.any() and not tested.all() and len(new):
            marks = _trials(profile, before, known.take(~tested), new, known.take(tested), replacing)
            loss[:, tested], flagged[:, tested] = [m.loss for m in marks], [m.flagged for m in marks]
    on = "earlier labels, cross-validated, for a model with the new ones,"
    yield _trial_loss(Marks(loss[0], flagged[0]), Marks(loss[1], flagged[1]), known, on)
    attacks = known.attacks(profile.label)
    yield replace(CLASS_RECALL, at=100).compare(
        flagged[0, attacks], flagged[1, attacks], known.units[attacks], on=on, against="one without them"
    )
