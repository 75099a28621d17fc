from concurrent.futures import ThreadPoolExecutor

import pytest

from connectors.triage.claims import claim, claim_open, holder, release
from connectors.triage.feedback import read_traces, read_verdicts
from nextlook.labelling.verdicts import record_verdicts
from policies.labelling.soft_labels import soft_labels
from records.access import Caller, Role
from records.base import now_ms
from records.feedback import Submission


def state(desk, event):
    row = desk.row(event)
    return row["status"], row["verdict"]


def labelled(desk, classes=()):
    return soft_labels(read_verdicts(desk.store, {}), classes)


def history(desk):
    return [(verdict.action, verdict.label) for verdict in read_verdicts(desk.store, {})]


def test_a_verdict_is_corrected_and_withdrawn_by_adding_to_its_history(desk):
    (event,) = desk.receive(1)
    desk.send("ann", {"id": event, "label": " True Positive", "confidence": 7})
    assert state(desk, event) == ("judged", "true_positive")
    desk.send("ann", {"id": event, "label": "FALSE_POSITIVE", "confidence": 9})
    assert state(desk, event) == ("judged", "false_positive")
    assert labelled(desk).classes == ("false_positive",)
    desk.send("ann", {"id": event, "action": "withdraw"})
    assert state(desk, event) == ("open", None)
    assert len(labelled(desk)) == 0
    assert history(desk) == [("label", "true_positive"), ("label", "false_positive"), ("withdraw", None)]


@pytest.mark.parametrize(
    ("wrong", "status", "words"),
    [
        ({"label": "true_postive"}, 422, "verdict 2: 'true_postive' is not one of benign_positive, false_positive"),
        ({"id": "sim-1-1"}, 404, "verdict 2: no event has the id 'sim-1-1'"),
        ({"confidence": 11}, 422, "1.confidence"),
        ({"label": None}, 422, "needs a label"),
        ({"action": "withdraw", "label": None}, 404, "ann has no verdict"),
        ({"label": "phishing", "new_class": True}, 403, "only an investigator"),
        ({"ground_truth": True}, 422, "1.ground_truth"),
    ],
)
def test_one_wrong_verdict_stores_none(desk, wrong, status, words):
    first, second = ({"id": event, "label": "true_positive", "confidence": 5} for event in desk.receive(2))
    answer = desk.send("ann", first, second | wrong)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert history(desk) == []
    assert state(desk, first["id"]) == ("open", None)


def test_a_redelivery_adds_nothing_and_with_a_key_cannot_undo_a_correction(desk):
    (event,) = desk.receive(1)
    first, correction = ({"id": event, "label": label} for label in ("true_positive", "false_positive"))
    key = {"Idempotency-Key": "one"}
    for verdict, headers in ((first, key), (first, {}), (correction, {}), (correction, {}), (first, key)):
        assert desk.send("ann", verdict, **headers).json() == {"stored": 1}
    assert history(desk) == [("label", "true_positive"), ("label", "false_positive")]
    assert state(desk, event) == ("judged", "false_positive")


def test_an_escalation_waits_for_an_investigator_whose_verdict_is_ground_truth(desk):
    (event,) = desk.receive(1)
    desk.send("ann", {"id": event, "action": "escalate", "label": "true_positive", "confidence": 4})
    desk.send("bob", {"id": event, "label": "true_positive", "confidence": 10})
    assert state(desk, event)[0] == "escalated"
    desk.send("ivy", {"id": event, "label": "benign_positive", "confidence": 6}, role="investigator")
    desk.send("cat", {"id": event, "label": "true_positive", "confidence": 10})
    assert state(desk, event) == ("judged", "benign_positive")
    labels = labelled(desk, ["true_positive"])
    assert (labels.targets.tolist(), labels.weights.tolist()) == ([[0, 1]], [1])


def test_a_key_that_comes_again_with_another_verdict_is_refused_and_not_dropped(desk):
    (event,) = desk.receive(1)
    key = {"Idempotency-Key": "one"}
    desk.send("ann", {"id": event, "label": "false_positive"}, **key)
    answer = desk.send("ann", {"id": event, "label": "true_positive"}, **key)
    assert (answer.status_code, "use a new key" in answer.text) == (409, True)


def test_a_settled_event_can_be_escalated_again_and_settled_as_before(desk):
    (event,) = desk.receive(1)
    desk.judge("ivy", [event], role="investigator")
    desk.send("ann", {"id": event, "action": "escalate", "note": "It came back"})
    assert state(desk, event) == ("escalated", desk.truth[event])
    for _ in range(2):
        desk.judge("ivy", [event], role="investigator")
    assert (state(desk, event)[0], len(history(desk))) == ("judged", 3)


