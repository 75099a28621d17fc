import tracemalloc
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.table import FeatureTable
from policies.labelling.geometry import clusters, outliers, standardised
from policies.labelling.mixes import places
from policies.labelling.ranking import Ranking, least_confident, narrow_margin, shannon_entropy

# Cosine distances from the three candidates to the two labelled events: (0.4, 0.2), (0, 1) and (2, 1).
LABELLED = np.array([[1, 0], [0, 2]], dtype=np.float32)
CANDIDATES = np.array([[3, 4], [5, 0], [-1, 0]], dtype=np.float32)
UNCERTAINTY = np.array([0.42, 0.1, 0.3])
CONFIDENCE = np.array([1.0, 0.0])


def test_uncertainty_measures_match_the_papers_example():
    probabilities = np.array([[0.12, 0.58, 0.30], [0, 1, 0]])
    assert least_confident(probabilities) == pytest.approx([0.42, 0])
    assert narrow_margin(probabilities) == pytest.approx([1 - 0.28, 0])
    assert shannon_entropy(probabilities) == pytest.approx([0.93157, 0], abs=1e-5)


def test_rbm_scores_match_equation_2():
    # alpha is 3/5, and diversity is 1 - 1/1.2, 1 - 1/1 and 1 - 1/2.
    assert Ranking(CANDIDATES, UNCERTAINTY, LABELLED).scores() == pytest.approx([0.268, 0.04, 0.42], abs=1e-6)


def test_edig_scores_match_equations_11_and_4():
    # Confidence 1 shrinks a distance to a third, so the first candidate's 0.4 now beats its 0.2.
    ranking = Ranking(CANDIDATES, UNCERTAINTY, LABELLED, CONFIDENCE)
    assert ranking.confidence_term == pytest.approx([15 / 17, 1, 0.6], abs=1e-6)
    assert ranking.scores() == pytest.approx([0.268 + 15 / 17, 1.04, 1.02], abs=1e-6)


def test_a_pick_counts_for_diversity_and_alpha_but_not_for_confidence():
    ranking = Ranking(np.vstack([CANDIDATES, CANDIDATES[:1]]), np.array([0.42, 0.1, 0.3, 0.4]), LABELLED, CONFIDENCE)
    assert ranking.pick(1) == [0]
    assert ranking.scores()[3] == pytest.approx(0.5 * 0 + 0.5 * 0.4 + 15 / 17, abs=1e-6)


def test_rbm_picks_what_modal_picks():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from modAL.batch import ranked_batch
    random = np.random.default_rng(0)
    candidates, labelled = (random.normal(size=(rows, 6)).astype(np.float32) for rows in (300, 200))
    uncertainty = random.random(300) / 2
    learner = SimpleNamespace(on_transformed=False, X_training=labelled)
    theirs, _ = ranked_batch(learner, candidates, uncertainty, 20, "cosine", None)
    assert Ranking(candidates, uncertainty, labelled).pick(20) == theirs.tolist()


@pytest.mark.parametrize("each", [8, 200])
def test_picks_rotate_through_the_clusters(each):
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat(np.arange(5), each))
    points = (np.eye(5)[groups] + random.normal(0, 0.02, (len(groups), 5))).astype(np.float32)
    picks = Ranking(points, 10.0 * (groups == 3), np.ones((50, 5), np.float32)).pick(10, clusters(points, 5))
    assert groups[picks[0]] == 3
    assert sorted(groups[picks[:5]]) == sorted(groups[picks[5:]]) == [0, 1, 2, 3, 4]


def test_ranking_a_large_pool_takes_memory_in_proportion_to_it():
    points = np.random.default_rng(0).normal(size=(50_000, 8)).astype(np.float32)
    clusters(points[:10], 5)  # imports SciPy
    tracemalloc.start()
    picks = Ranking(points, np.zeros(len(points)), points[:200], np.ones(200)).pick(20, clusters(points, 5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(picks)) == 20
    assert peak < 10 * points.nbytes


def test_an_odd_event_stands_out_despite_unknown_constant_and_huge_values():
    numbers = np.random.default_rng(0).normal(size=(100, 5))
    numbers[:, 1:4] = np.nan, 7, np.nan
    numbers[42, 0], numbers[::3, 4] = np.inf, np.nan
    points = standardised(FeatureTable(tuple("abcde"), numbers, {"d": ["tcp", None] * 50}))
    assert np.isfinite(points).all()
    assert outliers(points, points[:0], 1) == [42]
    assert outliers(points, points[42:43], 1) != [42]
    assert sorted(outliers(points[[42] * 3], points, 5)) == [0, 1, 2]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.integers(0, 50))
def test_places_add_up_and_average_the_shares(shares, size):
    mix = dict(zip("abcde", shares, strict=False))
    counts = np.array([list(places(mix, size, phase).values()) for phase in np.linspace(0, 1, 50, endpoint=False)])
    assert (counts.sum(axis=1) == size).all()
    assert counts.mean(axis=0) == pytest.approx(size * np.array(shares) / sum(shares), abs=0.03)
