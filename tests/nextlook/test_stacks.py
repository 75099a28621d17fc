import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import orjson
import pytest

from connectors.tables.events import EVENTS
from connectors.triage import stacks
from connectors.triage.placement import place
from connectors.triage.queue import queue
from nextlook.jobs import rescoring
from nextlook.upkeep.room import Room
from records.access import Role
from records.base import now_ms
from records.errors import NextlookError
from streams.suggestions import suggest
from tests.support.siem import Shift, Soc, ait_alerts, derive, eve, messages, wazuh


@pytest.fixture
def soc(tmp_path):
    soc = Soc(tmp_path)
    with soc.runtime:
        yield soc


def repeats(first, last):
    return [wazuh(number, number) for number in range(first, last)]


def a_moment():
    time.sleep(0.002)
    moment = now_ms()
    time.sleep(0.002)
    return moment


def test_a_verdict_covers_only_what_the_stack_held_when_it_was_opened(tmp_path, store):
    soc = Soc(tmp_path, store)
    held, opened, later = soc.send(repeats(0, 3)), a_moment(), soc.send(repeats(3, 5))
    assert soc.queue() == {held[0]: 5}
    soc.judge(held[0], opened=opened)
    assert soc.column("verdict", held + later) == ["false_positive"] * 3 + [None] * 2
    later += soc.send(repeats(5, 6))
    assert soc.queue() == {later[0]: 3}
    assert [orjson.loads(document)["stack"] for document in soc.column("suggestion", later)] == [later[0]] * 3
    soc.judge(held[0], "true_positive")
    assert soc.column("verdict", held + later) == ["true_positive"] * 3 + [None] * 3
    soc.judge(held[0], None, action="withdraw")
    assert soc.queue() == {held[0]: 3, later[0]: 3}
    assert soc.column("status", held) == ["open"] * 3


def test_an_alert_in_flight_during_a_verdict_starts_a_row(soc):
    (head,) = soc.send(repeats(0, 1))
    store_them = soc.hold(messages(repeats(1, 3)))
    soc.judge(head)
    later = store_them()
    assert soc.queue() == {later[0]["id"]: 2}


def test_so_does_one_that_was_placed_but_not_yet_stored(soc, monkeypatch):
    (head,) = soc.send(repeats(0, 1))
    monkeypatch.setattr("streams.pipeline.place", lambda store, rows: (place(store, rows), soc.judge(head)))
    later = soc.send(repeats(1, 3))
    assert soc.queue() == {later[0]: 2}


def test_so_do_those_whose_new_head_is_judged_while_they_move(soc, monkeypatch):
    (head,), opened, later = soc.send(repeats(0, 1)), a_moment(), soc.send(repeats(1, 4))
    update = soc.store.update

    def interrupted(table, rows):
        update(table, rows)
        if [(row["id"], row.get("head")) for row in rows] == [(later[0], True)]:
            soc.judge(later[0], name="bob")

    monkeypatch.setattr(soc.store, "update", interrupted)
    soc.judge(head, opened=opened)
    assert soc.queue() == {later[1]: 2}


def test_a_verdict_does_not_cover_a_member_that_was_judged_meanwhile(soc, monkeypatch):
    head, member = soc.send(repeats(0, 2))

    def interrupted(rows):
        found = list(rows)
        soc.judge(member, "true_positive", "bob")
        return [found]

    monkeypatch.setattr(stacks, "pages", interrupted)
    soc.judge(head)
    assert soc.column("verdict", [head, member]) == ["false_positive", "true_positive"]


def test_no_race_hides_an_alert(soc):
    def analyst(name):
        random = Random(name)
        for _ in range(25):
            for head in soc.queue():
                opened = now_ms() - random.randrange(30)
                soc.judge(head, name=name, opened=opened, action=random.choice(["label", "escalate"]))
            time.sleep(0.005)

    batches = [soc.hold(messages(repeats(start, start + 4))) for start in range(0, 200, 4)]
    with ThreadPoolExecutor(5) as threads:
        for task in [threads.submit(analyst, name) for name in "ab"] + list(map(threads.submit, batches)):
            task.result()
    rows, waiting = list(soc.store.scan(EVENTS, {})), soc.queue()
    assert len(rows) == 200 > sum(row["status"] == "open" for row in rows)
    members = [row for row in rows if row["status"] == "open" and not row["head"]]
    assert {row["stack"] for row in members} <= waiting.keys()


def test_an_escalated_stack_is_settled_whole_and_takes_no_more(soc):
    held = soc.send(repeats(0, 2))
    soc.judge(held[0], None, action="escalate")
    later = soc.send(repeats(2, 3))
    soc.judge(held[0], "true_positive", "ivo", Role.INVESTIGATOR)
    assert soc.column("verdict", held + later) == ["true_positive", "true_positive", None]


def test_a_members_own_verdict_is_its_alone(soc):
    head, member, other = soc.send(repeats(0, 3))
    soc.judge(member, "true_positive")
    assert soc.column("status", [head, other]) == ["open"] * 2
    soc.judge(head)
    assert soc.column("verdict", [member, other]) == ["true_positive", "false_positive"]
    soc.judge(member, None, action="withdraw")
    assert soc.queue() == {member: 1}


