"""Divides history and verdicts into what a candidate learns from and what it is judged on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from records.base import DAY_MS
from records.profile import Label
from retrain.feedback import Feedback
from retrain.reference import Extension, can_judge
from retrain.rows import Rows, in_share, matching

HELD_SHARE = 0.25
"""Of the feedback that the live bundle has not seen. The retraining after next learns from it."""
FEWEST_TO_FREEZE = 500
"""With fewer labels in all, every investigator's verdict is needed for training."""
MOST_FROZEN = 5000
MOST_COMPARED = 20_000
"""Rows of history in `known` and in `fresh`, which only small models are fitted on."""
OLDEST_WEIGHT = 0.1
"""However old it is, a label may be the only one of its kind."""
VERDICT_SHARE = 0.1
MOST_EMPHASIS = 5.0
"""Verdicts describe today's traffic. They weigh more than a row of history, until they make up that share of it."""
SCARCE = 100
"""Up to this many verdicts, a class that the history lacks can spare none for the gate."""


@dataclass(frozen=True, slots=True)
class Material:
    training: Rows
    """With their final weights."""
    verdicts: int
    """How many of those are judged events."""
    known: Rows
    """Labels from before the live bundle."""
    fresh: Rows
    """Labels since, apart from `later`."""
    later: Rows
    """Labels that neither the live bundle nor the candidate is fitted on."""
    reference: Rows
    """As the live bundle froze it. Nothing that has come since is in it."""
    next_reference: Rows
    frozen: list[str]
    """The judged events in `next_reference`."""


def gather(
    history: Extension, feedback: Feedback, label: Label, *, since: int, frozen: Sequence[str], half_life_days: float
) -> Material:
    """`since` and `frozen` are the live bundle's. A verdict outranks the history's training row of the same event."""
    judged, archive = feedback.judged, history.archive
    usable = ~judged.among([*history.reference.ids, *archive.reference.ids])
    is_frozen = usable & judged.among(frozen) & feedback.ground_truth
    reference = Rows.join(history.reference, judged.take(is_frozen))
    is_new = matching(judged.classes, archive.training.classes) @ archive.training.targets.any(axis=0) == 0
    scarce = is_new & (np.bincount(judged.labels, minlength=len(is_new)) <= SCARCE)
    held = usable & (feedback.first_judged > since) & in_share(judged.units, HELD_SHARE) & ~scarce[judged.labels]
    freezing = held & feedback.ground_truth & (len(archive.training) + len(judged) >= FEWEST_TO_FREEZE)
    freezing &= np.cumsum(freezing) <= MOST_FROZEN - is_frozen.sum()
    held = held if can_judge(reference, label) else freezing
    taught, changed = usable & ~is_frozen & ~held, judged.times > since

    unjudged, rng = archive.training.take(~archive.training.among(judged.ids)), np.random.default_rng(0)
    past, verdicts = (
        replace(rows, weights=(rows.weights * aged(rows.times, feedback.until, half_life_days)).astype(np.float32))
        for rows in (unjudged, judged.take(taught))
    )
    emphasis = np.clip(VERDICT_SHARE * past.weights.sum() / max(1.0, float(verdicts.weights.sum())), 1, MOST_EMPHASIS)
    return Material(
        training=Rows.join(past, replace(verdicts, weights=(verdicts.weights * emphasis).astype(np.float32))).spelled(
            label
        ),
        verdicts=len(verdicts),
        known=Rows.join(history.earlier.sample(MOST_COMPARED, rng), judged.take(taught & ~changed)).spelled(label),
        fresh=Rows.join(history.fresh.sample(MOST_COMPARED, rng), judged.take(taught & changed)).spelled(label),
        later=Rows.join(history.held, judged.take(held)).spelled(label),
        reference=reference.spelled(label),
        next_reference=Rows.join(archive.reference, judged.take(is_frozen | freezing)).spelled(label),
        frozen=judged.take(is_frozen | freezing).ids,
    )


def aged(times: NDArray[np.int64], now: int, half_life_days: float) -> NDArray[np.float64]:
    """(n,) The share of its weight that each label or trace still has."""
    days = np.maximum(now - times, 0) // DAY_MS  # whole days, so that training twice gives the same model
    return np.asarray(np.maximum(0.5 ** (days / half_life_days), OLDEST_WEIGHT))
