import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from records.profile_files import load_profile
from studies.simulated_mail import DOMAIN, Company
from tests.support.flows import flows, write_csv
from tests.support.service import Home, json_lines, ndjson
from tests.support.siem import mixed_alerts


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


def test_stream_context_gives_the_same_lines_on_any_number_of_cores(tmp_path):
    home, alerts = Home(tmp_path), list(mixed_alerts(7000))
    (tmp_path / "past.jsonl").write_bytes(ndjson(alerts[:400]))
    (tmp_path / "new.jsonl").write_bytes(ndjson([*alerts[400:5000], "no alert", *alerts[5000:]]))
    home.run("train", tmp_path / "past.jsonl", "-p", "wazuh", "--method", "fixed")
    spread = home.run("enrich", tmp_path / "new.jsonl", "-p", "wazuh")
    assert [s["source_id"] for s in json_lines(spread.stdout)] == [alert["id"] for alert in alerts[400:]]
    assert "new.jsonl:4601" in spread.stderr
    one_core = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))])
    with home.start(
        "enrich", tmp_path / "new.jsonl", "-p", "wazuh", stdout=subprocess.PIPE, preexec_fn=one_core
    ) as one:
        assert one.stdout.read().decode() == spread.stdout


def test_emails_before_a_break_in_the_file_are_printed(tmp_path):
    (tmp_path / "cut.json").write_text(json.dumps(list(Company(senders=20).mail(50, others=0))).removesuffix("]"))
    home = Home(tmp_path, {"NEXTLOOK_EMAIL__INTERNAL_DOMAINS": DOMAIN})
    result = home.run("enrich", tmp_path / "cut.json", "-p", "email", status=1)
    assert "cut short" in result.stderr
    assert len(json_lines(result.stdout)) == 50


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
