"""The simulation learns, on a small, easy pool. benchmarks/batches.py has the full figures."""

import numpy as np
import pytest

from features.table import FeatureTable
from policies.labelling.mixes import MIXES
from records.profile import Profile
from studies.labelling.campaign import Campaign, auprc
from studies.labelling.labellers import careful, guessing
from studies.labelling.tasks import Corpus, split_by, thinned


@pytest.fixture(scope="module")
def task():
    """Two kinds of attack, each of which shifts three of the features."""
    random = np.random.default_rng(0)
    names, kind = tuple("abcdefghij"), random.choice(3, 8000, p=[0.8, 0.1, 0.1])
    shifts = np.array([[0] * 10, [2.5] * 3 + [0] * 7, [0] * 7 + [2.5] * 3])
    table = FeatureTable(names, random.normal(size=(len(kind), 10)) + shifts[kind], {})
    profile = Profile(name="blobs", label={"benign": ["benign"]}, initial=dict.fromkeys(names, ""))
    corpus = Corpus(profile, table, ("benign", "attack"), np.minimum(kind, 1), np.full(len(kind), np.nan))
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
    good = {name: labeller is careful for name, labeller in team.items()}
    weighted, ideal, equal = (auprc(task, campaign.model(weights)) for weights in (None, good, dict.fromkeys(team, 1)))
    assert weighted > ideal - 0.03
    assert weighted > equal
