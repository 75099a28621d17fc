import json
import re
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.files import read_file
from features.details import details
from features.parsing import AlertParser
from records.base import now_ms
from records.messages import Message
from records.profile import Profile
from records.profile_files import load_profile
from tests.support.siem import START, derive, elastic, eve, parse, wazuh


def read(path, profile):
    profile = load_profile(profile)
    parsed = AlertParser(profile).parse([m for batch in read_file(path, profile) for m in batch], now_ms())
    assert parsed.dead == []
    assert len({event.id for event in parsed.events.items}) == len(parsed.events)
    return parsed


def records(path):
    if not path.read_text().startswith("#"):
        return [json.loads(line) for line in path.read_text().splitlines()]
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    names = next(line[1:] for line in lines if line[0] == "#fields")
    return [dict(zip(names, line, strict=True)) for line in lines if not line[0].startswith("#")]


def samples(data, folder):
    paths = sorted((data / "formats" / folder).iterdir())
    assert len(paths) >= 2
    return paths


def instant(text):
    return pytest.approx(datetime.fromisoformat(text).timestamp(), abs=1e-5, rel=0)


def test_suricata_samples(data):
    for path in samples(data, "suricata"):
        parsed, alerts = read(path, "suricata"), [record for record in records(path) if "alert" in record]
        assert parsed.skipped == len(records(path)) - len(alerts)
        for event, alert in zip(parsed.events.items, alerts, strict=True):
            assert event.time == instant(alert["timestamp"])
            assert event.source_id == (str(alert["flow_id"]) if "flow_id" in alert else None)
            assert event.rule == f"1:{alert['alert']['signature_id']}"
            assert event.severity == pytest.approx((4 - alert["alert"]["severity"]) / 3, abs=1e-3)
            assert list(event.entities.values()) == [alert[end] for end in ("src_ip", "dest_ip") if end in alert]


def test_zeek_samples(data):
    for path in samples(data, "zeek"):
        parsed, connections = read(path, "zeek"), [record for record in records(path) if "conn_state" in record]
        assert parsed.skipped == len(records(path)) - len(connections)
        for event, record in zip(parsed.events.items, connections, strict=True):
            assert event.time == (instant(record["ts"]) if "T" in str(record["ts"]) else float(record["ts"]))
            assert event.source_id == record["uid"]
            assert event.entities == {"source": record["id.orig_h"], "destination": record["id.resp_h"]}


def test_wazuh_samples(data):
    for path in samples(data, "wazuh"):
        for event, alert in zip(read(path, "wazuh").events.items, records(path), strict=True):
            own = alert.get("data", {})
            assert event.time == instant(alert.get("timestamp") or alert["@timestamp"])
            assert event.source_id == alert["id"]
            assert event.entities["host"] == alert["agent"].get("ip", alert["agent"]["name"])
            assert event.entities.get("source") == own.get("srcip", own.get("src_ip"))
            assert event.entities.get("user", "") == own.get("srcuser", own.get("dstuser", "")).strip("<>")
            assert ":" not in event.entities.get("destination", "")
            if alert["rule"]["id"] == "86601":
                inner = own["alert"]["signature_id"], own["alert"]["severity"]
            elif alert["rule"]["id"] in ("20100", "20101"):
                inner = own["id"].split(":")[1], re.search(r"Priority: (\d)", alert["full_log"])[1]
            else:
                assert (event.rule, round(event.severity * 15)) == (alert["rule"]["id"], alert["rule"]["level"])
                continue
            assert (event.rule, round(4 - event.severity * 3)) == (f"1:{inner[0]}", int(inner[1]))


def test_elastic_samples_read_the_same_dotted_or_nested(data):
    dotted, nested = (read(path, "elastic").events for path in samples(data, "elastic-security"))
    assert [event.id for event in dotted.items] == [event.id for event in nested.items]
    assert dotted.table.words == nested.table.words
    for event, alert in zip(nested.items, records(samples(data, "elastic-security")[0]), strict=True):
        assert (event.time, event.source_id) == (instant(alert["@timestamp"]), alert["kibana.alert.uuid"])
        assert (event.rule, event.severity) == (alert["kibana.alert.rule.rule_id"], 0.5)
    assert [event.entities for event in nested.items] == [{"host": "host-fwarau82er", "user": "user1"}, {}]


def test_ocsf_samples(data):
    for path in samples(data, "ocsf"):
        for event, finding in zip(read(path, "ocsf").events.items, records(path), strict=True):
            assert event.time == finding["time"] / (1000 if finding["time"] > 1e11 else 1)
            assert event.source_id == finding["finding_info"]["uid"]
            resource, evidence = finding["resources"][0], finding.get("evidences", [{"src_endpoint": {"ip": None}}])
            assert event.entities["host"] == (resource.get("uid") or resource["name"]).lower()
            assert event.entities.get("source") == evidence[0]["src_endpoint"]["ip"]


