"""The commands on real Kafka and Elasticsearch, both over TLS and with a password."""

import asyncio
import json
import secrets
from contextlib import ExitStack
from types import SimpleNamespace

import orjson
import pytest

from connectors.kafka.publisher import Publisher, publish_once
from connectors.kafka.topics import administering, group_lag
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.tables.feedback import TRACES, VERDICTS
from records.messages import Message
from tests.support.faulty_proxy import FaultyProxy
from tests.support.flows import flows, write_csv
from tests.support.sensor import sensor_alerts
from tests.support.servers import read_topic, removing_indices, removing_topics, variables
from tests.support.service import Home, eventually
from tests.support.workers import workers

pytestmark = pytest.mark.servers

PROFILES = ["--profile", "unsw", "--profile", "suricata", "--profile", "email"]


@pytest.fixture(scope="module")
def site(servers, tmp_path_factory):
    """A service that reads Kafka, set up for three profiles."""
    prefix = f"test{secrets.token_hex(4)}"
    topics = {"suggestions_topic": f"{prefix}-out", "feedback_topic": f"{prefix}-feedback"}
    with ExitStack() as stack:
        kafka = stack.enter_context(
            removing_topics(servers.secure_kafka(prefix, topics={f"{prefix}-sensor": "suricata"}, **topics))
        )
        search = stack.enter_context(removing_indices(servers.elasticsearch(prefix)))
        home = Home(tmp_path_factory.mktemp("site"), variables(kafka=kafka, elasticsearch=search))
        home.variables["NEXTLOOK_EMAIL__INTERNAL_DOMAINS"] = "example.com"
        before = home.run("doctor", *PROFILES, status=1).stdout
        home.run("setup", *PROFILES)
        service = stack.enter_context(home.serve())
        store = stack.enter_context(home.runtime()).store
        yield SimpleNamespace(home=home, kafka=kafka, store=store, service=service, before_setup=before)


def stored(site, where, count):
    eventually(lambda: site.store.count(EVENTS, where) >= count)
    return site.store.find(EVENTS, where, ["time"], 1000)


def settle(site):
    eventually(lambda: not any(group_lag(site.kafka).values()))


def test_setup_mends_what_doctor_finds_and_is_safe_to_repeat(site):
    assert site.before_setup.count("To mend: run nextlook setup") == 2
    assert "; 0 are new" in site.home.run("setup", *PROFILES).stdout
    report = site.home.run("doctor", *PROFILES).stdout
    assert "Elasticsearch 8" in report
    assert "signed in over SASL_SSL" in report


@pytest.mark.parametrize(
    ("changes", "remedies"),
    [
        (
            {"ELASTICSEARCH__USERNAME": "guest", "KAFKA__USERNAME": "guest", "KAFKA__SASL_MECHANISM": "PLAIN"},
            ["grant monitor on the cluster", "write on test", "grant it Read on the group"],
        ),
        (
            {"ELASTICSEARCH__PASSWORD": "mistyped", "KAFKA__PASSWORD": "mistyped"},
            ["check the API key or password", "check security_protocol, username, password"],
        ),
        (
            {"ELASTICSEARCH__CA_FILE": "", "KAFKA__CA_FILE": ""},
            ["set ca_file to the authority that signed its", "set ca_file to the authority that signed it,"],
        ),
    ],
    ids=["permissions", "passwords", "certificates"],
)
def test_doctor_says_how_to_mend(site, changes, remedies):
    home = Home(site.home.path, site.home.variables | {f"NEXTLOOK_{name}": value for name, value in changes.items()})
    report = home.run("doctor", *PROFILES, status=1).stdout
    assert [remedy for remedy in remedies if remedy not in report] == [], report
    assert "mistyped" not in report


def test_feedback_from_a_topic_outlives_a_second_replay(site, tmp_path):
    file = write_csv(tmp_path / "flows.csv", flows(20))
    assert json.loads(site.home.run("replay", file, "--profile", "unsw").stdout)["accepted"] == 20
    rows = stored(site, {"profile": "unsw"}, 20)
    published = read_topic(site.kafka, site.kafka.suggestions_topic)
    assert {row["suggestion"] for row in rows} <= set(published)

    event = rows[0]["id"]
    feedback = [
        {"analyst": "Ada", "verdict": {"id": event, "label": "normal", "confidence": 8}},
        {"analyst": "Ada", "trace": {"id": event, "steps": [{"group": "timing", "by": "analyst"}]}},
        {"analyst": "Ada", "verdict": {"id": "no-such-event", "label": "Normal"}},
        {"verdict": {"id": event, "label": "Normal"}},
    ]
    publish_once(site.kafka, site.kafka.feedback_topic, [orjson.dumps(message) for message in feedback])
    eventually(lambda: site.store.count(DEAD_LETTERS, {"profile": "(feedback)"}) == 2 and site.store.count(TRACES, {}))
    eventually(lambda: site.store.get(EVENTS, [event])[event]["verdict"])
    site.store.update(EVENTS, [{"id": rows[1]["id"], "claimed_by": "grace"}])

    site.home.run("replay", file, "--profile", "unsw")
    settle(site)
    site.store.refresh(EVENTS)
    again = {row["id"]: row for row in stored(site, {"profile": "unsw"}, 20)}
    assert len(again) == 20
    assert (again[event]["status"], again[event]["verdict"], again[rows[1]["id"]]["claimed_by"]) == (
        "judged",
        "Normal",
        "grace",
    )
    (verdict,) = site.store.scan(VERDICTS, {})
    assert (verdict["analyst"], verdict["record"]["ground_truth"]) == ("ada", False)


