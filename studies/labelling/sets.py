"""The labelled sets that the study runs on, and their half splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn import datasets

from features.table import FeatureTable
from policies.labelling.geometry import Points, standardised
from records.errors import NextlookError
from records.profile import Label, Profile
from retrain.history import History
from retrain.training import hard_targets
from studies.labelling.tasks import Corpus, Task, split_by
from studies.mail_features import labelled_mail

UCI = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "breast-cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}
MAIL = "mail"
MAIL_RATE = 0.05
"""Ten times the simulator's usual rate of anomalies, or the paper's 500 training rows would hold two."""
BATCH = 20
"""Verdicts in one sitting."""
FEWEST_ROWS = 100
FEWEST_OWNERS = 10
MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class LabelledSet:
    name: str
    corpus: Corpus
    """Of distinct rows, since a copy in the pool would give a test row's class away."""
    owners: list[str]
    """A sender's emails, and the alerts of one run of repeats, stay on one side of a split."""
    security: bool
    """Its positives are worth finding, so it serves the experiments on teams and learning curves too."""

    @cached_property
    def points(self) -> Points:
        """On one scale and with no value missing, as kNN and the SVM need."""
        return standardised(self.corpus.table)

    def halves(self, seed: int) -> Task:
        """Drawn again until each half has benign rows and others, and the pool has enough for a batch."""
        random = np.random.default_rng(seed)
        while True:
            task = split_by(self.corpus, self.owners, int(random.integers(2**31)))
            mixed = all(len(np.unique(self.corpus.positive[half])) == 2 for half in (task.pool, task.test))
            if mixed and len(task.pool) >= BATCH:
                return task


def built_in(name: str, emails: int) -> LabelledSet:
    """The sets are the same for every seed. Of a UCI set's classes, the later half count as positive."""
    if name == MAIL:
        mail = labelled_mail(emails, rate=MAIL_RATE)
        return _labelled("simulated mail", mail.profile, mail.table, mail.labels, mail.senders, mail.novelty)
    data = UCI[name]()
    classes = [str(label) for label in data.target_names]
    classes = classes[::-1] if classes[0] == "malignant" else classes
    label = Label(classes=tuple(classes), benign=tuple(classes[: (len(classes) + 1) // 2]))
    profile = Profile.model_validate(
        {"name": name, "label": label, "initial": dict.fromkeys(map(str, data.feature_names), "")}
    )
    table, labels = FeatureTable(tuple(profile.features), data.data, {}), data.target_names[data.target].astype(str)
    return _labelled(name, profile, table, labels.tolist(), list(map(str, range(len(table)))), security=False)


def from_history(profile: Profile, history: History) -> LabelledSet:
    owners = history.runs
    if profile.kind == "email":
        owners = [next(name for name in entities if name.startswith("sender:")) for entities in history.entities]
    return _labelled(profile.name, profile, history.table, history.labels, owners)


def _labelled(
    name: str,
    profile: Profile,
    table: FeatureTable,
    labels: Sequence[str],
    owners: Sequence[str],
    novelty: NDArray[np.float64] | None = None,
    *,
    security: bool = True,
) -> LabelledSet:
    targets, classes = hard_targets(profile, labels)
    whole = Corpus(
        profile, table, classes, targets.argmax(axis=1), np.full(len(table), np.nan) if novelty is None else novelty
    )
    rows = whole.distinct[:MOST_ROWS]  # they are in the order of their hashes, so this is a random sample
    corpus = Corpus(profile, table.take(rows), classes, whole.truth[rows], whole.novelty[rows])
    numbers = np.unique(owners, return_inverse=True)[1][rows]
    benign, others = (len(np.unique(numbers[side])) for side in (~corpus.positive, corpus.positive))
    if len(rows) < FEWEST_ROWS or min(benign, others) < FEWEST_OWNERS:
        raise NextlookError(
            f"{name} has {len(rows):,} distinct labelled rows, with {benign:,} separate benign cases and {others:,} "
            f"others: the study needs {FEWEST_ROWS} rows and {FEWEST_OWNERS} cases of each kind, so give it more"
        )
    return LabelledSet(name, corpus, [owners[row] for row in rows], security)