def reading(record, profile):
    """All that is read from one record, but for its ids."""
    events = parse([record], profile).events
    (event,) = events.items
    return event.time, event.title, event.rule, event.severity, event.entities, events.table.rows(events.table.names)


def as_hit(alert):
    return {"_index": "wazuh-alerts", "_id": f"x{alert['id']}", "_score": None, "sort": [1], "_source": alert}


def hits_as_csv(alerts):
    header = ["_index", "_id", "_source.id", "_source.timestamp", "_source.rule.id"]
    rows = [["wazuh-alerts", "x", alert["id"], alert["timestamp"], alert["rule"]["id"]] for alert in alerts]
    return "\n".join(map(",".join, [header, *rows]))


@pytest.mark.parametrize(
    "export",
    [
        lambda alerts: "\n".join(json.dumps(as_hit(alert)) for alert in alerts),
        lambda alerts: json.dumps([as_hit(alert) for alert in alerts], indent=2),
        lambda alerts: json.dumps({"took": 1, "hits": {"hits": [as_hit(alert) for alert in alerts]}}, indent=2),
        lambda alerts: json.dumps([{"_index": "i", "fields": {k: [v] for k, v in a.items()}} for a in alerts]),
        hits_as_csv,
    ],
    ids=["lines", "array", "answer", "fields", "csv"],
)
def test_an_export_of_search_hits_holds_the_same_alerts(export, tmp_path):
    alerts = [wazuh(1), wazuh(2)]
    (path := tmp_path / "export").write_text(export(alerts))
    assert [event.id for event in read(path, "wazuh").events.items] == [e.id for e in parse(alerts).events.items]


def test_a_profile_may_still_name_the_fields_of_a_hit(tmp_path):
    (profile := tmp_path / "own.toml").write_text('label.benign = ["ok"]\ninitial."_source.rule.level" = "Level"')
    (path := tmp_path / "export").write_text(json.dumps(as_hit(wazuh(1))))
    assert read(path, str(profile)).events.table.column("_source.rule.level") == [5]


def test_a_code_in_scientific_notation_is_that_code():
    rules = [799, "7.99e2", "7.99E+02", "8E+02", "12e3", "8e2", "7.995e2"]
    read_as = [event.rule for event in parse([wazuh(1, rule=rule) for rule in rules]).events.items]
    assert read_as == ["799", "799", "799", "800", "12e3", "8e2", "7.995e2"]


def test_zeek_with_underscores_for_dots():
    record = {"ts": START, "uid": "C1", "proto": "tcp", "conn_state": "SF"}
    record |= {"id.orig_h": "10.0.0.1", "id.resp_h": "192.0.2.1", "id.resp_p": 443}
    assert reading({name.replace(".", "_"): value for name, value in record.items()}, "zeek") == reading(record, "zeek")


def test_elastic_before_version_8():
    rule = {"name": "A rule", "rule_id": "r1", "severity": "high"}
    signal = {"@timestamp": START, "host": {"name": "web-1"}, "event": {"kind": "signal"}, "signal": {"rule": rule}}
    assert reading(signal, "elastic") == reading(elastic("u1", START), "elastic")


def test_hikari_2022_names_its_label_otherwise():
    row = dict.fromkeys(load_profile("hikari").initial, 1) | {"attack_category": "Benign"}
    assert parse([row], "hikari", labels=True).labels == ["Benign"]


def test_ocsf_1_0_and_prowler_4():
    about, rest = {"uid": "f1", "title": "Open bucket", "types": ["Exposure"]}, {"severity_id": 4, "activity_id": 1}
    today = reading({"class_uid": 2004, "time": START, "finding_info": about} | rest, "ocsf")
    assert reading({"class_uid": 2001, "time": START, "finding": about} | rest, "ocsf") == today
    assert reading({"class_uid": 2004, "event_time": START, "finding_info": about} | rest, "ocsf") == today


@pytest.mark.parametrize(
    "field",
    [
        "office365.UserId",
        "office365.ClientIP",
        "aws.userIdentity.arn",
        "win.eventdata.subjectUserName",
        "win.eventdata.image",
        "win.system.computer",
    ],
)
def test_a_wazuh_verdict_cannot_cover_another_user_program_or_machine(field):
    alerts = [wazuh(number, **{field: value}) for number, value in enumerate(["one", "one", "other"])]
    first, repeat, other = (event.stack for event in derive(alerts).items)
    assert first == repeat != other


def test_closing_or_shipping_an_alert_does_not_change_its_id():
    opened = elastic("u1", START)
    closed = elastic("u1", START, status="closed", reason="false_positive") | {"agent": {"type": "filebeat"}}
    assert len({event.id for event in parse([opened, closed], "elastic").events.items}) == 1
    from_file = wazuh(1)
    indexed = {
        "@timestamp": from_file["timestamp"].replace("Z", ".000+0000"),
        "_id": "x",
        **wazuh(1),
        "timestamp": None,
    }
    assert len({event.id for event in parse([from_file, indexed]).events.items}) == 1


