import os
from functools import partial

import numpy as np
import pytest

from records.errors import NextlookError
from studies.units import Units, seed_for


def drawing(count, calls=None, fails_at=None):
    def unit(number):
        if number == fails_at:
            raise KeyboardInterrupt
        if calls is not None:
            calls.append(number)
        return {"value": np.random.default_rng(seed_for(0, number)).random(3), "process": np.array(os.getpid())}

    return {f"unit-{number}": partial(unit, number) for number in range(count)}


def values(results):
    return [result["value"].tolist() for result in results.values()]


def test_an_interrupted_study_runs_only_what_is_missing_or_damaged(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Units(tmp_path, {"seed": 0}).run("stage", drawing(5, fails_at=3))
    damaged = tmp_path / "units" / "unit-1.npz"
    damaged.write_bytes(damaged.read_bytes()[:100])
    calls = []
    resumed = Units(tmp_path, {"seed": 0}).run("stage", drawing(5, calls))
    assert calls == [1, 3, 4]
    assert values(resumed) == values(Units(tmp_path / "whole", {"seed": 0}).run("stage", drawing(5)))


def test_other_inputs_are_refused_by_name_and_nothing_is_lost(tmp_path):
    Units(tmp_path, {"seed": 0, "data": "a"}).run("stage", drawing(1))
    with pytest.raises(NextlookError, match=r"other inputs \(data\): choose another --out"):
        Units(tmp_path, {"seed": 0, "data": "b"})
    calls = []
    Units(tmp_path, {"seed": 0, "data": "a"}).run("stage", drawing(1, calls))
    assert not calls


def test_units_of_unknown_inputs_are_refused(tmp_path):
    Units(tmp_path, {}).run("stage", drawing(1))
    (tmp_path / "units" / "inputs.json").unlink()
    with pytest.raises(NextlookError, match="missing or damaged"):
        Units(tmp_path, {})


def test_a_folder_with_no_finished_unit_takes_any_inputs(tmp_path):
    Units(tmp_path, {"seed": 0})
    assert len(Units(tmp_path, {"seed": 1}).run("stage", drawing(1))) == 1


def test_jobs_run_in_other_processes_with_the_same_results(tmp_path):
    shared = Units(tmp_path / "two", {}, jobs=2).run("stage", drawing(4))
    assert os.getpid() not in [result["process"] for result in shared.values()]
    assert values(shared) == values(Units(tmp_path / "one", {}).run("stage", drawing(4)))
