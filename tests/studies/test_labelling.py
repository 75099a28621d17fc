"""The simulation learns, on a small pool of simulated alerts. benchmarks/batches.py has the full figures."""

import numpy as np
import pytest

from policies.mixes import MIXES
from studies.labelling.campaign import Campaign, auprc
from studies.labelling.labellers import careful, guessing
from studies.labelling.tasks import Corpus, split_by, thinned
from tests.support.models import DEMO, demo_rows


@pytest.fixture(scope="module")
def task():
    table, targets, classes = demo_rows(8000)
    truth = (targets.argmax(axis=1) == classes.index("true_positive")).astype(np.intp)
    corpus = Corpus(DEMO, table, ("false_positive", "true_positive"), truth, np.full(len(table), np.nan))
    return thinned(corpus, rate=0.02, seed=0)


def test_tasks_keep_their_rate_and_test_on_other_rows_and_owners(task):
    positive = task.corpus.positive
    assert positive[task.pool].mean() == pytest.approx(0.02, abs=1e-3)
    assert np.average(positive[task.test], weights=task.test_weights) == pytest.approx(0.02)
    assert not set(task.pool) & set(task.test)
    owners = (np.arange(len(positive)) % 7).astype(str)
    split = split_by(task.corpus, owners, seed=0)
    assert not set(owners[split.pool]) & set(owners[split.test])


def test_the_default_batch_finds_far_more_than_chance_and_improves_the_model(task):
    found = {}
    for name, mix in {"random": {"random": 1}, "default": MIXES["default"]}.items():
        campaign = Campaign(task, seed=0)
        campaign.start_from(200, positives=3)
        before = auprc(task, campaign.predict)
        for _ in range(5):
            campaign.give_batch("ann", careful, mix, 20)
            campaign.retrain()
        found[name] = campaign.found
    assert found["default"] >= 4 * max(found["random"], 2)
    assert auprc(task, campaign.predict) > before + 0.05


def test_weights_keep_guessers_from_spoiling_the_model(task):
    team = {"a": careful, "b": guessing, "c": careful, "d": guessing, "e": careful}
    campaign = Campaign(task, seed=0)
    campaign.start_from(200, positives=10)
    for _ in range(3):
        for name, labeller in team.items():
            campaign.give_batch(name, labeller, MIXES["default"], 20, checks=True)
    assert auprc(task, campaign.model()) > auprc(task, campaign.model(dict.fromkeys(team, 1))) + 0.05
