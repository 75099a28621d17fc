import numpy as np
import pytest

from studies.significance import bonferroni, mcnemar, wilcoxon


def test_mcnemar_counts_only_the_answers_that_changed():
    first = np.array([False] * 9 + [True] + [True] * 50 + [False] * 40)
    second = np.array([True] * 9 + [False] + [True] * 50 + [False] * 40)
    assert mcnemar(first, second) == pytest.approx((2 * 11 / 1024, 0.4))
    assert mcnemar(second, first).effect == pytest.approx(-0.4)


def test_wilcoxon_on_six_rises():
    assert wilcoxon(np.zeros(6), np.arange(1.0, 7)) == pytest.approx((2 / 64, 3.5 / 3.5**0.5))


def test_no_difference_is_no_evidence():
    assert mcnemar(np.ones(5, bool), np.ones(5, bool)) == (1, 0)
    assert wilcoxon(np.full(5, 0.3), np.full(5, 0.1 + 0.2)) == (1, 0)
    assert wilcoxon(np.zeros(1), np.ones(1)) == (1, 0)


def test_bonferroni_counts_only_the_rows_that_hold_a_test():
    assert bonferroni([{"p": 0.01}, {"p": 0.7}, {"f1": 0.1}], "p") == [{"p": 0.02}, {"p": 1}, {"f1": 0.1}]
