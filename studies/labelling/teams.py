"""Section 3 of the EDIG paper, with simulated analysts: who labels, and in what form the model gets their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from policies.labelling.mixes import MIXES, choose
from policies.labelling.ranking import Values
from policies.labelling.soft_labels import graded_label, soft_labels
from policies.labelling.standing import standings
from records.feedback import Verdict
from studies.labelling.campaign import Campaign, Predict, auprc
from studies.labelling.labellers import Labeller, careful, overconfident
from studies.labelling.learners import Floats, boosted, learn
from studies.labelling.sets import BATCH, LabelledSet
from studies.units import Arrays

ROUNDS = 8
PRELABELLED = 200
VOTES = 2
"""A group calls an event positive if this many of its five do."""
FORMS = ("Binary", "Graded, as classes", "Graded, as shares", "Soft")
_GRADES = np.arange(11) / 10

Shifts = Sequence[Sequence[Labeller]]
"""Who labels in each equal part of the rounds. All in one shift label the same events."""
TEAMS: dict[str, Shifts] = {
    "Individual, skilled": [[careful]],
    "Individual, overconfident": [[overconfident]],
    "Swap, skilled first": [[careful], [overconfident]],
    "Swap, skilled last": [[overconfident], [careful]],
    "Group, skilled": [[careful] * 5],
    "Group, 3 skilled of 5": [[careful] * 3 + [overconfident] * 2],
    "Group, overconfident": [[overconfident] * 5],
}


def binary_label(verdicts: Sequence[Verdict], positive: str) -> int:
    return int(sum(verdict.label == positive for verdict in verdicts) >= min(VOTES, len(verdicts)))


def grade(verdicts: Sequence[Verdict], positive: str) -> int:
    """Equation 1. The paper does not say how a group's grades were joined, so this is their mean."""
    return round(float(np.mean([graded_label(v.label == positive, round(v.confidence or 0)) for v in verdicts])))


class Team(Campaign):
    """On a corpus of two classes, the second positive. Batches come from the model of the binary labels."""

    def sit(self, shift: int, labellers: Sequence[Labeller]) -> None:
        for item in choose(self, MIXES["14/3/3"], BATCH):
            for seat, labeller in enumerate(labellers):
                said, confidence = labeller(self.corpus.truth[int(item.event)], 2, self._random)
                self._record(item.event, f"{shift}.{seat}", said, confidence=confidence, slot=item.slot)
        self.retrain()

    def model(self, weights: Mapping[str, float] | None = None) -> Predict:
        x, verdicts = self._judged()
        return learn(
            boosted, x, np.array([binary_label(each, self.corpus.classes[1]) for each in verdicts]), 2, self._seed
        )

    def models(self) -> list[Predict]:
        """One for each of `FORMS`, from the same verdicts and the same learner."""
        x, verdicts = self._judged()
        grades = np.array([grade(each, self.corpus.classes[1]) for each in verdicts])
        by_grade, shares = learn(boosted, x, grades, len(_GRADES), self._seed), np.column_stack([1 - _GRADES, _GRADES])
        soft = soft_labels(self.verdicts, self.corpus.classes)
        return [
            self.model(),
            lambda rows: by_grade(rows) @ shares,
            self._from_mass(x, shares[grades]),
            self._from_mass(x, soft.targets * soft.weights[:, None]),
        ]

    def _from_mass(self, x: Floats, mass: Values) -> Predict:
        """`mass` (n, 2) is scaled to a mean of 1 a row, as in the service."""
        mass = mass * len(mass) / mass.sum()
        rows, labels = np.nonzero(mass)
        return learn(partial(boosted, weights=mass[rows, labels]), x[rows], labels, 2, self._seed)

    def _judged(self) -> tuple[Floats, list[tuple[Verdict, ...]]]:
        events = standings(self.verdicts)
        return self.corpus.x[list(map(int, events))], [event.deciding for event in events.values()]


def compare_teams(data: LabelledSet, seed: int) -> Arrays:
    """One split. Gives `auprc` (teams, forms) after the last round, and that `before` the first."""
    halves, whole = data.halves(seed), data.corpus
    benign = whole.profile.label.benign[0]
    corpus = replace(whole, classes=(benign, f"not {benign}"), truth=whole.positive.astype(np.intp))
    task = replace(halves, corpus=corpus)
    known = min(PRELABELLED, len(task.pool) // 2)
    positives = int(np.clip(round(known * corpus.positive[task.pool].mean()), 1, known - 1))
    scores = []
    for shifts in TEAMS.values():
        team = Team(task, seed)
        team.start_from(known, positives)
        first = team.predict
        for number in range(ROUNDS):
            shift = number * len(shifts) // ROUNDS
            team.sit(shift, shifts[shift])
        scores.append([auprc(task, model) for model in team.models()])
    return {"auprc": np.array(scores), "before": np.array(auprc(task, first))}
