import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.table import FeatureTable
from policies.rendering import Renderer
from tests.support.forests import GROUPS, small_profile

PROFILE = small_profile()
CLASSES = ("Fine", 'odd "\x01\\ name', "böse")
RENDERER = Renderer(PROFILE, CLASSES)

numbers = st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**12), 10**12)
words = st.none() | st.text() | st.sampled_from(["1.0", '","', "\\", '\\",', "]", "\x00\x02", ""])
plans = st.lists(st.integers(0, 2), unique=True)
events = st.tuples(st.tuples(numbers, words, numbers, words, numbers, numbers), plans, st.integers(0, 3))


def render(rows, full, shown, base, evidence):
    table, steps = FeatureTable.unknown(PROFILE, len(rows)), np.full((len(rows), 3), -1)
    for column, name in enumerate(table.names):
        table.fill(name, [values[column] for values, _, _ in rows])
    for number, (_, plan, _) in enumerate(rows):
        steps[number, : len(plan)] = plan
    chosen = np.array([chosen for _, _, chosen in rows])
    return [json.loads(b"{%b}" % text) for text in RENDERER.render(table, steps, chosen, full, shown, base, evidence)]


@given(st.lists(events, max_size=8), st.integers(0, 2**32))
def test_the_text_holds_exactly_what_the_plan_opens(rows, seed):
    random, count = np.random.default_rng(seed), len(rows)
    full, shown = random.dirichlet([0.2] * 3, (2, count)).astype(np.float32)
    base = random.normal(0, 30, (count, 3)).astype(np.float32)
    evidence = (random.normal(size=(count, 3, 6)) * 10.0 ** random.integers(-8, 4, (count, 3, 6))).astype(np.float32)

    def by_class(values, error):
        return {name: pytest.approx(value, abs=error) for name, value in zip(CLASSES, values.tolist(), strict=True)}

    documents = render(rows, full, shown, base, evidence)
    for row, ((values, plan, chosen), document) in enumerate(zip(rows, documents, strict=True)):
        columns = [column for column, group in enumerate(GROUPS) if group < 0 or group in plan]
        assert document == {
            "plan": [list(PROFILE.groups)[group] for group in plan],
            "opened_by": (["policy"] * chosen + ["check"] * 3)[: len(plan)],
            "risk": pytest.approx(1 - full[row, 0], abs=1e-6),
            "probabilities": by_class(full[row], 1e-9),
            "shown": {
                "features": [list(PROFILE.features)[column] for column in columns],
                "values": [values[column] for column in columns],
                "probabilities": by_class(shown[row], 1e-9),
                "base": by_class(base[row], 1e-6),
                "evidence": by_class(evidence[row][:, columns], 1e-6),
            },
        }


def test_whole_numbers_have_no_point_and_infinite_ones_are_null():
    zeros = np.zeros((1, 3), np.float32)
    rows = [((534.0, "10.0", 0.5, None, np.inf, -20.0), [0, 1, 2], 3)]
    (document,) = render(rows, zeros, zeros, zeros, np.zeros((1, 3, 6), np.float32))
    assert json.dumps(document["shown"]["values"]) == '[534, "10.0", 0.5, null, null, -20]'


def test_arrays_that_do_not_fit_are_refused():
    zeros = np.zeros((1, 3), np.float32)
    with pytest.raises(ValueError, match="do not fit"):
        render([((None,) * 6, [], 0)], zeros, zeros, zeros, np.zeros((1, 3, 5), np.float32))
