"""Simulated analysts label a pool in batches, through the code that chooses, weighs and learns in the service."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from random import Random
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from features.table import FeatureTable
from policies.labelling.checks import choose_checks, known_answers, screening_left
from policies.labelling.mixes import Mix, choose
from policies.labelling.ranking import Values, least_confident
from policies.labelling.soft_labels import soft_labels
from policies.labelling.standing import standings, sureness
from policies.labelling.strategies import RECENT
from records.feedback import Verdict
from records.profile import Profile
from retrain.trees.classifier import fit_classifier
from studies.labelling.labellers import Labeller
from studies.labelling.tasks import Rows, Task

Predict = Callable[[NDArray[np.float32]], Values]
Learner = Callable[[Profile, NDArray[np.float32], Values, Values, int], Predict]
"""From a profile, rows (n, features), targets (n, classes), weights (n,) and a seed, to probabilities for any rows."""


def service_learner(profile: Profile, x: NDArray[np.float32], targets: Values, weights: Values, seed: int) -> Predict:
    forest = fit_classifier(profile, x, targets, weights=weights, seed=seed)
    return lambda rows: forest.probabilities(rows, np.full(len(rows), forest.everything))


def auprc(task: Task, predict: Predict | None) -> float:
    """On the test rows. With no model, that of a guess."""
    corpus = task.corpus
    risk = predict(corpus.x[task.test]) @ corpus.risky if predict else np.zeros(len(task.test))
    return float(average_precision_score(corpus.positive[task.test], risk, sample_weight=task.test_weights))


def label_everything(task: Task, seed: int, learner: Learner = service_learner) -> Predict:
    """The model of a pool whose every true label is known."""
    corpus = task.corpus
    targets = np.eye(len(corpus.classes))[corpus.truth[task.pool]]
    return learner(corpus.profile, corpus.x[task.pool], targets, np.ones(len(targets)), seed)


class Campaign:
    """One team's work on one pool. It is the `Pool` that strategies see, and an event's id is its row in the corpus."""

    def __init__(self, task: Task, seed: int, learner: Learner = service_learner) -> None:
        self.task, self.corpus = task, task.corpus
        self.verdicts: list[Verdict] = []
        self.predict: Predict | None = None
        self._fit = partial(learner, task.corpus.profile)
        self._seed, self._random, self._shuffler = seed, np.random.default_rng(seed), Random(seed)
        self._waiting = self._random.permutation(task.pool)  # so that ties fall at random
        self._scores = np.empty((len(self.corpus.truth), len(self.corpus.classes)), dtype=np.float32)

    def start_from(self, labels: int, positives: int) -> None:
        """Ground truth on this many events, of which that many are positive. They do not count as found."""
        positive = self.corpus.positive[self._waiting]
        rows = [*self._waiting[positive][:positives], *self._waiting[~positive][: labels - positives]]
        for row in map(int, self._random.permutation(rows)):
            self._record(str(row), "investigator", self.corpus.truth[row], confidence=10, ground_truth=True)
        self.remove(list(map(str, rows)))
        self.retrain()

    def give_batch(self, name: str, labeller: Labeller, mix: Mix, size: int, *, checks: bool = False) -> None:
        """With `checks`, known cases and second opinions take some of the places."""
        slots: dict[str, str] = {}
        if checks:
            events = standings(self.verdicts).values()
            own = {verdict.event for verdict in self.verdicts if verdict.analyst == name}
            unseen, owed = [e for e in events if e.event not in own], screening_left(known_answers(events, name))
            slots = choose_checks(unseen, self.corpus.profile.label.benign, owed, size, self._shuffler)
        slots |= {item.event: item.slot for item in choose(self, mix, size - len(slots), self._random.random())}
        for event, slot in slots.items():
            said, confidence = labeller(self.corpus.truth[int(event)], len(self.corpus.classes), self._random)
            self._record(event, name, said, confidence=confidence, slot=slot)

    def model(self, weights: Mapping[str, float] | None = None) -> Predict | None:
        """Of the verdicts so far, once they hold two classes. By default the analysts' `weights` are estimated."""
        labels = soft_labels(self.verdicts, self.corpus.classes, weights)
        if len(set(labels.targets.argmax(axis=1)[labels.weights > 0])) < 2:
            return None
        return self._fit(self.corpus.x[_rows(labels.ids)], labels.targets, labels.weights, self._seed)

    def retrain(self, weights: Mapping[str, float] | None = None) -> None:
        self.predict = self.model(weights)
        if self.predict:
            self._scores[self._waiting] = self.predict(self.corpus.x[self._waiting])

    @property
    def found(self) -> int:
        """Positives that a batch brought up and an analyst recognised."""
        flagged = {
            event.event
            for event in standings(self.verdicts).values()
            if not event.truth and event.label not in self.corpus.profile.label.benign
        }
        return int(self.corpus.positive[_rows(list(flagged))].sum())

    @property
    def has_model(self) -> bool:
        return self.predict is not None

    def size(self) -> int:
        return len(self._waiting)

    def top(self, order: Literal["priority", "uncertainty"], count: int) -> list[str]:
        if not self.has_model:
            values = np.nan_to_num(self.corpus.novelty[self._waiting])
        elif order == "priority":
            values = self._scores[self._waiting] @ self.corpus.risky
        else:
            values = least_confident(self._scores[self._waiting])
        return list(map(str, self._waiting[np.argsort(-values, kind="stable")[:count]]))

    def sample(self, count: int) -> list[str]:
        return list(map(str, self._random.choice(self._waiting, min(count, self.size()), replace=False)))

    def remove(self, ids: Sequence[str]) -> None:
        self._waiting = self._waiting[~np.isin(self._waiting, _rows(ids))]

    def recent(self) -> tuple[list[str], Values]:
        events = standings(self.verdicts[-RECENT:])
        return list(events), np.array([sureness(event.deciding[-1]) for event in events.values()])

    def features(self, ids: Sequence[str]) -> FeatureTable:
        return self.corpus.table.take(_rows(ids))

    def probabilities(self, ids: Sequence[str]) -> Values:
        return self._scores[_rows(ids)]

    def novelty(self, ids: Sequence[str]) -> Values:
        return self.corpus.novelty[_rows(ids)]

    def _record(self, event: str, analyst: str, said: int, **more: Any) -> None:
        label, profile = self.corpus.classes[said], self.corpus.profile.name
        self.verdicts.append(Verdict(event=event, profile=profile, analyst=analyst, label=label, **more))


def _rows(ids: Sequence[str]) -> Rows:
    return np.array(list(map(int, ids)), dtype=np.intp)