def test_saying_it_again_after_reading_a_colleague_is_no_repeat(desk):
    (event,) = desk.receive(1)
    first = {"id": event, "label": "true_positive", "opened": 1}
    for name, verdict in (("ivy", first), ("joy", {"id": event, "label": "false_positive"}), ("ivy", first)):
        desk.send(name, verdict, role="investigator")
    assert state(desk, event) == ("judged", "false_positive")
    desk.send("ivy", first | {"opened": now_ms() + 10}, role="investigator")
    assert state(desk, event) == ("judged", "true_positive")


def test_the_console_gives_way_to_colleagues_and_a_program_need_not(desk):
    free, held, judged = desk.receive(3)
    opened, ann = now_ms() - 1, desk.client("ann", "analyst")
    desk.client("bob", "analyst").put(f"/api/v1/claims/{held}")
    desk.send("cat", {"id": judged, "label": "true_positive"})

    def send(*events, **query):
        verdicts = [{"id": event, "label": "false_positive", "opened": opened} for event in events]
        return ann.post("/api/v1/verdicts", json=verdicts, params=query)

    for event, cause in ((held, "verdict 2: bob holds"), (judged, "verdict 2: cat has dealt with")):
        refused = send(free, event, unless_taken=True)
        assert (refused.status_code, cause in refused.text) == (409, True)
    assert history(desk) == [("label", "true_positive")]
    assert send(free, unless_taken=True).is_success
    assert send(held).is_success


def test_an_admin_gives_ground_truth_only_on_an_escalated_event(desk):
    plain, escalated = desk.receive(2)
    desk.send("ann", {"id": escalated, "action": "escalate"})
    desk.judge("root", [plain, escalated], role="admin")
    assert {v.event: v.ground_truth for v in read_verdicts(desk.store, {"analyst": "root"})} == {
        plain: False,
        escalated: True,
    }


def test_a_class_that_an_investigator_adds_is_open_to_analysts(desk):
    first, second = desk.receive(2)
    assert desk.send("ivy", {"id": first, "label": "Red Team"}, role="investigator").status_code == 422
    desk.send("ivy", {"id": first, "label": "Red Team", "new_class": True}, role="investigator")
    desk.send("ann", {"id": second, "label": "red_team"})
    assert state(desk, second) == ("judged", "Red Team")


def test_verdicts_given_at_once_leave_the_status_that_their_history_implies(desk):
    events = desk.receive(15)
    callers = {Caller("ann", Role.ANALYST): "true_positive", Caller("ivy", Role.INVESTIGATOR): "false_positive"}
    with ThreadPoolExecutor(2) as threads:
        for event in events:
            list(
                threads.map(
                    lambda c, e=event: record_verdicts(desk.runtime, c, [Submission(id=e, label=callers[c])]), callers
                )
            )
    assert {state(desk, event) for event in events} == {("judged", "false_positive")}


def test_a_claim_keeps_others_off_until_it_expires_or_is_answered(desk):
    first, second = desk.receive(2)
    later = now_ms() + 60_000
    assert claim(desk.store, first, "ann", later)
    assert claim(desk.store, first, "ann", now_ms() - 1)  # never shortened
    assert not claim(desk.store, first, "bob", later)
    release(desk.store, [first], "bob")
    assert holder(desk.row(first)) == "ann"
    desk.judge("ann", [first])
    assert holder(desk.row(first)) is None
    assert claim_open(desk.store, [first], "bob", later) == set()
    assert claim(desk.store, second, "ann", now_ms() - 1)
    assert claim(desk.store, second, "bob", later)
    assert not claim(desk.store, "no such event", "bob", later)


def test_a_trace_is_stored_once_and_only_with_the_profiles_groups(desk):
    version = desk.go_live()
    (event,) = desk.receive(1)
    trace = {"id": event, "mode": "one_time", "steps": [{"group": "mail", "by": "analyst", "after_ms": 900}]}
    client = desk.client("ann", "analyst")
    refused = client.post("/api/v1/traces", json=[trace, trace | {"steps": [{"group": "male", "by": "analyst"}]}])
    assert "trace 2: no group 'male'" in refused.json()["detail"]
    assert list(read_traces(desk.store, {})) == []
    for _ in range(2):
        assert client.post("/api/v1/traces", json=[trace]).json() == {"stored": 1}
    (stored,) = read_traces(desk.store, {})
    assert (stored.analyst, stored.model, stored.steps[0].group) == ("ann", version, "mail")
