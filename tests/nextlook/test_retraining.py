"""From history and feedback to a live bundle, through the gate."""

from dataclasses import replace
from itertools import count

import orjson
import pytest

from connectors.bundles import describe_bundle, frozen_events, replace_files
from connectors.retraining import last_attempt, note_drift
from connectors.store import StoreUnavailableError
from connectors.tables.events import EVENTS
from connectors.tables.models import BLOB_PARTS, BUNDLES
from connectors.triage.claims import claim
from nextlook.learning import models
from nextlook.learning.schedule import why_due
from policies.policy import FixedOrder
from records.base import DAY_MS, HOUR_MS, now_ms
from records.bundles import Decision
from records.errors import ConflictError
from records.profile import Profile
from retrain.archive import forget, load_archive
from retrain.feedback import Feedback
from retrain.rounds import Result, Round
from streams.drift import Watch
from streams.models import LiveModels
from streams.rescoring import outdated, rescore
from tests.support.loop import Loop, alerts, flipped


def judge(loop, records, name="ann", role="analyst"):
    events = loop.stream(records)
    loop.judge(name, events, role)
    return events


def archive(loop):
    return load_archive(loop.store, describe_bundle(loop.store, loop.live).summary.history)


def test_verdicts_alone_make_a_first_model_and_better_ones(young):
    assert young.retrain().attempt.outcome == "nothing"
    judge(young, alerts(40, 1))
    assert young.retrain().attempt.outcome == "live"
    judge(young, alerts(160, 2))
    second = young.retrain()
    assert (second.attempt.outcome, second.summary.verdicts) == ("live", 200)
    assert "cross-validation" in second.summary.classifier.why
    judge(young, flipped(alerts(160, 3)))
    assert young.retrain().summary.classifier.ruling == "refused"
    assert young.live == second.model.version


def test_good_verdicts_pass_once_there_are_enough_to_tell(established):
    assert established.retrain().summary.classifier.ruling == "unchanged"
    judge(established, alerts(20, 1))
    waiting = established.retrain()
    assert (waiting.summary.classifier.ruling, waiting.model) == ("waiting", None)
    judge(established, alerts(160, 2))
    trained = established.retrain()
    assert established.live == trained.model.version
    later = next(check for check in trained.summary.classifier.checks if check.on == "later feedback")
    assert later.cases + trained.summary.verdicts == 180
    card = established.client("bob", "analyst").get(f"/api/v1/models/demo/{established.live}").json()
    assert card["report"]["evaluation"]["rows"] == card["summary"]["reference"] == 250
    assert card["importance"]["true_positive"]["rule"] > card["importance"]["true_positive"]["matches"]


@pytest.mark.parametrize("role", ["analyst", "investigator"])
def test_flipped_verdicts_are_refused_unless_forced(established, role):
    first = established.live
    judge(established, flipped(alerts(100, 1)), role=role)
    refused = established.retrain()
    assert (refused.summary.classifier.ruling, established.live) == ("refused", first)
    assert established.retrain(force=True).model.version == established.live


def test_an_excluded_analyst_no_longer_holds_up_the_rest(established):
    judge(established, flipped(alerts(100, 1)), "mallory")
    judge(established, alerts(60, 2))
    loop = Loop(established.runtime.home, retraining={"excluded_analysts": ["Mallory"]})
    with loop.runtime:
        assert loop.retrain().attempt.outcome == "live"


def test_a_share_of_investigators_verdicts_is_frozen_for_good(established):
    events = judge(established, alerts(100, 1), role="investigator")
    first = established.retrain().summary
    frozen = frozen_events(established.store, established.live)
    assert set(frozen) < set(events)
    assert (first.reference, first.verdicts) == (250 + len(frozen), 100 - len(frozen))
    assert established.retrain(force=True).summary.verdicts == first.verdicts


