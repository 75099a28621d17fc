import pytest
from typer.testing import CliRunner

from nextlook.cli import build_app
from nextlook.runtime import Runtime
from records.errors import NextlookError
from records.profile_files import load_profile
from tests.support.loop import alerts
from tests.support.mail import mail, trace
from tests.support.service import ndjson
from tests.support.siem import eve, write_rows


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("NEXTLOOK_HOME", str(tmp_path))

    def run(*arguments):
        return CliRunner().invoke(build_app(), ["profile", *map(str, arguments)], catch_exceptions=False).stdout

    return run


def drafted(run, sample, folder):
    (path := folder / "drafted.toml").write_text(run("init", sample))
    return path


def test_a_draft_finds_the_parts_of_an_alert_and_leaves_out_what_would_leak(run, tmp_path):
    rows = [
        {
            "Row": n,
            "AlertId": f"a-{n}",
            "CreatedAt": f"2024-03-01T10:{n:02}:00Z",
            "RuleName": f"Rule {n % 3}",
            "Severity": ["Low", "High"][n % 2],
            "Hostname": f"pc-{n % 2}",
            "SourceIP": f"10.0.0.{n % 2}",
            "SourcePort": 40_000 - n,
            "Peer": f"10.1.0.{n % 4}",
            "Sequence": 7 * n,
            "Bytes": n % 7,
            'Odd "name"\x7f': "x",
            "Verdict": ["Benign", "Malicious"][n % 2],
            "Resolution": "fixed",
        }
        for n in range(40)
    ]
    path = drafted(run, sample := write_rows(tmp_path / "alerts.csv", rows), tmp_path)
    profile = load_profile(str(path))
    assert profile.read.keys() == {"RuleName", "Severity", "Bytes", 'Odd "name"\x7f'}
    assert profile.event.entities == {"host": ("Hostname",), "source": ("SourceIP",)}
    assert (profile.label.field, profile.label.benign) == (("Verdict",), ("Benign",))
    shown = run("check", sample, "--profile", path)
    assert "2024-03-01T10:01:00Z  id=a-1  rule=Rule 1  severity=0.75  host=pc-1  source=10.0.0.1" in shown
    assert "40 events with 40 different ids, in 6 stacks" in shown


@pytest.mark.parametrize(
    "sample",
    [
        "suricata/eve-alerts-wrccdc2018.jsonl",
        "zeek/conn.log",
        "wazuh/alerts.json",
        "elastic-security/alerts-nested-derived.jsonl",
        "ocsf/detection-finding-prowler.jsonl",
        "../hikari/hikari-head-24.csv",
    ],
)
def test_a_draft_reads_its_own_sample(run, data, tmp_path, sample):
    sample = data / "formats" / sample
    assert " and 0 cannot be read" in run("check", sample, "--profile", drafted(run, sample, tmp_path))


def test_check_counts_everything_and_prints_no_control_character(run, tmp_path):
    (path := tmp_path / "eve.json").write_bytes(
        ndjson([eve(src_ip="\x1b[2J[red]"), eve(event_type="dns")]) + b"{oops\n"
    )
    shown = run("check", path, "--profile", "suricata")
    assert "1 records are not events of suricata, and 1 cannot be read" in shown
    assert "eve.json:3: not JSON" in shown
    assert "\x1b" not in shown
    assert "[red]" in shown


def test_a_file_with_no_header_is_not_drafted(run, tmp_path):
    (path := tmp_path / "flows.csv").write_text("10.0.0.1,53,udp,0.5\n10.0.0.2,80,tcp,0.7\n")
    with pytest.raises(NextlookError, match="first row is data"):
        run("init", path)


def test_check_counts_outbound_email_and_names_a_wrong_domain(run, tmp_path, monkeypatch):
    records = [*trace(mail(1, to=["a@partner.example", "b@partner.example"])), mail(2, to="colleague@example.com")]
    (path := tmp_path / "mail.jsonl").write_bytes(ndjson(records))
    monkeypatch.setenv("NEXTLOOK_EMAIL__INTERNAL_DOMAINS", "example.com")
    assert "3 records of email, of which the outbound make:\n1 events" in run("check", path, "--profile", "email")
    monkeypatch.setenv("NEXTLOOK_EMAIL__INTERNAL_DOMAINS", "exmple.com")
    with pytest.raises(NextlookError, match="INTERNAL_DOMAINS"):
        run("check", path, "--profile", "email")


def test_a_shared_profile_can_give_way_to_the_built_in_one_again(run, tmp_path):
    (path := tmp_path / "wazuh.toml").write_text('extends = "wazuh"')
    with Runtime(tmp_path) as runtime:
        runtime.share_profile(str(path))
    assert "wazuh         shared through the store" in run("list")
    run("unshare", "wazuh")
    assert "wazuh         built in" in run("list")


def test_labels_that_would_all_count_as_attacks_are_refused(young):
    records = [alert | {"label": str(number % 2)} for number, alert in enumerate(alerts(20, 1))]
    with pytest.raises(NextlookError, match="'0', '1' would all count as attacks"):
        young.train(records)


@pytest.mark.parametrize(
    ("addition", "cause"),
    [
        ('[initial]\nx = { derive = { kind = "count", by = "tenant" } }', "goes by tenant"),
        ('[initial]\nx = { derive = { kind = "count", by = "host", within = "1 week" } }', "not a length of time"),
        ('[initial]\nx = { derive = { kind = "network", by = "host" } }', 'set type = "category"'),
        ('[initial]\nx = { derive = { kind = "verdicts", by = "host", label = "bad" } }', "not in label.classes"),
        ('[computed]\ny = { from = "label" }\n[initial]\nx = { from = "y" }', "x reads the label"),
        ('[event.entities]\nuser = "label"', "user reads the label"),
        ('[computed]\ny = { from = "y" }', "must be computed before"),
        ('[computed]\ny = { from = "a", pattern = "(" }', "regular expression"),
        ('[display]\nlink = "https://{host}/alert"', "display.link"),
    ],
)
def test_a_mistake_in_a_profile_is_named(tmp_path, addition, cause):
    (path := tmp_path / "mine.toml").write_text(f'extends = "wazuh"\n{addition}')
    with pytest.raises(NextlookError, match=cause):
        load_profile(str(path))
