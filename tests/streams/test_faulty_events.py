"""One event on which a stage fails is not lost, and neither holds up nor changes the others."""

import asyncio

import orjson
import pytest

from connectors.tables.events import DEAD_LETTERS, EVENTS
from features.alert_context import AlertContext
from features.email.context import EmailContext
from features.parsing import AlertParser
from nextlook.labelling import feedback_messages
from nextlook.service import Service
from nextlook.upkeep.resending import resend
from policies.model import Model
from streams.agents import Agents
from streams.rescoring import outdated, rescore
from studies.simulated_alerts import simulate_alerts
from tests.support.mail import SENDER, mail
from tests.support.models import demo_model
from tests.support.sensor import sensor_alerts
from tests.support.siem import Soc, messages

ALERTS = sensor_alerts(12)
CULPRIT = orjson.loads(ALERTS[5])["timestamp"]


def running(soc, scenario):
    async def run():
        async with Agents(soc.pipeline, soc.runtime.home) as agents:
            return await scenario(Service(soc.runtime, agents))

    try:
        return asyncio.run(run())
    finally:
        soc.restart()


def deliver(soc, profile, records):
    return running(soc, lambda service: service.deliver(profile, messages(records)))


def failing(monkeypatch, owner, method, is_culprit):
    """The method does its work, and so changes whatever it changes, before it fails."""
    sound = getattr(owner, method)

    def fail(self, subject, *more, **options):
        result = sound(self, subject, *more, **options)
        if is_culprit(subject, *more):
            raise KeyError(SENDER)
        return result

    monkeypatch.setattr(owner, method, fail)


def holds_culprit(events):
    return any(CULPRIT.encode() in event.raw for event in events.items)


def counts(soc):
    return [row["derived"]["rule_hour"] for row in soc.store.scan(EVENTS, {}, ["time"])]


@pytest.fixture
def soc(tmp_path):
    soc = Soc(tmp_path, email={"internal_domains": "example.com"})
    with soc.runtime:
        yield soc


def test_one_that_the_parser_fails_on_is_a_dead_letter_until_that_is_mended(soc, monkeypatch):
    failing(monkeypatch, AlertParser, "parse", lambda sent, _: any(message.body == ALERTS[5] for message in sent))
    receipt = deliver(soc, "suricata", ALERTS)
    (letter,) = receipt.dead
    assert (receipt.accepted, letter.place, letter.body) == (11, "line 6", ALERTS[5])
    assert letter.cause.startswith("its parsing failed with KeyError at test_faulty_events.py:")
    monkeypatch.undo()
    assert (running(soc, resend).recovered, soc.store.count(EVENTS, {})) == (1, 12)


@pytest.mark.parametrize("crash", [False, True])
def test_one_that_the_context_fails_on_is_queued_and_nothing_is_counted_twice(soc, tmp_path, monkeypatch, crash):
    clean = Soc(tmp_path / "clean")
    with clean.runtime:
        clean.send(ALERTS, "suricata")
        expected = counts(clean)
    failing(monkeypatch, AlertContext, "derive", holds_culprit)
    if crash:  # with the batch in the journal, which the next owner repeats
        feed = soc.pipeline.feed("suricata")
        soc.pipeline.derive(feed, soc.pipeline.parse(feed, messages(ALERTS[:9])).events)
        soc.restart()
    assert deliver(soc, "suricata", ALERTS).accepted == 12
    found = counts(soc)
    assert (found[:5], found[5], found[6:]) == (expected[:5], None, expected[6:])
    assert soc.store.count(EVENTS, {"status": "open"}) == 12


def test_an_email_that_the_context_fails_on_waits_encrypted(soc, monkeypatch, caplog):
    emails = [mail(number) for number in range(4)]
    culprit = soc.pipeline.feed("email").parser.parse(messages(emails), 0).events.items[2].id
    failing(monkeypatch, EmailContext, "derive", lambda events: culprit in [event.id for event in events.items])
    assert (deliver(soc, "email", emails).accepted, soc.store.count(EVENTS, {})) == (3, 3)
    (letter,) = soc.store.scan(DEAD_LETTERS, {})
    assert SENDER not in f"{letter} {caplog.text}"
    monkeypatch.undo()
    assert (running(soc, resend).recovered, soc.store.count(EVENTS, {})) == (1, 4)


def test_one_that_the_model_fails_on_is_queued_unscored_and_holds_up_no_rescoring(soc, monkeypatch):
    alerts, model = list(simulate_alerts(9, seed=1)), demo_model()
    feed = soc.pipeline.feed("demo")
    table = feed.parser.parse(messages(alerts), 0).events.table
    column = next(name for name in feed.profile.read if len(set(map(str, table.rows([name])))) == 9)
    culprit = table.rows([column])[4]
    failing(monkeypatch, Model, "score", lambda table: culprit in table.rows([column]))
    monkeypatch.setattr(soc.runtime.models, "get", lambda _: model)
    monkeypatch.setattr(soc.runtime.models, "starting_context", lambda _: None)
    assert deliver(soc, "demo", alerts).accepted == 9
    assert [row["source_id"] for row in soc.store.scan(EVENTS, {"risk": None, "status": "open"})] == [alerts[4]["id"]]
    assert rescore(soc.store, feed, model, outdated(soc.store, "demo", "a later one")) == 8


def test_feedback_that_cannot_be_recorded_is_a_dead_letter(soc, monkeypatch):
    monkeypatch.setattr(feedback_messages, "record_verdicts", lambda *_, **__: 1 / 0)
    sent = messages([{"analyst": "ada", "verdict": {"id": "an event", "label": "false_positive"}}])
    (letter,) = feedback_messages.take_feedback(soc.runtime, soc.pipeline, sent)
    assert (letter.body, "ZeroDivisionError" in letter.cause) == (sent[0].body, True)


def test_one_that_cannot_even_be_stored_is_a_dead_letter(soc, monkeypatch):
    def is_culprit(table, rows):
        return table is EVENTS and any(row["raw"] == ALERTS[5] for row in rows)

    add = soc.store.add
    monkeypatch.setattr(soc.store, "add", lambda table, rows: 1 / 0 if is_culprit(table, rows) else add(table, rows))
    assert [letter.body for letter in deliver(soc, "suricata", ALERTS).dead] == [ALERTS[5]]
    monkeypatch.undo()
    assert (running(soc, resend).recovered, soc.store.count(EVENTS, {})) == (1, 12)
