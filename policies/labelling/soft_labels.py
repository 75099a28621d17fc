"""From a history of verdicts to what a model is trained on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from policies.labelling.standing import Standing, standings, sureness
from policies.labelling.weights import analyst_weights
from records.feedback import Verdict


@dataclass(frozen=True, slots=True)
class Labelled:
    """One row for each event with a label that stands, in the order in which they were first judged."""

    ids: list[str]
    classes: tuple[str, ...]
    targets: NDArray[np.float32]
    """(n, classes) Shares that add up to 1. The largest is the label's."""
    weights: NDArray[np.float32]
    """(n,) From confidence and the analysts' weights. 1 for ground truth, 0 where only a guesser has spoken."""
    recorded: NDArray[np.int64]
    """(n,) When the latest of the deciding verdicts was given."""

    def __len__(self) -> int:
        return len(self.ids)


def soft_labels(
    history: Iterable[Verdict], classes: Sequence[str] = (), weights: Mapping[str, float] | None = None
) -> Labelled:
    """`history` is oldest first. Labels that `classes` lacks come after them. By default, `weights` are estimated."""
    events = [event for event in standings(history).values() if event.deciding]
    weights = analyst_weights(events) if weights is None else weights
    classes = (*classes, *sorted({str(v.label) for event in events for v in event.deciding}.difference(classes)))
    numbers = {name: number for number, name in enumerate(classes)}
    votes, trust = np.zeros((len(events), len(classes))), np.zeros(len(events))
    for row, event in enumerate(events):
        for verdict in event.deciding:
            weight = 1.0 if verdict.ground_truth else weights[verdict.analyst] * _firmness(verdict)
            votes[row, numbers[str(verdict.label)]] += weight + 1e-9  # a row with no weight still has its label
            trust[row] += weight
    votes /= votes.sum(axis=1, keepdims=True)
    doubt = np.array([_doubt(event) for event in events])[:, None]
    base_rates = trust @ votes / max(trust.sum(), 1e-9)
    targets = (1 - doubt) * votes + doubt * base_rates
    return Labelled(
        ids=[event.event for event in events],
        classes=tuple(classes),
        targets=(targets / targets.sum(axis=1, keepdims=True)).astype(np.float32),
        weights=np.minimum(trust, 1).astype(np.float32),
        recorded=np.array([event.deciding[-1].recorded for event in events], dtype=np.int64),
    )


def graded_label(positive: bool, confidence: int) -> int:
    """Equation 1 of the EDIG paper: a label and a confidence as one grade from 0 to 10. Halves round up."""
    return (confidence + 11) // 2 if positive else 10 - confidence


def _firmness(verdict: Verdict) -> float:
    """Full from a confidence of 8, a quarter at 5, and never nothing."""
    return 0.02 + 0.98 * min(sureness(verdict) / 0.8, 1) ** 3


def _doubt(event: Standing) -> float:
    """The share of a target that falls back on the base rates. Under a half, so that the label stays the largest."""
    return 0.0 if event.truth else 0.45 * (1 - max(map(sureness, event.opinions))) ** 2
