import numpy as np
import pytest
from scipy import stats

from policies.modes import mean_estimate, median_estimate


def test_the_interval_of_a_median_covers_it_on_skewed_times():
    samples = np.random.default_rng(0).lognormal(4, 1, (1000, 30))
    covered = [found.low <= np.exp(4) <= found.high for found in map(median_estimate, samples.tolist())]
    assert 0.94 <= np.mean(covered) <= 0.98


def test_five_values_are_too_few_for_an_interval_and_six_are_enough():
    assert median_estimate([1, 2, 3, 4, 5]).model_dump() == {"of": 5, "value": 3, "low": None, "high": None}
    assert median_estimate([1, 2, 3, 4, 5, 6]).model_dump() == {"of": 6, "value": 3.5, "low": 1, "high": 6}
    assert median_estimate([]) is mean_estimate([], 0, 10) is None


def test_the_interval_of_a_mean_is_students_within_the_scale():
    values = [4, 6, 7, 7, 8, 5]
    found = mean_estimate(values, 0, 10)
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert mean_estimate([9, 10], 0, 10).high == 10