def test_a_stack_can_be_split(soc):
    ids = soc.send(repeats(0, 5))
    assert stacks.split(soc.store, ids[0], ids[3:]) == ids[3]
    assert stacks.split(soc.store, ids[0], ids[:2]) == ids[2]
    soc.send(repeats(5, 6))
    assert soc.queue() == {ids[0]: 3, ids[2]: 1, ids[3]: 2}
    soc.judge(ids[0])
    assert stacks.split(soc.store, ids[0], [ids[1]]) == ids[1]
    assert soc.queue().keys() == {*ids[1:4]}
    for events, cause in ((ids[3:], "not all"), ([ids[0]], "holds no alert")):
        with pytest.raises(NextlookError, match=cause):
            stacks.split(soc.store, ids[3], events)


def test_members_whose_head_is_gone_come_back(soc, monkeypatch):
    store = soc.store
    ids = soc.send([wazuh(n, n, host=f"host-{n % 3}") for n in range(9)])
    store.delete(EVENTS, {"id": ids[0]})
    store.update(EVENTS, [{"id": ids[1], "status": "judged"}])
    assert soc.queue() == {ids[2]: 3}
    monkeypatch.setattr(stacks, "_IN_FLIGHT_MS", -1)
    monkeypatch.setattr(stacks, "_MOST_TALLIED", 3)
    stacks.mend(store)
    assert soc.queue() == {ids[2]: 3, ids[3]: 2, ids[4]: 2}


def test_a_far_riskier_repeat_gets_its_own_row(soc):
    rows = suggest(soc.runtime.feed("wazuh").profile, None, derive(repeats(0, 4))).rows()
    place(soc.store, rows := [row | {"risk": risk} for row, risk in zip(rows, (0.1, 0.3, 0.9, 0.8), strict=True)])
    assert [row["head"] for row in rows] == [True, False, True, False]


def test_so_does_one_that_a_later_model_finds_far_riskier(soc, monkeypatch):
    ids = soc.send(repeats(0, 5))
    risks = [{"id": event, "risk": risk} for event, risk in zip(ids, (0.1, 0.3, 0.5, 0.9, 0.7), strict=True)]
    monkeypatch.setattr(rescoring, "rescore", lambda store, *_: store.update(EVENTS, risks))
    monkeypatch.setattr(soc.runtime.models, "get", lambda _: SimpleNamespace(version="new"))
    asyncio.run(rescoring._pass(soc.runtime, Room(soc.runtime), "wazuh", "new"))
    assert soc.queue() == {ids[0]: 2, ids[2]: 2, ids[3]: 1}


def test_one_alert_through_three_feeds_is_one_row(soc):
    alert = eve()
    fast = "[**] [1:2001219:20] Scan [**] [Priority: 2] {TCP} 198.51.100.7:40000 -> 10.0.0.5:22"
    inner = {name: value for name, value in alert.items() if name != "alert"}
    inner["alert"] = {name: str(value) for name, value in alert["alert"].items()}
    from_log = wazuh(2, 1, "20101", 6, srcip="198.51.100.7", dstip="10.0.0.5:22", id="1:2001219:20") | {
        "full_log": fast
    }
    (head,) = soc.send([alert], "suricata")
    soc.send([wazuh(1, 1, "86601", 3, **inner), from_log])
    assert soc.queue() == {head: 3}
    soc.judge(head)
    later = soc.send([wazuh(3, 60, "86601", 3, **inner)]) + soc.send([eve(60)], "suricata")
    assert soc.queue() == {later[0]: 2}
    soc.send([eve(9000)], "suricata")
    assert len(soc.queue()) == 2


def test_backfill_warms_the_context_and_queues_nothing(soc):
    soc.hold([replace(message, backfill=True) for message in messages(repeats(0, 3))])()
    assert soc.queue() == {}
    (live,) = soc.send(repeats(3, 4))
    assert soc.queue() == {live: 1}
    assert soc.column("derived", [live])[0]["host_hour"] == 3


def test_before_a_model_severity_and_novelty_order_the_queue(soc):
    soc.hold([replace(m, backfill=True) for m in messages(wazuh(n, n, "old") for n in range(50))])()
    ids = soc.send([wazuh(50, 50, "old"), wazuh(51, 51, "new", host="b"), wazuh(52, 52, "old", 14)])
    assert list(soc.queue()) == ids[::-1]


def test_top_severity_and_unjudged_rules_keep_places_whatever_the_model_says(soc):
    soc.judge(soc.send([wazuh(0)])[0])
    risky = soc.send([wazuh(n, host=f"host-{n}") for n in range(1, 20)])
    severe, unjudged, sibling = soc.send([wazuh(20, level=12), wazuh(21, rule="x"), wazuh(22, 0, "x", 4, "b")])
    soc.store.update(EVENTS, [{"id": event, "priority": 0.0} for event in (severe, unjudged, sibling)])
    assert {severe, unjudged} == soc.queue(5).keys() - risky
    assert len(queue(soc.store, {}, 100, [])) == 22
    soc.judge(unjudged)
    assert sibling not in soc.queue(15)


def test_an_analyst_reads_a_tenth_of_a_real_attack_and_meets_every_step(soc, data):
    alerts = list(ait_alerts(data / "siem" / "ait-russellmitchell.csv.gz"))
    times = [time for time, _, step in alerts if step not in (None, "dnsteal")]
    alerts = [alert for alert in alerts if times[0] - 900 <= alert[0] <= times[-1]]
    shift = Shift(soc).work(alerts)
    assert len(shift.runs) <= 0.02 * len(alerts)
    assert shift.rows <= 0.1 * len(alerts)
    assert shift.heading >= shift.steps.keys()
    assert len(shift.steps) >= 7
    assert shift.hidden < 0.01 * len(shift.attacks)
