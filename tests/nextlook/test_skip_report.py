import json

import numpy as np
import pytest
from typer.testing import CliRunner

from connectors.tables.events import EVENTS
from connectors.triage.feedback import add_verdicts
from nextlook.cli import build_app
from nextlook.runtime import Runtime
from policies.skipping import attacks_needed, safe_threshold
from records.feedback import Verdict


def test_the_bound_holds_as_often_as_it_says_and_is_not_slack():
    """Risks are uniform, so a threshold misses exactly its own value."""
    thresholds = [safe_threshold(risks, 0.05, 0.9) for risks in np.random.default_rng(0).random((2000, 150))]
    assert np.mean([threshold.risk > threshold.bound for threshold in thresholds]) == pytest.approx(0.1, abs=0.02)
    assert 0.04 < thresholds[0].bound <= 0.05


@pytest.mark.parametrize(("miss_rate", "needed"), [(0.05, 59), (0.0136, 219)])
def test_the_fewest_attacks_that_give_a_bound(miss_rate, needed):
    assert attacks_needed(miss_rate, 0.95) == needed
    assert safe_threshold([0.5] * (needed - 1), miss_rate, 0.95) is None
    assert safe_threshold([0.5] * needed, miss_rate, 0.95).missed == 0


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Ten open rows, and 60 attacks among 100 random verdicts, beside verdicts that must not count."""
    monkeypatch.setenv("NEXTLOOK_HOME", str(tmp_path))
    judged = [(0.45 + n / 200, "true_positive", "random") for n in range(60)] + [(0.1, "false_positive", "random")] * 40
    judged += [(0.01, "true_positive", "riskiest"), (None, "true_positive", "random"), (0.0, "true_positive", "random")]
    rows = [{"id": f"j{n}", "risk": risk, "status": "judged"} for n, (risk, _, _) in enumerate(judged)]
    rows += [
        {"id": f"o{n}", "risk": n / 10, "status": "open", "reserved": None if n else "severity"} for n in range(10)
    ]
    said = {"profile": "wazuh", "analyst": "ana"}
    verdicts = [Verdict(event=f"j{n}", label=c, slot=slot, recorded=1, **said) for n, (_, c, slot) in enumerate(judged)]
    with Runtime() as runtime:
        runtime.store.add(EVENTS, [row | {"profile": "wazuh", "head": True} for row in rows])
        add_verdicts(runtime.store, [*verdicts, Verdict(event="j102", action="withdraw", slot="random", **said)])
    return lambda *options: CliRunner().invoke(build_app(), ["report", *options])


def test_only_the_random_sample_sets_the_threshold_and_kept_places_are_never_skipped(report):
    found = json.loads(report("--json").stdout)
    assert [found[name] for name in ("sampled", "attacks", "skippable", "open_rows")] == [100, 60, 4, 10]
    assert found["threshold"] == {"risk": 0.45, "missed": 0, "bound": pytest.approx(1 - 0.05 ** (1 / 60))}
    assert "4 rows (40.0% of the queue) could be skipped" in report().stdout


def test_with_too_little_evidence_it_says_how_much_it_needs(report):
    text = report("--profile", "wazuh", "--miss-rate", "1.36%").stdout
    assert "Too little evidence" in text
    assert "takes 219 attacks" in text
    assert "about 266 more verdicts" in text
    assert report("--miss-rate", "5").exit_code == 2
