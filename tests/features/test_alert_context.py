from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features import trackers
from features.alert_context import AlertContext
from features.assets import Assets
from features.memory import Timeline
from records.errors import NextlookError
from records.feedback import Verdict
from records.profile_files import load_profile
from tests.support.siem import START, derive, eve, mixed_alerts, parse, wazuh

WAZUH = load_profile("wazuh")
HOUR, DAY = 3600, 86_400


def said(event, at, label="true_positive", analyst="ana", action="label"):
    about = {"rule": "5710", "entities": ("host:10.0.0.5",), "recorded": (START + at) * 1000}
    return Verdict(event=event, profile="wazuh", analyst=analyst, label=label, action=action, **about)


def heads(alerts, profile="wazuh"):
    """For each alert, the place of its stack's first alert."""
    events = derive(alerts, profile=profile).items
    return [[event.id for event in events].index(event.stack or event.id) for event in events]


@given(st.lists(st.tuples(st.integers(0, 3 * HOUR), st.sampled_from("abc"), st.sampled_from("12")), max_size=30))
def test_features_count_what_came_earlier_in_whatever_order_it_arrives(alerts):
    table = derive(wazuh(n, at, rule, host=host) for n, (at, rule, host) in enumerate(alerts)).table
    for row, (now, rule, host) in enumerate(alerts):
        earlier = [(now - at, r) for at, r, h in alerts[:row] if at <= now and h == host]
        assert table.column("host_hour")[row] == sum(gap < HOUR for gap, _ in earlier)
        assert table.column("host_rules")[row] == len({r for gap, r in earlier if gap < HOUR})
        assert table.column("host_rule_gap")[row] == min((gap for gap, r in earlier if r == rule), default=7 * DAY)
        assert table.column("rule_new")[row] == all(r != rule or at > now for at, r, _ in alerts[:row])


def test_batches_and_snapshots_change_nothing():
    alerts = list(mixed_alerts(1500, gap=3))
    Random(0).shuffle(late := alerts[600:700])
    alerts[600:700] = late
    whole, context, parts = derive(alerts), AlertContext(WAZUH), []
    for start in range(0, len(alerts), 137):
        snapshot, context = context.snapshot(), AlertContext(WAZUH)
        context.restore(snapshot)
        parts.append(derive(alerts[start : start + 137], context))
    joined = whole.concatenate(parts)
    np.testing.assert_array_equal(joined.table.numbers, whole.table.numbers)
    assert [(e.stack, e.novelty) for e in joined.items] == [(e.stack, e.novelty) for e in whole.items]


def test_a_busy_timeline_stays_small_and_close_and_never_counts_early():
    line, times = Timeline(), np.cumsum(np.random.default_rng(0).exponential(4, 30_000))
    for time in times.tolist():
        line.add(time)
    assert len(line) <= 512
    for window in (60, 600, HOUR, DAY):
        counted = line.total(times[-1]) - line.total(times[-1] - window)
        assert counted == pytest.approx(np.sum(times > times[-1] - window), rel=0.1)
    assert all(line.total(time) <= place + 1 for place, time in enumerate(times.tolist()))


def test_a_verdict_counts_from_when_it_was_given_until_it_is_changed():
    context = AlertContext(WAZUH)
    context.observe([said("a", 100), said("b", 200, "false_positive"), said("a", 250, analyst="bo")])
    context.observe([said("b", 300, "benign_positive"), said("b", 400, None, action="withdraw")])
    context.observe([said("a", 500, None, action="withdraw"), said("a", 600, None, "bo", "withdraw")])
    table = derive((wazuh(at, at) for at in (100, 101, 201, 301, 401, 501, 601, 150)), context).table
    assert table.column("rule_verdicts") == [0, 1, 2, 2, 1, 1, 0, 1]
    assert table.column("rule_true") == [None, 1, 0.5, 0.5, 1, 1, None, 1]
    short = [label and label[0] for label in table.column("host_verdict")]
    assert short == [None, "t", "f", "b", "t", "t", None, "t"]


def test_a_later_opinion_does_not_replace_ground_truth():
    context = AlertContext(WAZUH)
    context.observe([said("a", 1).model_copy(update={"ground_truth": True}), said("a", 2, "false_positive", "bo")])
    assert derive([wazuh(1, 3)], context).table.column("rule_true") == [1]


@pytest.mark.parametrize("time", ["2999-01-01T00:00:00Z", "not a time"])
def test_a_future_or_unreadable_time_moves_no_window_and_ends_no_stack(time):
    events = derive([wazuh(1, 0), wazuh(2) | {"timestamp": time}, wazuh(3, 10)])
    assert events.table.column("host_hour") == [0, 1, 2]
    assert len({event.stack for event in events.items}) == 1


def test_history_that_is_read_again_counts_once():
    context = AlertContext(WAZUH)
    alerts = [wazuh(n, n) for n in range(3)]
    assert derive([*alerts, *alerts, wazuh(3, 3)], context).table.column("host_hour") == [0, 1, 2, 0, 1, 2, 3]