def test_a_stack_counts_once_however_it_was_judged(young):
    covering, closed = young.stream(alerts(5, 1)), young.stream(alerts(4, 2))
    for head, *members in (covering, closed):
        rows = [{"id": e, "stack": head, "run": head, "head": e == head, "stacked": 0} for e in (head, *members)]
        young.store.update(EVENTS, rows)
    young.truth = dict.fromkeys(young.truth, "false_positive")
    young.judge("ann", [covering[0], *closed])
    assert young.row(covering[1])["covered"]
    judged = Feedback.read(young.store, young.feed).judged
    assert (judged.ids, judged.distinct) == ([covering[0], *closed], 2)
    assert judged.weights[1:].sum() == pytest.approx(judged.weights[0])


def test_a_trace_that_ended_in_a_wrong_verdict_counts_for_less(young):
    right, wrong = young.stream(alerts(2, 1))
    young.trace("ann", {right: ["mail"], wrong: ["mail"]})
    young.send("ann", *({"id": event, "label": "true_positive"} for event in (right, wrong)))
    young.truth = {right: "true_positive", wrong: "false_positive"}
    young.judge("ivy", [right, wrong], "investigator")
    traces = Feedback.read(young.store, young.feed).traces
    weights = {trace.event: weight for trace, weight in zip(traces.items, traces.weights, strict=True)}
    assert weights[wrong] == pytest.approx(weights[right] / 5)


def test_train_adds_to_the_history_and_counts_a_repeated_file_once(established):
    reference = set(archive(established).reference.ids)
    for _ in range(2):
        assert established.train(alerts(500, 1)).attempt.outcome == "live"
        kept = archive(established)
        assert len(kept.training) + len(kept.reference) == 3000
        assert reference < set(kept.reference.ids)
    models.roll_back(established.store, "test", "demo")
    models.roll_back(established.store, "test", "demo")
    assert len(archive(established).training) == 2250


@pytest.mark.parametrize(
    ("records", "replacing"),
    [
        (flipped(alerts(2500, 0)[:400]), False),
        (
            [alert | {"label": other["label"]} for alert, other in zip(alerts(400, 1), alerts(400, 2), strict=True)],
            False,
        ),
        (alerts(100, 1), True),
    ],
    ids=["the same rows poisoned", "labels of other rows", "too small a replacement"],
)
def test_a_bad_file_changes_neither_the_live_model_nor_the_history(established, records, replacing):
    first = established.live
    assert established.train(records, replacing=replacing).summary.classifier.ruling == "refused"
    assert (established.live, len(archive(established).training)) == (first, 2250)


def test_a_poisoned_copy_of_a_small_history_is_refused_too(young):
    first = young.train(alerts(150, 1)).model.version
    assert (young.train(flipped(alerts(150, 1))).summary.classifier.ruling, young.live) == ("refused", first)


def test_a_new_class_and_a_changed_profile_are_learned(established):
    old = established.stream(alerts(1, 9))[0]
    established.judge("ann", [old])
    before = established.row(old)
    scans = [alert | {"rule": "red-team", "label": "exercise"} for alert in alerts(30, 1)]
    verdicts = ({"id": event, "label": "exercise", "new_class": True} for event in established.stream(scans))
    assert established.send("ivy", *verdicts, role="investigator").is_success
    judge(established, alerts(60, 2))
    content = established.feed.profile.model_dump()
    del content["initial"]["matches"]
    feed = established.runtime.feed_of(Profile.model_validate(content))
    trained = established.train(alerts(2500, 0), feed=feed)
    assert trained.attempt.outcome == "live", trained.attempt.message
    assert (len(archive(established).training), "matches" in established.model.profile.features) == (2250, False)
    unseen = established.stream([alert | {"rule": "red-team"} for alert in alerts(20, 3)])
    answers = [orjson.loads(established.row(event)["suggestion"])["probabilities"] for event in unseen]
    assert sum(max(answer, key=answer.get) == "exercise" for answer in answers) >= 18
    assert established.row(old) == before


