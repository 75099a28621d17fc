"""Section 4.2 of the EDIG paper: which strategy teaches a classifier most for each label."""

from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from policies.labelling.mixes import MIXES, Mix, choose
from policies.labelling.ranking import Values
from policies.labelling.strategies import RECENT
from retrain.evaluation import confusion, macro_f1
from studies.labelling.campaign import Campaign, Predict
from studies.labelling.learners import LEARNERS, Fit, Floats, learn
from studies.labelling.sets import LabelledSet
from studies.labelling.tasks import Rows, Task
from studies.units import Arrays

STRATEGIES: dict[str, Mix] = {
    "EDIG": {"edig": 1},
    "RBM": {"rbm": 1},
    "Random": {"random": 1},
    "Default": MIXES["default"],
}
ROUND = 5
MOST_POOLED = 500
MOST_TESTED = 1000


def simulated_confidence(sure: Values, random: np.random.Generator) -> Values:
    """The paper's: a separate model's confidence, held between 0.3 and 0.8, and an error of up to 0.2 either way."""
    return np.asarray(sure.clip(0.3, 0.8) + random.uniform(-0.2, 0.2, len(sure)))


class Oracle(Campaign):
    """Labels are always right, and the classifier learns from them alone: only strategies see the confidence."""

    def __init__(self, task: Task, points: Floats, fit: Fit, mix: Mix, seed: int) -> None:
        super().__init__(task, seed)
        self._points, self._classifier, self._mix = points, fit, mix
        self._labelled: Rows = np.empty(0, dtype=np.intp)
        self._confidence: Values = np.empty(0)

    def begin(self) -> None:
        """The same first round for every strategy: random rows, with a benign one and another among them."""
        rows = _both_first(self._waiting, self.corpus.positive)[:ROUND]
        self.remove(list(map(str, rows)))
        self._label(rows)

    def go_on(self) -> None:
        items = choose(self, self._mix, ROUND, self._random.random())
        self._label(np.array([int(item.event) for item in items], dtype=np.intp))

    def f1(self) -> float:
        """Of the positive one of two classes, or else the mean over the classes."""
        assert self.predict
        test, classes = self.task.test, len(self.corpus.classes)
        counts = confusion(self.corpus.truth[test], self.predict(self._points[test]).argmax(axis=1), classes)
        if classes > 2:
            return macro_f1(counts)
        risky = self.corpus.risky.argmax()
        return float(2 * counts[risky, risky] / (counts[risky].sum() + counts[:, risky].sum()))

    def top(self, order: Literal["priority", "uncertainty"], count: int) -> list[str]:
        """The paper ranks the whole pool. The service's default keeps its shortlist."""
        return super().top(order, count if self._mix == MIXES["default"] else self.size())

    def recent(self) -> tuple[list[str], Values]:
        latest = slice(-RECENT if self._mix == MIXES["default"] else 0, None)
        return list(map(str, self._labelled[latest])), self._confidence[latest]

    def _label(self, rows: Rows) -> None:
        sure = np.full(len(rows), 0.5)
        if len(self._labelled) and "edig" in self._mix:
            sure = self._learned(LEARNERS["kNN"])(self._points[rows]).max(axis=1)
        self._confidence = np.append(self._confidence, simulated_confidence(sure, self._random))
        self._labelled = np.append(self._labelled, rows)
        self.predict = self._learned(self._classifier)
        if self._mix != STRATEGIES["Random"]:
            self._scores[self._waiting] = self.predict(self._points[self._waiting])

    def _learned(self, fit: Fit) -> Predict:
        rows, corpus = self._labelled, self.corpus
        return learn(fit, self._points[rows], corpus.truth[rows], len(corpus.classes), self._seed)


def compare_strategies(data: LabelledSet, labels: int, seed: int) -> Arrays:
    """One split. Gives `f1` (learners, strategies, rounds), for as many rounds as `labels` and the pool allow."""
    halves, random = data.halves(seed), np.random.default_rng(seed)
    pool = _both_first(random.permutation(halves.pool), data.corpus.positive)[:MOST_POOLED]
    test = _both_first(random.permutation(halves.test), data.corpus.positive)[:MOST_TESTED]
    task, scores = Task(data.corpus, pool, test, np.ones(len(test))), []
    for fit, mix in product(LEARNERS.values(), STRATEGIES.values()):
        oracle = Oracle(task, data.points, fit, mix, seed)
        oracle.begin()
        scores.append(oracle.f1())
        for _ in range(min(labels, len(pool)) // ROUND - 1):
            oracle.go_on()
            scores.append(oracle.f1())
    return {"f1": np.reshape(scores, (len(LEARNERS), len(STRATEGIES), -1))}


def _both_first(rows: Rows, positive: NDArray[np.bool_]) -> Rows:
    """So that the first few hold a benign row and another, however rare either is."""
    first = np.unique(positive[rows], return_index=True)[1]
    return np.concatenate([rows[first], np.delete(rows, first)])
