"""The routes behind the queue, an investigation and the lead's pages."""

import csv
import io

import numpy as np
import orjson
import pytest

from connectors.bundles import live_versions
from connectors.tables.events import EVENTS
from connectors.triage.feedback import save_batch
from nextlook.views.feeds import _state
from nextlook.views.investigation import frequency, is_unassisted
from records.base import DAY_MS, HOUR_MS, digest, now_ms
from records.batches import KNOWN, Batch, Item
from records.report import Band
from records.settings.console import ConsoleSettings
from tests.support.models import demo_model


@pytest.fixture
def analyst(world):
    return world.api("analyst")


def listed(client, **filters):
    return [item["id"] for item in client.get("queue", params=filters).json()["items"]]


def judge(client, events, label="true_positive", **more):
    body = [{"id": event, "label": label, "confidence": 8} | more for event in events]
    client.post("verdicts", json=body).raise_for_status()


def test_the_queue_is_by_risk_and_filters_narrow_it(world, analyst):
    word = world.unique("Needle")
    events = world.alerts(12, title=f"A {word} at 100% of_it")
    risks = {event: world.row(event)["risk"] for event in events}
    assert [risks[event] for event in listed(analyst, search=f"{word.lower()} 100%")] == sorted(risks.values())[::-1]
    assert set(listed(analyst, search=word, least_risk=0.3)) == {event for event in events if risks[event] >= 0.3}
    assert listed(analyst, search=word, profile="siem") == listed(analyst, search=f"{word} 1%0") == []
    assert analyst.get("queue", params={"search": word, "limit": 11}).json()["more"]
    row = world.row(events[0])
    host = next(entity for entity in row["entities"] if entity.startswith("host:"))
    for search in (host, host.removeprefix("host:").upper(), f"id:{row['source_id']}"):
        assert listed(analyst, search=search) == events[:1]


def test_the_age_window_says_what_it_hides_and_never_hides_an_escalation(world, analyst):
    word = world.unique("aged")
    fresh, old, escalated = world.alerts(3, title=word, host=(host := world.unique("host")))
    world.store.update(EVENTS, [{"id": event, "received": now_ms() - 4 * DAY_MS} for event in (old, escalated)])
    analyst.post("verdicts", json=[{"id": escalated, "action": "escalate"}])
    assert listed(analyst, search=word) == [fresh]
    assert analyst.get("queue/counts", params={"search": word}).json() == {"matching": 1, "older": 1, "most": None}
    assert analyst.get("queue/counts", params={"search": host}).json() == {"matching": 1, "older": 1, "most": 1000}
    assert set(listed(analyst, search=word, hours=0)) == {fresh, old}
    assert listed(analyst, search=word, status="escalated") == [escalated]


def test_a_stack_is_one_row_until_it_is_split(world, analyst):
    host = world.unique("server")
    head, *members = world.logged(4, host=host)
    assert [
        (item["id"], item["repeats"]) for item in analyst.get("queue", params={"search": host}).json()["items"]
    ] == [(head, 4)]
    assert {item["id"] for item in analyst.get(f"investigations/{head}/stack").json()} == {head, *members}
    new = analyst.post(f"stacks/{head}/split", json={"events": members[:1]}).json()["stack"]
    judge(analyst, [head])
    assert (listed(analyst, search=host), listed(analyst, search=host, status="judged")) == ([new], [head])


def test_a_claim_keeps_others_off_until_it_is_given_up_or_idle(world):
    (event,) = world.alerts(1)
    first, second = world.api("analyst", "first"), world.api("analyst", "second")
    assert first.put(f"claims/{event}").json()["expires"] == pytest.approx(now_ms() + 600_000, abs=30_000)
    second.delete(f"claims/{event}")
    assert second.put(f"claims/{event}").json() == {"detail": "this event is held by first"}
    assert second.get(f"investigations/{event}").json()["event"]["claimed_by"] == "first"
    first.delete(f"claims/{event}")
    assert second.put(f"claims/{event}").is_success
    world.store.update(EVENTS, [{"id": event, "claim_expires": now_ms() - 1}])
    assert first.put(f"claims/{event}").is_success


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_formula_stays_text_in_the_export(world, delimiter):
    host = world.unique("host")
    titles = [
        "=1+1",
        "+1+1",
        "-1+1",
        "@SUM(A1)",
        "\uff1d1+1",
        "a;=1+1",
        "a\t=1+1",
        'a;"=1+1',
        "a\n=1+1",
        'Zoë, "plain"',
    ]
    for title in titles:
        world.alerts(1, title=title, host=host, rule=title)
    answer = world.api("investigator").get("queue/export", params={"search": host})
    text = answer.content.decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@", "\uff1d"))] == []
    exported = {row["title"] for row in csv.DictReader(io.StringIO(text))}
    assert len(exported) == len(titles)
    assert {"'=1+1", "'@SUM(A1)", 'Zoë, "plain"'} <= exported


