"""How an analyst takes up the assistant's suggestion, and how answers are scored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from policies.planning import NONE
from retrain.evaluation import confusion
from studies.significance import Row, mcnemar, wilcoxon

Masks = NDArray[np.int64]
Classify = Callable[[Masks], NDArray[np.floating]]
"""From open groups (..., alerts) to class probabilities (..., alerts, classes)."""

ALONE, ALWAYS = "Alone", "Always consider"
THRESHOLDS = (0.6, 0.7, 0.8, 0.9)


def masks_of(order: NDArray[np.int8]) -> Masks:
    """Plans (..., groups) as bit masks (...)."""
    masks: Masks = np.where(order == NONE, 0, 1 << order.astype(np.int64).clip(0)).sum(axis=-1)
    return masks


@dataclass(frozen=True, slots=True)
class Answers:
    """Arrays of one shape, whose last axis runs over the new alerts."""

    opened: Masks
    said: NDArray[np.intp]
    confidence: NDArray[np.floating]

    @classmethod
    def given(cls, classify: Classify, opened: Masks) -> "Answers":
        shown = classify(opened)
        return cls(opened, shown.argmax(axis=-1), shown.max(axis=-1))

    def __getitem__(self, index: int | slice | NDArray[np.bool_]) -> "Answers":
        return Answers(self.opened[index], self.said[index], self.confidence[index])

    def changed(self, where: NDArray[np.bool_], to: "Answers") -> "Answers":
        return Answers(
            np.where(where, to.opened, self.opened),
            np.where(where, to.said, self.said),
            np.where(where, to.confidence, self.confidence),
        )


def team_up(classify: Classify, own: Masks, suggested: Masks, seed: int) -> dict[str, Answers]:
    """By strategy. Whenever a suggestion is considered, it is adopted only if it raises confidence."""
    alone, helped = Answers.given(classify, own), Answers.given(classify, own | suggested)
    considered = {
        ALONE: np.zeros(own.shape, dtype=np.bool_),
        "Random": np.random.default_rng(seed).random(own.shape) < 0.5,
        **{f"Below {threshold}": alone.confidence < threshold for threshold in THRESHOLDS},
        ALWAYS: np.ones(own.shape, dtype=np.bool_),
    }
    surer = helped.confidence > alone.confidence
    return {strategy: alone.changed(where & surer, helped) for strategy, where in considered.items()}


@dataclass(frozen=True, slots=True)
class Truth:
    labels: NDArray[np.intp]
    """(alerts,) One subset after another."""
    benign: NDArray[np.bool_]
    """(classes,)"""
    subsets: int

    def class_f1(self, said: NDArray[np.intp], alerts: NDArray[np.intp] | slice = slice(None)) -> NDArray[np.float64]:
        """(classes,) 0 for a class that is neither present nor answered."""
        said = said[..., alerts]
        counts = confusion(np.broadcast_to(self.labels[alerts], said.shape).ravel(), said.ravel(), len(self.benign))
        scores: NDArray[np.float64] = 2 * counts.diagonal() / np.maximum(counts.sum(axis=0) + counts.sum(axis=1), 1)
        return scores

    def f1(self, said: NDArray[np.intp], alerts: NDArray[np.intp] | slice = slice(None)) -> float:
        """Each class is weighted by its share of the alerts."""
        return float(self.class_f1(said, alerts)[self.labels[alerts]].mean())

    def score(self, answers: Answers) -> Row:
        """A false positive calls a benign alert an attack, and a false negative the reverse. Both are shares of all."""
        harmless, passed = self.benign[self.labels], self.benign[answers.said]
        return {
            "f1": self.f1(answers.said),
            "accuracy": float((answers.said == self.labels).mean()),
            "false_positives": float((harmless & ~passed).mean()),
            "false_negatives": float((~harmless & passed).mean()),
            "confidence": float(answers.confidence.mean()),
            "groups": float(np.bitwise_count(answers.opened).mean()),
        }

    def compare(self, first: Answers, second: Answers) -> Row:
        """The paper pools its analysts' answers to the same alerts, which overstates the evidence. Subsets do not."""
        before, after = np.broadcast_arrays(first.said == self.labels, second.said == self.labels)
        subsets = np.arange(len(self.labels)).reshape(self.subsets, -1)
        by_subset = wilcoxon(*(np.array([self.f1(each.said, rows) for rows in subsets]) for each in (first, second)))
        right, sure = mcnemar(before, after), wilcoxon(first.confidence, second.confidence)
        return {
            "f1_gain": 100 * (self.f1(second.said) - self.f1(first.said)),
            "corrected": int((after & ~before).sum()),
            "reversed": int((before & ~after).sum()),
            "accuracy_p": right.p,
            "accuracy_g": right.effect,
            "subsets_p": by_subset.p,
            "confidence_gain": 100 * float((second.confidence - first.confidence).mean()),
            "confidence_p": sure.p,
            "confidence_d": sure.effect,
        }
