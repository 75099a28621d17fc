import numpy as np

from features.encoding import CODES, OTHER, Encoder
from features.table import FeatureTable
from tests.support.forests import small_profile


def table_of(name, values):
    table = FeatureTable.unknown(small_profile(), len(values))
    table.fill(name, values)
    return table


def test_spellings_share_a_code_and_rare_values_stand_in_for_new_ones():
    fitted = Encoder.fit(table_of("kind", ["udp", "UDP", "tcp", "Tcp", " TCP", "once", None]))
    encoder = Encoder.model_validate_json(fitted.model_dump_json())
    x = encoder.encode(table_of("kind", ["tCP ", "udp", "once", "never", None]))
    np.testing.assert_array_equal(x[:, 1], [1, 2, OTHER, OTHER, np.nan])


def test_a_vocabulary_keeps_the_commonest_values_within_its_bounds():
    table = table_of("kind", [str(number) for number in range(3000)] * 2 + ["z" * 100_000] * 3)
    encoder = Encoder.fit(table)
    codes = encoder.encode(table)[:, 1]
    assert (codes.max(), codes[-1]) == (CODES - 1, 1)
    assert len(encoder.model_dump_json()) < 10_000


def test_huge_numbers_stay_finite_and_in_order():
    table = table_of("size", [-np.inf, -1e20, 3.5, 1e20, 1e300, None])
    sizes = Encoder.fit(table).encode(table)[:, 0]
    assert np.isfinite(sizes[:5]).all()
    assert (np.diff(sizes[:5]) > 0).all()
    assert np.isnan(sizes[5])
