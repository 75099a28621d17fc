import time
from collections import Counter

import pytest

from connectors.access.accounts import change_user, create_user
from connectors.tables.access import AUDIT
from connectors.tables.events import EVENTS
from connectors.tables.feedback import BATCH_RUNS
from connectors.triage.claims import holder
from connectors.triage.feedback import add_verdicts, last_batch, read_verdicts, save_batch
from nextlook.labelling.batches import WHOEVER_ASKS, lease_batch
from nextlook.labelling.blindness import blind_events
from nextlook.labelling.schedule import run_if_due
from policies.labelling.checks import SCREENING_CASES
from policies.labelling.mixes import MIXES
from policies.labelling.strategies import STRATEGIES
from records.access import Caller, Role
from records.base import HOUR_MS, now_ms
from records.batches import OVERLAP, Batch, Item
from records.settings.batches import BatchSchedule
from tests.support.labelling import Desk, ids, said
from tests.support.service import Home, json_lines


def slots(desk, name):
    return Counter(item.slot for item in last_batch(desk.store, "demo", name).items)


def seen(desk, name, event, role="analyst"):
    return desk.client(name, role).get(f"/api/v1/investigations/{event}").json()


def test_a_batch_goes_from_lease_to_verdicts_on_every_store(store, tmp_path):
    desk = Desk(tmp_path / "home", store)
    desk.go_live()
    events = desk.receive(100)
    first, second = desk.batch("ann"), desk.batch("bob")
    assert len({*ids(first), *ids(second)}) == 40
    assert max(events, key=lambda event: desk.row(event)["risk"]) in ids(first)
    assert Counter(item["chosen_by"] for item in first["items"]) == MIXES["default"]
    assert all(item["why"] and item["shown"]["evidence"] for item in first["items"])

    desk.judge("bob", ids(second))
    verdicts = list(read_verdicts(desk.store, {}))
    assert {v.event: v.slot for v in verdicts} == {item["id"]: item["chosen_by"] for item in second["items"]}
    assert {(v.batch, v.chance) for v in verdicts if v.slot == "random"} == {(second["id"], 2 / 80)}
    assert not {*ids(first), *ids(second)}.intersection(ids(desk.batch("bob")))


@pytest.mark.parametrize("has_model", [True, False])
def test_every_strategy_fills_a_batch_and_empties_a_small_pool(desk, has_model):
    if has_model:
        desk.go_live()
    names = [*STRATEGIES, *MIXES, "Riskiest=3, margin"]
    for name in names:
        assert desk.batch("ann", strategy=name)["items"] == []
    events = desk.receive(5 * len(names) + 3)
    for name in names:
        batch = ids(desk.batch("ann", 5, strategy=name))
        assert len(set(batch)) == 5
        desk.judge("ann", batch)
        events = [event for event in events if event not in batch]
    assert sorted(ids(desk.batch("ann"))) == sorted(events)


def test_without_a_model_novelty_takes_the_models_places(desk):
    events = desk.receive(50)
    desk.store.update(EVENTS, [{"id": event, "novelty": number / 50} for number, event in enumerate(events)])
    batch = desk.batch("ann", 3, strategy="edig")
    assert set(ids(batch)) == set(events[-3:])
    assert {(item["chosen_by"], item["risk"]) for item in batch["items"]} == {("novelty", None)}


def test_a_stack_takes_one_place(desk):
    head, *repeats = desk.receive(10)
    desk.store.update(EVENTS, [{"id": event, "stack": head, "head": False} for event in repeats])
    assert ids(desk.batch("ann")) == [head]


def test_asking_again_keeps_what_is_unjudged_and_progress_can_be_read(desk):
    desk.receive(60)
    client = desk.client("ann", "analyst")
    assert client.get("/api/v1/batches/demo").status_code == 404
    first = desk.batch("ann", 10)
    assert ids(desk.batch("ann", 10)) == ids(first)
    desk.judge("ann", ids(first)[:5])
    desk.send("ann", {"id": ids(first)[4], "action": "withdraw"})
    current = client.get("/api/v1/batches/demo").json()
    assert (current["id"], current["done"], current["size"]) == (first["id"], 4, 10)
    assert [item["judged"] for item in current["items"]] == [True] * 4 + [False] * 6
    second = ids(desk.batch("ann", 10))
    assert (len(second), set(second) & set(ids(first))) == (10, set(ids(first)[4:]))
    smaller = ids(desk.batch("ann", 2))
    assert {event for event in desk.truth if holder(desk.row(event))} == set(smaller)