def test_a_flood_of_addresses_is_forgotten_and_takes_nothing_else_with_it(monkeypatch):
    monkeypatch.setattr(trackers, "_ROOM", 1000)
    context = AlertContext(WAZUH)
    context.observe([said("a", -1)])
    derive([wazuh(0, 0, "rare", host="quiet")], context)
    derive((wazuh(n, 1, srcip=f"11.0.{n // 256}.{n % 256}") for n in range(1, 2000)), context)
    table = derive(
        [wazuh(-1, 2, srcip="11.0.0.1"), wazuh(-2, 2, "rare", host="quiet", srcip="11.0.7.200")], context
    ).table
    assert table.column("source_hour") == [0, 1]
    assert (table.column("host_hour"), table.column("rule_verdicts")) == ([1999, 1], [1, 0])


def test_a_person_can_be_forgotten():
    context = AlertContext(WAZUH)
    derive([wazuh(1, srcuser="Dana.Example"), wazuh(2, srcuser="lee"), wazuh(4, srcuser="CORP\\dana.example")], context)
    assert b"dana.example" in context.snapshot()
    context.forget("dana.example")
    assert b"dana.example" not in context.snapshot()
    assert derive([wazuh(3, srcuser="lee")], context).table.column("user_hour") == [1]


def test_a_snapshot_serves_a_changed_profile():
    context = AlertContext(WAZUH)
    derive([wazuh(1, rule="1:2001219", srcip="198.51.100.7")], context)
    other = AlertContext(load_profile("suricata"))
    other.restore(context.snapshot())
    table = derive([eve(1)], other, "suricata").table
    assert [table.column(name) for name in ("source_hour", "destination_hour")] == [[1], [0]]


def test_a_stack_ends_after_a_quiet_hour_or_a_day():
    assert heads(wazuh(at, at) for at in (0, HOUR, 2 * HOUR + 1, 30)) == [0, 0, 2, 0]
    assert heads(wazuh(n, n * 1800) for n in range(51)) == [0] * 49 + [49] * 2


def test_an_alert_unlike_a_stack_stays_out_of_it():
    others = [{"rule": "1"}, {"host": "10.0.0.6"}, {"level": 12}, {"srcip": "192.0.2.1"}, {"dstuser": "root"}]
    assert heads([wazuh(0), *(wazuh(n, **other) for n, other in enumerate(others, 1)), wazuh(9)]) == [*range(6), 0]


def test_a_clients_alerts_stack_whichever_way_the_packet_went():
    out = {"src_ip": "10.0.0.5", "dest_ip": "203.0.113.1"}
    back = {"src_ip": "203.0.113.2", "src_port": 443, "dest_ip": "10.0.0.5"}
    alerts = [eve(0, 1, **out), eve(1, 2, **back), eve(2, 3, **out | {"dest_ip": "10.0.0.9"}), eve(3, 4)]
    assert heads(alerts, "suricata") == [0, 0, 2, 3]


def test_the_narrowest_asset_counts():
    rows = [
        {"Asset": "10.0.0.0/8", "Criticality": "Low", "Role": "office"},
        {"Asset": "10.0.0.4/30", "Criticality": "High", "Role": ""},
        {"Asset": "DB-1", "Criticality": "critical"},
    ]
    context = AlertContext(WAZUH, Assets(WAZUH, [("assets.csv", row) for row in rows]))
    hosts = ["10.0.0.5", "10.9.9.9", "::ffff:10.0.0.6", "db-1", "8.8.8.8"]
    table = context.derive(parse(wazuh(n, host=host, srcip=host) for n, host in enumerate(hosts)).events).table
    assert table.column("host_criticality") == ["high", "low", "high", "critical", None]
    assert table.column("host_role") == ["office"] * 3 + [None] * 2
    assert table.column("source_network") == ["private"] * 3 + [None, "public"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [({"host": "a"}, "column named asset")]
    + [({"asset": name}, "not one address") for name in ("10.0.0.0/40", "fd00::/200", "10.1.*.*", "10.0.0.1-10.0.0.9")],
)
def test_a_faulty_asset_is_named(row, cause):
    with pytest.raises(NextlookError, match=f"assets.csv:2: .*{cause}"):
        Assets(WAZUH, [("assets.csv:2", row)])


def test_an_assets_number_is_read_as_any_other_or_refused():
    content = WAZUH.model_dump()
    content["initial"]["worth"] = {"derive": {"kind": "asset", "by": "host", "column": "worth"}}
    profile = WAZUH.model_validate(content)
    rows = [("assets.csv:2", {"asset": f"h{n}", "worth": cell}) for n, cell in enumerate(["1 500", 0, "n/a"])]
    assert [Assets(profile, rows).cell(f"h{n}", "worth") for n in range(3)] == ["1500.0", "0.0", None]
    with pytest.raises(NextlookError, match=r"assets\.csv:2: '2,5' is not a number"):
        Assets(profile, [("assets.csv:2", {"asset": "h", "worth": "2,5"})])
