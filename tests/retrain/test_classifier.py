import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from features.encoding import LARGEST
from policies.evidence import explain
from retrain.trees import classifier, examples
from retrain.trees.classifier import fit_classifier
from tests.support.forests import small_profile


@pytest.fixture(params=["xgboost", "lightgbm"])
def profile(request):
    return small_profile(request.param)


def noise(count, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 6)).astype(np.float32)
    x[:, [1, 3]] = random.integers(5, size=(count, 2))
    return x


def with_groups(forest, x, mask=7):
    return forest.probabilities(x, np.full(len(x), mask))


def test_one_model_answers_for_each_subset_of_context(profile):
    x = noise(1500)
    labels = (x[:, 4] > 0.5).astype(int)  # the timing group decides
    forest = fit_classifier(profile, x[:1000], np.eye(2)[labels[:1000]])
    assert (with_groups(forest, x[1000:], 0b010).argmax(axis=1) == labels[1000:]).mean() > 0.98
    assert with_groups(forest, x[1000:], 0b101)[:, 1].mean() == pytest.approx(labels.mean(), abs=0.06)


def test_a_feature_earns_nothing_on_average_for_being_open(profile):
    x = noise(520)
    forest = fit_classifier(profile, x, np.eye(2)[(x[:, 4] > 1).astype(int)])
    evidence = explain(forest, x, np.full(len(x), 7))[1][:, 1, 4]
    assert abs(evidence.mean()) < 0.1 * np.abs(evidence).mean()


def test_the_temperature_improves_probabilities_on_noisy_labels(profile, monkeypatch):
    x = noise(5000)
    labels = (x[:, 0] + np.random.default_rng(1).logistic(size=len(x)) > 0).astype(int)

    def loss():
        forest = fit_classifier(profile, x[:2000], np.eye(2)[labels[:2000]])
        return log_loss(labels[2000:], with_groups(forest, x[2000:])[:, 1])

    calibrated = loss()
    monkeypatch.setattr(classifier, "FEWEST_CALIBRATED", 10**6)
    assert calibrated < loss() - 0.005


def test_twenty_rows_with_three_positives_rank_new_rows():
    def area(seed):
        x, labels = noise(1020, seed), np.zeros(1020, int)
        labels[[0, 1, 2, *range(20, 40)]] = 1
        x[labels == 1, 4] += 4
        forest = fit_classifier(small_profile(), x[:20], np.eye(2)[labels[:20]])
        return roc_auc_score(labels[20:], with_groups(forest, x[20:])[:, 1])

    assert np.mean([area(seed) for seed in range(5)]) > 0.9


def test_classes_with_one_row_or_none_and_columns_that_are_missing_or_huge(profile):
    x = noise(600)
    x[:, [2, 3]], x[:5, 5], x[5:9, 5] = np.nan, LARGEST, -LARGEST
    labels = np.where(x[:, 0] > 0, 1, 3)
    labels[0] = 4
    probabilities = with_groups(fit_classifier(profile, x, np.eye(5)[labels]), x)
    assert (probabilities.argmax(axis=1) == labels).mean() > 0.98
    assert probabilities[:, [0, 2]].max() < 1e-6
    assert probabilities[:, 4].argmax() == 0


def test_nothing_to_split_on_gives_the_classes_shares(profile):
    x = np.full((600, 6), np.nan, np.float32)
    forest = fit_classifier(profile, x, np.eye(2)[[0] * 450 + [1] * 150])
    assert with_groups(forest, noise(3))[:, 1] == pytest.approx([0.25] * 3, abs=0.01)


def test_a_single_class_is_certain():
    forest = fit_classifier(small_profile(), noise(5), np.eye(3)[[1] * 5])
    assert with_groups(forest, noise(2))[:, 1] == pytest.approx([1, 1])


def test_soft_labels_and_weights_both_count(profile):
    x = np.zeros((600, 6), np.float32)
    x[200:] = 1  # in every column, so that a tree finds it whichever columns it draws
    targets = np.repeat([[0.7, 0.3, 0], [1, 0, 0], [0, 0, 1]], 200, axis=0)
    forest = fit_classifier(profile, x, targets, weights=np.repeat([0.002, 0.001, 0.003], 200))
    np.testing.assert_allclose(with_groups(forest, x[[0, 200]]), [[0.7, 0.3, 0], [0.25, 0, 0.75]], atol=0.02)


def test_a_new_class_is_lifted_only_as_far_as_the_others_can_afford():
    x = noise(3000)
    labels = (x[:, 0] > 0).astype(int)
    labels[x[:, 4] > 2.3] = 2  # it has a place of its own
    labels[:30] = 3  # it is like everything else
    targets, profile = np.eye(4)[labels], small_profile()
    plain = fit_classifier(profile, x, targets).intercepts
    apart, alike = (fit_classifier(profile, x, targets, lifts=np.log(10) * np.eye(4)[n]).intercepts for n in (2, 3))
    assert np.exp(apart - plain) == pytest.approx([1, 1, 10, 1], rel=0.25)
    assert 1 <= np.exp(alike - plain)[3] < 3


def test_the_seed_fixes_the_model(profile):
    x = noise(520)
    first, again, other = (fit_classifier(profile, x, np.eye(2)[(x[:, 4] > 0) * 1], seed=seed) for seed in (1, 1, 2))
    assert first.to_bytes() == again.to_bytes() != other.to_bytes()


def test_thinning_keeps_small_classes_whole_and_every_classs_weight(monkeypatch):
    monkeypatch.setattr(examples, "MOST_CELLS", 6 * 3000)
    mass = np.eye(4)[np.repeat([0, 1, 2], [50_000, 5000, 30])]
    rows, kept = examples.sample_rows(mass, 6, np.random.default_rng(0))
    assert len(rows) == pytest.approx(3000, rel=0.05)
    assert np.count_nonzero(kept[:, 2]) == 30
    np.testing.assert_allclose(kept.sum(axis=0), mass.sum(axis=0), rtol=0.08)