def test_a_batch_returns_to_the_pool_when_abandoned_or_given_back(tmp_path, desk):
    events = set(desk.receive(5))
    assert set(ids(desk.batch("ann"))) == events
    assert desk.batch("bob")["items"] == []
    assert desk.client("ann", "analyst").delete("/api/v1/batches/demo").status_code == 204
    brief = Desk(tmp_path, desk.store, batches={"lease_minutes": 0.0001})
    assert set(ids(brief.batch("bob"))) == events
    time.sleep(0.01)
    assert desk.client("bob", "analyst").get("/api/v1/batches/demo").status_code == 404
    assert set(ids(desk.batch("cat"))) == events


@pytest.mark.parametrize(
    ("wrong", "status", "words"),
    [
        ({"profile": "../demo"}, 404, "no profile"),
        ({"size": 0}, 422, "size"),
        ({"size": 10**9}, 422, "size"),
        ({"strategy": "edig=0"}, 422, "no strategy 'edig=0': choose one of default"),
    ],
)
def test_a_wrong_request_says_what_is_wrong(desk, wrong, status, words):
    answer = desk.client("ann", "analyst").post("/api/v1/batches", json={"profile": "demo"} | wrong)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text


def test_checks_screen_a_new_analyst_and_cannot_be_told_from_other_items(desk):
    desk.go_live()
    old = desk.receive(60)
    desk.judge("ivy", old[:40], role="investigator")
    desk.judge("bob", old[40:])
    version = desk.go_live()
    desk.receive(100, seed=2)

    batch = desk.batch("ann")
    assert (slots(desk, "ann")["known"], slots(desk, "ann")["overlap"]) == (SCREENING_CASES, 1)
    checks = [item for item in batch["items"] if item["id"] in old]
    assert {tuple(item) for item in batch["items"]} == {tuple(checks[0])}
    assert {item["model"] for item in batch["items"]} == {version}
    assert {item["why"] for item in checks} <= {item["why"] for item in batch["items"] if item["id"] not in old}
    assert sum(desk.truth[item["id"]] == "true_positive" for item in checks) >= 4

    check = checks[0]["id"]
    assert blind_events(desk.store, Caller("ann", Role.ANALYST), list(map(desk.row, desk.truth))) == set(ids(batch))
    assert seen(desk, "ann", check)["verdicts"] == []
    desk.judge("ann", ids(batch)[:-1])
    assert desk.client("ann", "analyst").get("/api/v1/analysts/demo").json()["analysts"] == []
    desk.judge("ann", ids(batch)[-1:])

    assert not set(ids(desk.batch("ann"))) & set(ids(batch))
    assert (slots(desk, "ann")["known"], slots(desk, "ann")["overlap"]) == (1, 1)
    assert [(v["analyst"], v["slot"]) for v in seen(desk, "ann", check)["verdicts"]] == [("ann", None)]
    assert not set(ids(desk.batch("joy", role="investigator"))) & set(old)


@pytest.mark.parametrize("role", ["investigator", "admin"])
def test_an_escalation_is_not_hidden_by_a_batch_that_holds_it(desk, role):
    (event,) = desk.receive(1)
    desk.batch("ivy", role=role)
    desk.send("ann", {"id": event, "action": "escalate", "note": "Look"})
    listed = desk.client("ivy", role).get("/api/v1/queue?status=escalated").json()
    assert (ids(listed), seen(desk, "ivy", event, role)["verdicts"][0]["note"]) == ([event], "Look")


def test_a_batch_that_was_given_back_hides_nothing(desk):
    (event,) = desk.receive(1)
    desk.batch("ann")
    desk.client("ann", "analyst").delete("/api/v1/batches/demo")
    desk.judge("bob", [event])
    assert seen(desk, "ann", event)["event"]["verdict"] == desk.truth[event]


def test_the_answer_to_a_check_overturns_no_verdict_and_uncovers_no_note(desk):
    event, twin = desk.receive(2)
    desk.store.update(EVENTS, [{"id": twin, "raw": desk.row(event)["raw"]}])
    desk.send("bob", {"id": event, "label": "true_positive", "confidence": 7, "note": "The answer"})
    items = (Item(event=event, slot=OVERLAP, shown_as="random"),)
    save_batch(desk.store, Batch(profile="demo", analyst="ann", strategy="random", items=items, expires=2**46))
    desk.send("ann", {"id": event, "label": "false_positive", "confidence": 9})
    assert desk.row(event)["verdict"] == "true_positive"
    desk.send("ann", {"id": event, "label": "true_positive"})
    (case,) = desk.client("ann", "analyst").get(f"/api/v1/investigations/{twin}/similar").json()
    assert case["note"] == ""


