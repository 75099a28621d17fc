import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson
import pytest

from features.table import FeatureTable
from policies.model import Model
from records.errors import NextlookError
from tests.support.models import DEMO, demo_model, demo_rows


@pytest.fixture(scope="module")
def model():
    return demo_model()


@pytest.fixture(scope="module")
def table():
    return demo_rows(150, seed=1)[0]


def suggestions(scores):
    return [orjson.loads(b"{%b}" % members) for members in scores.members]


def test_scores_match_their_suggestions(model, table):
    scores = model.score(table)
    assert np.array_equal(scores.probabilities, model.probabilities(table))
    for row, suggestion in enumerate(suggestions(scores)):
        shown, likeliest = suggestion["shown"], model.classes[scores.probabilities[row].argmax()]
        assert tuple(suggestion["plan"]) == scores.plans[row]
        assert scores.risk[row] == pytest.approx(suggestion["probabilities"]["true_positive"], abs=1e-3)
        assert scores.uncertainty[row] == pytest.approx(1 - suggestion["probabilities"][likeliest], abs=1e-3)
        opened = [name for group in scores.plans[row] for name in DEMO.groups[group].features]
        assert sorted(shown["features"]) == sorted([*DEMO.initial, *opened])
        evidence = dict(zip(shown["features"], shown["evidence"][likeliest], strict=True))
        assert evidence[scores.top_evidence[row]] == max(evidence.values())


def test_a_result_depends_on_neither_the_batch_nor_other_threads(model, table):
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(lambda row: model.score(table.take([row])).members[0], range(len(table)))
    assert list(alone) == model.score(table).members


def test_following_the_iterative_step_walks_the_plan(model, table):
    for row, suggestion in enumerate(suggestions(model.score(table))[:40]):
        opened, by = [], []
        while (step := model.investigate(table.take([row]), opened)).next:
            opened.append(step.next)
            by.append(step.by)
        assert (opened, by) == (suggestion["plan"], suggestion["opened_by"])
        assert step.shown == suggestion["shown"]


def test_an_investigation_shows_exactly_the_groups_asked_for(model, table):
    one = table.take([0])
    step = model.investigate(one, ["mail", "mail"])
    assert step.shown["features"] == [*DEMO.initial, *DEMO.groups["mail"].features]
    assert step.next != "mail"
    assert model.investigate(one, list(DEMO.groups)).next is None
    with pytest.raises(NextlookError, match=r"no group 'post'.*mail"):
        model.investigate(one, ["post"])


def test_no_rows_and_rows_with_nothing_known(model):
    assert model.score(FeatureTable.unknown(DEMO, 0)).members == []
    blank = model.score(FeatureTable.unknown(DEMO, 1))
    assert blank.probabilities.sum() == pytest.approx(1)


def test_files_give_the_same_model_back(model, table):
    loaded = Model.from_files("v2", model.to_files() | {"context.bin": b"another part's"})
    assert (loaded.version, loaded.profile, loaded.report) == ("v2", model.profile, model.report)
    assert loaded.score(table).members == model.score(table).members


@pytest.mark.parametrize("damage", [None, b"", b"{}", "half"])
def test_any_damaged_file_is_refused_by_the_models_name(model, damage):
    files = model.to_files()
    for name, content in files.items():
        broken = files | {name: content[: len(content) // 2] if damage == "half" else damage}
        with pytest.raises(NextlookError, match="damaged"):
            Model.from_files("v2", {name: content for name, content in broken.items() if content is not None})


def test_scoring_imports_no_training_library():
    code = "import sys, policies.model; sys.exit(bool({'torch', 'xgboost', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