def test_an_investigation_shows_the_stored_suggestion_and_the_training_history(world, analyst):
    event = world.alert(parent_process="WINWORD.EXE")
    found, stored = analyst.get(f"investigations/{event}").json(), orjson.loads(world.row(event)["suggestion"])
    assistance = found["assistance"]
    assert [(step["group"], step["by"]) for step in assistance["plan"]] == list(
        zip(stored["plan"], stored["opened_by"], strict=True)
    )
    assert assistance["shown"]["evidence"] == stored["shown"]["evidence"]
    features = {feature["name"]: feature for group in found["context"]["groups"] for feature in group["features"]}
    statistics = demo_model().statistics
    past = features["command_length"]["history"]["true_positive"]
    assert past["median"] == statistics.numbers["command_length"]["true_positive"].median
    shares = dict(statistics.categories["parent_process"]["true_positive"].top)
    assert features["parent_process"]["history"]["true_positive"]["share"] == shares["winword.exe"]


def test_iterative_evidence_is_for_what_is_open_and_leads_to_the_plan(world, analyst):
    event = world.alert()
    plan, taken = analyst.get(f"investigations/{event}").json()["assistance"]["plan"], []
    while step := analyst.get(f"investigations/{event}/evidence", params={"open": [s["group"] for s in taken]}).json()[
        "next"
    ]:
        taken.append(step)
    assert taken == plan
    shown = analyst.get(f"investigations/{event}/evidence", params={"open": "mail"}).json()["shown"]
    assert shown["features"] == [*demo_model().profile.initial, *demo_model().profile.groups["mail"].features]
    odds = np.exp([shown["base"][name] + sum(shown["evidence"][name]) for name in shown["base"]])
    assert odds / odds.sum() == pytest.approx(list(shown["probabilities"].values()), abs=2e-3)
    assert "no group" in analyst.get(f"investigations/{event}/evidence", params={"open": "none"}).json()["detail"]


def test_an_event_keeps_the_bundle_that_scored_it(world, analyst):
    event, (before, *_) = world.alert(), live_versions(world.store, "demo")
    analyst.put(f"claims/{event}")
    assert world.new_model() != before
    assert analyst.get(f"investigations/{event}").json()["model"] == before


def test_a_fixed_share_opens_unassisted_and_gives_no_evidence(world, analyst):
    assert np.mean([is_unassisted(world.runtime, digest(b"%d" % n)) for n in range(4000)]) == pytest.approx(
        0.25, abs=0.02
    )
    event = world.alert(assisted=False)
    assert analyst.get(f"investigations/{event}/evidence").status_code == 409


@pytest.mark.parametrize(
    ("risk", "events", "harmful"),
    [(0.95, 50, 49), (0.72, 25, 17), (0.45, 3, 1), (0.25, 0, 0), (0.01, 500, 5)],
)
def test_a_frequency_counts_only_rows_with_a_like_risk(risk, events, harmful):
    counted = {0.0: (500, 5), 0.4: (3, 1), 0.6: (15, 9), 0.7: (10, 8), 0.9: (50, 49)}
    bands = [
        Band(low=low, high=low + 0.1, rows=n, predicted=low + 0.05, observed=k / n) for low, (n, k) in counted.items()
    ]
    found = frequency(bands, risk)
    assert (found.events, found.harmful) == (events, harmful)


def test_similar_cases_are_judged_twins_until_the_verdict_is_withdrawn(world, analyst):
    alike = {name: 7 if feature.type == "number" else "odd" for name, feature in demo_model().profile.features.items()}
    event, twin, unjudged = world.alerts(3, **alike)
    judge(analyst, world.alerts(8), "false_positive")
    assert all(case["similarity"] < 0.9 for case in analyst.get(f"investigations/{event}/similar").json())
    judge(analyst, [twin], note="Seen before")
    cases = analyst.get(f"investigations/{event}/similar").json()
    assert (cases[0]["event"]["id"], cases[0]["event"]["verdict"], cases[0]["note"]) == (
        twin,
        "true_positive",
        "Seen before",
    )
    assert cases[0]["similarity"] == pytest.approx(1)
    analyst.post("verdicts", json=[{"id": twin, "action": "withdraw"}])
    assert {case["event"]["id"] for case in analyst.get(f"investigations/{event}/similar").json()}.isdisjoint(
        {twin, unjudged}
    )