def test_erasure_reaches_the_stored_history(established):
    user = alerts(2500, 0)[0]["user"]
    assert forget(established.store, "demo", [user]) == sum(alert["user"] == user for alert in alerts(2500, 0))
    assert not any(f"user:{user}" in entities for entities in archive(established).training.entities)


def test_a_habit_is_learned_for_its_own_kind_of_alert_and_random_traces_are_refused(established):
    pytest.importorskip("imitation")
    unseen = alerts(1000, 2)
    mail_last = replace(established.model, policy=FixedOrder((2, 0, 1, 3, 5, 4), 1))
    replace_files(established.store, established.live, mail_last.to_files())
    established.runtime.models = LiveModels(established.store)
    assert established.suggesting("mail", "beaconing", unseen)[0] < 0.2
    established.trace("ann", established.with_habit(established.stream(alerts(300, 1)), "beaconing", "mail"))
    learned = established.retrain()
    assert (learned.summary.classifier.ruling, learned.summary.policy.ruling) == ("unchanged", "passed")
    own, others = established.suggesting("mail", "beaconing", unseen)
    assert own > 0.8
    assert others < 0.2
    established.trace("bob", established.at_random(established.stream(alerts(300, 3)), 0))
    judge(established, alerts(100, 6))
    mixed = established.retrain()
    assert (mixed.summary.classifier.ruling, mixed.summary.policy.ruling) == ("passed", "refused")
    assert established.live == mixed.model.version
    assert established.suggesting("mail", "beaconing", unseen)[0] > 0.8


def test_a_rollback_pauses_promotion_until_it_is_resumed(young):
    first, second = (young.train(alerts(100, seed), force=True).model.version for seed in (1, 2))
    admin = young.client("root", "admin")
    assert young.client("ann", "investigator").post("/api/v1/models/demo/rollback").status_code == 403
    assert admin.post("/api/v1/models/demo/rollback").json()["paused"]
    assert admin.post("/api/v1/models/demo/rollback").status_code == 409
    held = young.train(alerts(100, 3))
    assert (held.summary.classifier.ruling, held.attempt.outcome, young.live) == ("passed", "kept", first)
    assert admin.post(f"/api/v1/models/unsw/{second}/promote").status_code == 404
    listed = admin.post(f"/api/v1/models/demo/{second}/promote").json()
    assert ([v["version"] for v in listed["versions"] if v["live"]], listed["paused"]) == ([second], False)


def test_a_rollback_during_a_training_is_not_overwritten(young, monkeypatch):
    first, _ = (young.train(alerts(100, seed), force=True).model.version for seed in (1, 2))
    monkeypatch.setattr(
        "nextlook.learning.training.importance", lambda *_: {"": models.roll_back(young.store, "x", "demo")}
    )
    with pytest.raises(ConflictError, match="changed while"):
        young.train(alerts(100, 3), force=True)
    assert young.live == first


def test_a_corrupt_bundle_is_passed_over_and_cannot_be_promoted(young):
    first, second = (young.train(alerts(100, seed), force=True).model.version for seed in (1, 2))
    blob = young.store.get(BUNDLES, [second])[second]["blob"]
    young.store.update(BLOB_PARTS, [{"id": f"{blob}-0", "content": b"rot"}])
    assert LiveModels(young.store).get("demo").version == first
    assert young.client("root", "admin").post(f"/api/v1/models/demo/{second}/promote").status_code == 422
    assert young.train(alerts(100, 3)).summary.parent == first


def test_a_training_that_loses_the_disk_at_any_write_leaves_a_model_serving(young, monkeypatch):
    first, write = young.train(alerts(60, 1)).model, young.store._transaction
    passed = Decision(ruling="passed", why="")
    monkeypatch.setattr(Round, "play", lambda *_: Result(first, True, passed, passed, True, 0))  # it writes nothing
    for allowed in count():
        writes = count()

        def filling(table, writes=writes, allowed=allowed):
            if next(writes) >= allowed and table.name != "leases":
                raise StoreUnavailableError("database or disk is full")
            return write(table)

        with monkeypatch.context() as patch:
            patch.setattr(young.store, "_transaction", filling)
            with pytest.raises(StoreUnavailableError):
                young.train(alerts(60, 2), force=True)
        assert LiveModels(young.store).get("demo").version == young.live
        assert allowed < 2 or last_attempt(young.store, "demo").outcome == "failed"
        if young.live != first.version:
            break
    assert (allowed > 5, len(archive(young).training)) == (True, 120)