def test_a_schedule_gives_an_investigator_no_checks_and_a_disabled_account_no_batch(desk):
    settled = desk.receive(40)[:20]
    desk.judge("joy", settled, role="investigator")
    for name, role in (("ivy", Role.INVESTIGATOR), ("ann", Role.ANALYST), ("gone", Role.ANALYST)):
        create_user(desk.store, name, role)
    change_user(desk.store, "root", "gone", None, True)
    schedule = BatchSchedule(profile="demo", cron="0 9 1 7 *", size=6, analysts=("Ivy", "ann", "gone"))
    run_if_due(desk.runtime, schedule)
    desk.store.update(BATCH_RUNS, [row | {"due": 0} for row in desk.store.scan(BATCH_RUNS, {})])
    run_if_due(desk.runtime, schedule)
    assert (slots(desk, "ivy")["known"], slots(desk, "ann")["known"]) == (0, 3)
    assert last_batch(desk.store, "demo", "gone") is None


def test_a_prepared_batch_keeps_nobody_off_its_events(desk):
    urgent, *others = desk.receive(3)
    lease_batch(desk.runtime, WHOEVER_ASKS, "demo", 3)
    assert seen(desk, "bob", urgent)["event"]["claimed_by"] is None
    assert desk.client("bob", "analyst").put(f"/api/v1/claims/{urgent}").is_success
    assert desk.row(urgent)["claim_expires"] < now_ms() + HOUR_MS
    assert set(ids(desk.batch("ann"))) == set(others)


def test_a_prepared_batch_screens_whoever_takes_it(desk):
    desk.judge("ivy", desk.receive(40)[:20], role="investigator")
    lease_batch(desk.runtime, WHOEVER_ASKS, "demo", 6)
    assert (desk.batch("ann", 6)["size"], slots(desk, "ann")["known"]) == (6, 3)


def test_an_event_can_be_taken_over_from_a_batch(desk):
    urgent, other = desk.receive(2)
    desk.batch("ann")
    bob = desk.client("bob", "analyst")
    assert [bob.put(f"/api/v1/claims/{urgent}?take_over={n}").status_code for n in (0, 1, 1)] == [409, 200, 200]
    assert ids(desk.client("ann", "analyst").get("/api/v1/batches/demo").json()) == [other]
    assert [row["subject"] for row in desk.store.scan(AUDIT, {"actor": "bob"})] == [f"{urgent} from ann"]


def test_the_advice_compares_the_first_and_the_latest_of_a_long_history(desk):
    desk.receive(1)
    confidences = [10] * 30 + [7] * 300
    history = [said(number, "ann", "true_positive", sure, slot="edig") for number, sure in enumerate(confidences)]
    add_verdicts(desk.store, [verdict.model_copy(update={"profile": "demo"}) for verdict in history])
    assert "from 10.0 to 7.0" in desk.batch("ann")["advice"]


def test_an_event_that_the_model_fails_on_opens_unassisted(desk, monkeypatch):
    desk.go_live()
    event = next(event for event in desk.receive(5) if seen(desk, "ann", event)["assistance"])
    monkeypatch.setattr("policies.model.Model.score", lambda *_: 1 / 0)
    assert seen(desk, "ann", event)["assistance"] is None


def test_analysts_see_their_own_scores_and_an_admin_sees_all(desk):
    events = desk.receive(40)
    desk.judge("ivy", events, role="investigator")
    desk.judge("ann", events)
    desk.send("bob", *({"id": event, "label": "false_positive", "confidence": 10} for event in events))
    (own,) = desk.client("ann", "analyst").get("/api/v1/analysts/demo").json()["analysts"]
    assert (own["analyst"], own["accuracy"]["share"], own["screening"]) == ("ann", 1, "passed")
    assert desk.client("ivy", "investigator").get("/api/v1/analysts/demo").json()["analysts"] == []
    team = desk.client("root", "admin").get("/api/v1/analysts/demo").json()
    assert [(s["analyst"], s["screening"]) for s in team["analysts"]] == [("ann", "passed"), ("bob", "failed")]
    assert (team["agreement"]["events"], team["sampled"]) == (40, False)


def test_scores_of_a_long_history_keep_the_checked_events(desk, monkeypatch):
    monkeypatch.setattr("nextlook.views.scores.LATEST", 20)
    events = desk.receive(60)
    desk.judge("ivy", events[:10], role="investigator")
    for part in (events[:10], events[10:]):
        desk.judge("ann", part)
    answer = desk.client("ann", "analyst").get("/api/v1/analysts/demo").json()
    assert (answer["sampled"], answer["analysts"][0]["verdicts"], answer["analysts"][0]["accuracy"]["of"]) == (
        True,
        30,
        10,
    )


def test_the_command_prepares_a_batch_for_the_next_analyst_who_asks(desk):
    desk.receive(30)
    printed = json_lines(Home(desk.runtime.home).run("batch", "--profile", "demo", "--size", 6).stdout)
    assert {item["id"] for item in printed} == set(ids(desk.batch("ann", 6)))
    assert not {item["id"] for item in printed} & set(ids(desk.batch("bob", 6)))