def test_wazuh_alerts_that_share_an_id_stay_apart():
    long = "x" * 2000
    alerts = [wazuh(0) | {"full_log": long + ending} for ending in "ab"] + [wazuh(0, rule="1")]
    events = parse(alerts).events.items
    assert len({event.id for event in events}) == 3
    assert events[0].source_id == f"{START}.0"


ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=4,
)
WRITABLE = [
    "srcip",
    "srcuser",
    "dstip",
    "url",
    "id",
    "dest_port",
    "src_port",
    "alert",
    "http",
    "flow",
    "win",
    "command",
]


@given(st.dictionaries(st.sampled_from(WRITABLE), ODD, min_size=3), st.sampled_from(["5710", "86601", "20101"]), ODD)
def test_nothing_written_into_a_field_keeps_an_alert_out(fields, rule, log):
    odd = json.dumps(wazuh(2, rule=rule, **fields) | {"full_log": log}).encode()
    events = derive([wazuh(1), odd, wazuh(3)])
    assert [event.source_id[-1] for event in events.items] == ["1", "2", "3"]
    assert all(event.queued for event in events.items)
    assert events.from_bytes(events.to_bytes(), load_profile("wazuh")).items == events.items
    details(load_profile("wazuh"), events.items[1].raw)


@pytest.mark.parametrize(
    "odd", [b'"\xff\xfe"', b'"\\ud800"', b'"a\x00\tb"', b"1e999", b"NaN", b"9" * 5000, b"[" * 500 + b"]" * 500], ids=len
)
def test_bytes_that_json_forbids_are_mended(odd):
    line = json.dumps(wazuh(1, url="ODD", srcip="192.0.2.1")).encode().replace(b'"ODD"', odd)
    (event,) = parse([line]).events.items
    assert event.entities["source"] == "192.0.2.1"
    assert json.loads(event.raw.decode())["id"] == f"{START}.1"


def test_a_damaged_line_costs_only_itself():
    parsed = parse([wazuh(1), json.dumps(wazuh(2)).encode()[:40], {"hello": 1}, wazuh(4)])
    assert len(parsed.events) == 2
    assert [(letter.place, letter.cause[:8]) for letter in parsed.dead] == [
        ("line 2", "not JSON"),
        ("line 3", "lacks ti"),
    ]


def test_a_bad_cell_of_a_table_is_still_refused():
    row = {"timestamp": "01/02/2024 10:00", "rule.id": "5710"}
    (letter,) = AlertParser(load_profile("wazuh")).parse([Message(row, "a.csv:2", "s")], 0).dead
    assert "ambiguous" in letter.cause


def test_a_log_cannot_pose_as_a_mild_suricata_alert():
    (event,) = parse([wazuh(1, level=12, alert={"gid": 1, "signature_id": 7, "severity": 4})]).events.items
    assert (event.rule, event.severity) == ("5710", 0.8)


def test_a_key_in_other_letters_cannot_forge_an_identity():
    alerts = [elastic("real", START), {"Kibana.Alert.UUID": "real"} | elastic("other", START)]
    assert [event.source_id for event in parse(alerts, "elastic").events.items] == ["real", "other"]


def test_a_record_is_skipped_only_if_it_plainly_is_no_alert():
    parsed = parse([eve(flow=n, event_type=kind) for n, kind in enumerate(["flow", "ALERT", {}, "-"])], "suricata")
    assert ([event.source_id for event in parsed.events.items], parsed.skipped) == (["1", "2", "3"], 1)


@pytest.mark.parametrize("placeholder", ["-", "", " ", "(null)", "unknown", None, {}, [], {"a": 1}])
def test_placeholders_link_nothing(placeholder):
    alerts = [eve(n, n, src_ip=placeholder, dest_ip=placeholder) for n in range(2)]
    events = derive(alerts, profile="suricata")
    assert [(event.entities, event.stack) for event in events.items] == [({}, None)] * 2
    assert events.table.column("source_hour") == [None, None]


def test_details_are_text_and_the_link_keeps_its_host():
    content = load_profile("wazuh").model_dump()
    content["display"]["link"] = "https://siem.example/alert?id={id}"
    alert = wazuh(1, url="/<script>") | {"id": "1&x=/@evil", "full_log": "a line"}
    alert["rule"]["mitre"] = {"id": ["T1110", "T1548.003", "javascript:"]}
    found = details(Profile.model_validate(content), json.dumps(alert).encode())
    assert (found.fields["Log line"], found.fields["URL"]) == ("a line", "/<script>")
    assert found.techniques["T1548.003"] == "https://attack.mitre.org/techniques/T1548/003/"
    assert list(found.techniques) == ["T1110", "T1548.003"]
    assert found.link == "https://siem.example/alert?id=1%26x%3D%2F%40evil"