def test_rescoring_changes_only_the_models_part_of_free_open_events(young, store):
    loop = Loop(young.runtime.home, store=store)
    judged, claimed, *free = loop.stream(alerts(12, 1))
    loop.judge("ann", [judged])
    claim(store, claimed, "bob", now_ms() + HOUR_MS)
    before = store.get(EVENTS, [judged, claimed, *free])
    model = loop.train(alerts(100, 2)).model
    assert rescore(store, loop.feed, model, [judged, *outdated(store, "demo", model.version)]) == 10
    after = store.get(EVENTS, list(before))
    assert (after[judged], after[claimed], outdated(store, "demo", model.version)) == (
        before[judged],
        before[claimed],
        [claimed],
    )
    store.delete(EVENTS, {})
    loop.stream(alerts(12, 1), received=before[judged]["received"])
    assert store.get(EVENTS, free) == {event: after[event] for event in free}


def test_the_schedule_gives_its_reason(established):
    def reason(after=HOUR_MS, **settings):
        loop = Loop(established.runtime.home, retraining={"cron": "0 0 29 2 *"} | settings)
        with loop.runtime:
            return why_due(loop.runtime, "demo", now_ms() + after)

    judge(established, alerts(50, 1))
    assert reason() is None
    assert reason(DAY_MS, cron="0 2 * * *") == "its schedule"
    assert reason(after_verdicts=50) == "50 new verdicts"
    assert reason(0, after_verdicts=50, rest_minutes=60) is None
    note_drift(established.store, "demo", established.live, "it moved")
    assert (reason(), reason(on_drift=False)) == ("drift: it moved", None)
    established.retrain()
    assert reason(after_verdicts=50) is None


def test_a_first_model_waits_for_verdicts_of_both_kinds(young):
    harmless = [alert for alert in alerts(200, 1) if alert["label"] != "true_positive"]
    judge(young, harmless[:30])
    assert why_due(young.runtime, "demo", now_ms()) is None
    judge(young, [alert for alert in alerts(200, 1) if alert["label"] == "true_positive"][:5])
    assert why_due(young.runtime, "demo", now_ms()) == "enough verdicts for a first model"


def test_drift_is_flagged_when_verdicts_turn_against_the_model_and_not_before(established):
    watch = Watch(established.store, established.model, 0)
    judge(established, alerts(200, 1))
    assert watch.look(now_ms() + 2001) is None
    judge(established, flipped(alerts(100, 2)))
    assert "verdicts against the model" in watch.look(now_ms() + HOUR_MS)


def test_drift_is_flagged_when_the_events_change_with_no_verdict_at_all(established):
    watch = Watch(established.store, established.model, 0)
    established.stream(alerts(2500, 1), received=1)
    assert watch.look(2002) is None
    established.stream([alert for alert in alerts(2500, 2) if alert["label"] == "true_positive"], received=2)
    assert "moved from" in watch.look(2003)


@pytest.mark.servers
def test_a_claim_that_comes_during_a_rescoring_wins(opensearch):
    opensearch.add(EVENTS, [{"id": event, "model": "old"} for event in "ab"])

    def change(row):
        if row["id"] == "a":
            claim(opensearch, "a", "bob", now_ms() + HOUR_MS)
        return {"model": "new"}

    assert opensearch.amend(EVENTS, ["a", "b", "gone"], ["model"], change) == 1
    assert [row["model"] for row in opensearch.get(EVENTS, ["a", "b"]).values()] == ["old", "new"]
