import numpy as np

from features.table import FeatureTable
from policies.statistics import FeatureStatistics
from tests.support.forests import small_profile


def test_each_class_is_summarised_over_its_known_values():
    table = FeatureTable.unknown(small_profile(), 7)
    table.fill("size", [1, 1, 4, 10, None, np.inf, -np.inf])
    table.fill("kind", ["tcp", "TCP", "TCP", "udp", None, None, None])
    statistics = FeatureStatistics.fit(table, np.array([0, 0, 0, 0, 0, 1, 1]), ["fine", "bad", "absent"])

    size = statistics.numbers["size"]["fine"]
    assert (size.count, size.mean, size.median, size.mode) == (4, 4, 2.5, 1)
    assert (size.quantiles[0], size.quantiles[75], size.quantiles[100]) == (1, 5.5, 10)
    assert list(statistics.numbers["size"]) == ["fine", "bad"]
    assert statistics.numbers["age"] == {}
    assert list(statistics.categories["kind"]) == ["fine"]
    assert statistics.categories["kind"]["fine"].top == [("TCP", 0.75), ("udp", 0.25)]
    assert FeatureStatistics.model_validate_json(statistics.model_dump_json()) == statistics