def test_the_timeline_crosses_feeds_and_folds_stacks(world, analyst):
    host = world.unique("server")
    event, _ = world.logged(2, host=host, ago=60)
    earlier, (later,) = world.logged(3, host=host, ago=600), world.alerts(1, host=host)
    world.logged(host=host, ago=8 * 86_400)
    world.logged()
    lines = analyst.get(f"investigations/{event}/timeline").json()
    assert [(line["stack"], line["repeats"]) for line in lines] == [(later, 1), (earlier[0], 3)]


def test_no_view_gives_away_the_answer_to_a_check(world):
    host, name = world.unique("server"), world.unique("tested")
    (check, _), (neighbour,) = world.logged(2, host=host), world.logged(host=host)
    judge(world.api("investigator"), [check], note="The answer")
    items = (Item(event=check, slot=KNOWN, shown_as="random"),)
    save_batch(
        world.store, Batch(profile="siem", analyst=name, strategy="random", items=items, expires=now_ms() + HOUR_MS)
    )
    paths = [
        f"investigations/{check}/stack",
        f"investigations/{neighbour}/timeline",
        f"queue?status=judged&search={host}",
    ]
    for client, sees in ((world.api("analyst"), True), (world.api("analyst", name), False)):
        assert ['"verdict":"true_positive"' in client.get(path).text for path in paths] == [sees] * 3
        for path in (f"investigations/{check}", f"investigations/{neighbour}/similar"):
            assert ("The answer" in client.get(path).text) == sees


def test_internal_mail_and_originals_stay_out_of_every_view(world, analyst):
    internal = world.email(to=["colleague@example.com"])
    assert analyst.get(f"investigations/{internal}").status_code == 404
    event = world.email(sender="quentin.example@example.com")
    assert "quentin" not in analyst.get(f"investigations/{event}").text + analyst.get("queue?profile=email").text


@pytest.mark.parametrize(
    ("minutes_ago", "delay", "state"),
    [
        ([1, 2, 3], 5, "flowing"),
        ([40, 41, 42], 5, "silent"),
        ([300, 700, 1200], 5, "flowing"),  # such gaps are usual for it
        ([40, 41, 42, 5000], 5, "silent"),  # one outage is not
        ([1, 2, 3], 3600, "lagging"),
    ],
)
def test_a_feed_is_silent_or_lagging(minutes_ago, delay, state):
    assert _state(ConsoleSettings(), [{"received": now_ms() - ago * 60_000} for ago in minutes_ago], delay) == state


def test_the_overview_counts_what_happened(world):
    feed = "wazuh"
    noisy, *_ = world.logged(5, title="Noisy", profile=feed)
    (quiet,), (waiting,) = world.logged(profile=feed), world.logged(profile=feed)
    world.store.update(EVENTS, [{"id": event, "received": now_ms() - HOUR_MS} for event in (noisy, quiet)])
    analyst = world.api("analyst")
    judge(analyst, [noisy], "false_positive", mode="one_time")
    judge(analyst, [quiet], mode="iterative", opened=now_ms() - 90_000)
    judge(world.api("investigator"), [quiet], "benign_positive")
    figures = world.api("admin").get("overview", params={"profile": feed}).json()
    assert (sum(figures["volume"]["received"][feed]), sum(figures["volume"]["verdicts"]), figures["open"]) == (7, 3, 1)
    assert figures["time_to_verdict"]["median"] == pytest.approx(3600, abs=60)
    assert [figures["rules"][0][key] for key in ("title", "alerts", "judged", "benign")] == ["Noisy", 5, 1, 1]
    unassisted, one_time, iterative = figures["modes"]
    assert (unassisted["verdicts"], one_time["accuracy"], iterative["accuracy"]["share"]) == (0, None, 0)
    assert iterative["seconds"]["value"] == pytest.approx(90, abs=30)
    assert world.row(waiting)["status"] == "open"