def test_kafka_and_http_share_one_context(site):
    alerts = sensor_alerts(60)
    publish_once(site.kafka, site.kafka.topic("context", "suricata"), [b"not written by Nextlook"])
    publish_once(site.kafka, next(iter(site.kafka.topics)), alerts[:30], partition=0)
    stored(site, {"profile": "suricata"}, 30)
    with site.service.client("ingest") as client:
        assert client.post("/api/v1/events/suricata", content=b"\n".join(alerts[20:])).json()["accepted"] == 40
    rows = stored(site, {"profile": "suricata"}, 60)
    counts = [row["derived"]["rule_hour"] for row in rows if row["rule"] == rows[0]["rule"]]
    assert counts == [counts[0] + earlier for earlier in range(len(counts))]
    (letter,) = eventually(lambda: site.store.find(DEAD_LETTERS, {"profile": "suricata"}, [], 5))
    assert "internal" in letter["cause"]


def test_no_body_or_address_reaches_an_internal_topic(site):
    email = {"id": "m1", "time": "2024-03-01T09:00:00Z", "sender": "ada@example.com", "to": "rival@example.org"}
    publish_once(site.kafka, site.kafka.topic("events", "email"), [orjson.dumps(email | {"body": "the recipe"})])
    stored(site, {"profile": "email"}, 1)
    for stage in ("context", "derived"):
        (piece,) = read_topic(site.kafka, site.kafka.topic(stage, "email"))
        assert b"recipe" not in piece
        assert b"ada@" not in piece


def test_a_letter_without_its_text_is_resent_from_kafka(site):
    email = {"id": "m2", "time": "2024-03-01T10:00:00Z", "sender": "ada@example.com"}
    publish_once(site.kafka, site.kafka.topic("events", "email"), [orjson.dumps(email)])
    (letter,) = eventually(lambda: site.store.find(DEAD_LETTERS, {"profile": "email"}, [], 5))
    assert letter["body"] is None
    with site.service.client() as client:
        answer = client.post("/api/v1/dead-letters/resend", params={"profile": "email"})
    assert answer.json() == {"recovered": 0, "failed": 1, "hopeless": 0}


def test_replay_turns_what_a_topic_will_not_take_into_a_dead_letter(site):
    from nextlook.sending import kafka_sender

    with site.home.runtime() as runtime, kafka_sender(site.kafka, runtime.feed("unsw")) as send:
        sent = send([Message(b"\0" * (2 << 20), "big.jsonl:1", "big:1")])
    assert (sent.accepted, len(sent.rejected)) == (0, 1)
    (letter,) = eventually(lambda: site.store.find(DEAD_LETTERS, {"place": "big.jsonl:1"}, [], 5))
    assert "max.message.bytes" in letter["cause"]


def test_a_tombstone_and_what_a_topic_will_not_take_hold_up_nothing(tmp_path, kafka_settings):
    kafka = kafka_settings
    theirs = [kafka.topic(stage, "suricata") for stage in ("context", "derived")]
    with administering(kafka) as admin:  # made by the brokers' owner, with a lower limit than Nextlook's own
        admin.create_topics({topic: {"configs": {"max.message.bytes": "100000"}} for topic in theirs})
    alerts = sensor_alerts(5)
    alerts[2] = orjson.dumps(orjson.loads(alerts[2]) | {"flow_id": secrets.token_hex(150_000)})

    async def publish():
        async with Publisher(kafka) as publisher:
            await publisher.publish(kafka.topic("events", "suricata"), [None, *alerts], ["key"] * 6)

    asyncio.run(publish())
    home = Home(tmp_path, variables(kafka=kafka))
    with home.serve(), home.runtime() as runtime:
        eventually(lambda: runtime.store.count(EVENTS, {}) == 5 and not any(group_lag(kafka).values()))
        assert runtime.store.count(DEAD_LETTERS, {}) == 0


def test_a_worker_shows_its_lag_and_stops_cleanly_while_the_store_is_down(
    tmp_path, kafka_settings, opensearch_settings
):
    topic, lines = kafka_settings.topic("events", "unsw"), [orjson.dumps(row) for row in flows(50)]
    with FaultyProxy(opensearch_settings.url) as proxy:
        search = opensearch_settings.model_copy(update={"url": proxy.url})
        with workers(Home(tmp_path, variables(kafka=kafka_settings, elasticsearch=search))) as start:
            publish_once(kafka_settings, topic, lines[:10])
            worker = start().wait_until_ready()
            eventually(lambda: worker.metric("nextlook_events_total", outcome="stored") == 10)
            assert worker.get("/api/v1/queue").status_code == 404
            proxy.status = 401
            publish_once(kafka_settings, topic, lines[10:])
            eventually(
                lambda: worker.metric("nextlook_kafka_lag") == 40 and worker.metric("nextlook_store_retries_total")
            )
            assert worker.metric("nextlook_events_total", outcome="dead") == 0
            assert worker.stop() == 0
    assert group_lag(kafka_settings) == {topic: 40}
