"""How far to trust each analyst, from ground truth and from the events that colleagues judged too.

An analyst knows the answer on some share of events, their skill, and on the rest guesses by their own habits (the
model of MACE, Hovy et al., 2013). Confidence plays no part, since the least skilled are often the surest; and someone
who always gives the commonest answer gets no credit for how often that is right.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from policies.labelling.standing import Standing

_SKILLS = np.linspace(0, 0.98, 15)
_GUESSERS = 0.15
_PRIOR = np.where(_SKILLS == 0, _GUESSERS, (1 - _GUESSERS) * _SKILLS**3 / (_SKILLS**3).sum())
_WORTH = np.clip((_SKILLS - 0.3) / 0.5, 0, 1)
"""What a verdict is worth at each skill."""
_NEGLIGIBLE = 0.25
"""Trees fit even a lightly weighted row where no other is near, so weights up to this count as none."""
_ROUNDS = 8


def analyst_weights(events: Iterable[Standing]) -> dict[str, float]:
    """From 0 to 1, for everyone with an opinion that stands."""
    events = list(events)
    names = sorted({verdict.analyst for event in events for verdict in event.opinions})
    checked = [event for event in events if len(event.opinions) + bool(event.truth) > 1]
    belief = _skill_beliefs(checked, names) if checked else np.tile(_PRIOR, (len(names), 1))
    weights = np.clip((belief @ _WORTH - _NEGLIGIBLE) / (1 - _NEGLIGIBLE), 0, 1)
    return dict(zip(names, weights.tolist(), strict=True))


def _skill_beliefs(events: list[Standing], names: list[str]) -> NDArray[np.float64]:
    """(analysts, skills) The posterior. Each opinion is held against what the others on its event imply."""
    analysts = {name: number for number, name in enumerate(names)}
    labels = {verdict.label for event in events for verdict in (*event.opinions, *event.deciding)}
    classes = {label: number for number, label in enumerate(sorted(labels, key=str))}
    opinions = [(row, analysts[v.analyst], classes[v.label]) for row, e in enumerate(events) for v in e.opinions]
    event, who, said = np.array(opinions).T
    truth = np.array([classes[e.truth.label] if e.truth else -1 for e in events])[event]
    one_hot = np.eye(len(classes))

    habits = np.full((len(names), len(classes)), 0.5)
    np.add.at(habits, (who, said), 1)
    base_rates = habits.sum(axis=0) / habits.sum()
    guess = (habits / habits.sum(axis=1, keepdims=True))[who, said, None]

    belief: NDArray[np.float64] = np.tile(_PRIOR, (len(names), 1))
    for _ in range(_ROUNDS):
        skill = (belief @ _SKILLS)[who, None]
        own = np.log(skill * one_hot[said] + (1 - skill) * guess)
        together = np.tile(np.log(base_rates), (len(events), 1))
        np.add.at(together, event, own)
        right = np.where(truth >= 0, said == truth, _softmax(together[event] - own)[np.arange(len(said)), said])
        evidence = np.tile(np.log(_PRIOR), (len(names), 1))
        np.add.at(evidence, who, np.log(_SKILLS * right[:, None] + (1 - _SKILLS) * guess))
        belief = _softmax(evidence)
    return belief


def _softmax(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    odds: NDArray[np.float64] = np.exp(logs - logs.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
