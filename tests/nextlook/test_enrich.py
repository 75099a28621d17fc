import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import softmax

from records.profile_files import load_profile
from tests.support.flows import flows, write_csv
from tests.support.service import Home, json_lines, ndjson


def test_suggestions_come_in_order_and_their_evidence_adds_up(trained, tmp_path):
    rows = flows(4500)
    suggestions = json_lines(trained.run("enrich", write_csv(tmp_path / "new.csv", rows), "--profile", "unsw").stdout)
    assert [s["source_id"] for s in suggestions] == [str(row["id"]) for row in rows]
    likeliest = [max(s["probabilities"], key=s["probabilities"].get) for s in suggestions]
    assert np.mean([label == row["attack_cat"] for label, row in zip(likeliest, rows, strict=True)]) > 0.98
    profile = load_profile("unsw")
    for suggestion, label in zip(suggestions[::45], likeliest[::45], strict=True):
        shown = suggestion["shown"]
        opened = [name for group in suggestion["plan"] for name in profile.groups[group].features]
        assert sorted(shown["features"]) == sorted([*profile.initial, *opened])
        margins = [shown["base"][name] + sum(shown["evidence"][name]) for name in shown["probabilities"]]
        assert softmax(margins) == pytest.approx(list(shown["probabilities"].values()), abs=1e-4)
        assert max(shown["probabilities"], key=shown["probabilities"].get) == label
        assert suggestion["risk"] == pytest.approx(1 - suggestion["probabilities"]["Normal"], abs=1e-5)
    assert trained.export("suggestions") == []


def test_a_line_on_standard_input_is_answered_while_the_pipe_stays_open(trained):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with trained.start("enrich", "-", "--profile", "unsw", **pipes) as process:
        for row in flows(2):
            process.stdin.write(ndjson([row]))
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["source_id"] == str(row["id"])
    assert process.returncode == 0


def test_a_bad_row_is_reported_by_line_and_cannot_write_to_the_terminal(tmp_path):
    rows = flows(3)
    rows[1]["sbytes"] = "\x1b[2Jlots"
    result = Home(tmp_path).run("enrich", write_csv(tmp_path / "new.csv", rows), "--profile", "unsw")
    assert [(s["source_id"], s["plan"], s["risk"]) for s in json_lines(result.stdout)] == [
        ("1", None, None),
        ("3", None, None),
    ]
    assert "new.csv:3: sbytes" in result.stderr
    assert "\x1b" not in result.stderr


def test_a_file_for_another_profile_is_refused_with_what_it_lacks(tmp_path):
    result = Home(tmp_path).run("enrich", write_csv(tmp_path / "new.csv", flows(3)), "--profile", "hikari", status=1)
    assert "flow_duration" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("file", "profile", "rows"), [("unsw/raw-head-3000.csv", "unsw", 3000), ("hikari/hikari-head-24.csv", "hikari", 24)]
)
def test_the_published_files_are_read_whole(trained, data, file, profile, rows):
    suggestions = json_lines(trained.run("enrich", data / file, "--profile", profile).stdout)
    assert len({suggestion["id"] for suggestion in suggestions}) == rows


def imported_by(code):
    result = subprocess.run([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True)
    assert result.returncode == 0, result.stderr
    return set(result.stdout.decode().split())


def test_help_imports_nothing_heavy():
    assert not imported_by("from nextlook.cli import build_app; build_app()") & {"numpy", "faust", "fastapi"}


def test_serving_imports_no_training_library():
    code = """
import nextlook.feeds, nextlook.server, streams.enrichment
from records import discovery
from nextlook import jobs
from nextlook.api import routes
discovery.modules_of(jobs), discovery.modules_of(routes)"""
    assert not imported_by(code) & {"torch", "xgboost", "lightgbm", "shap"}
