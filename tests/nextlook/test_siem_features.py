"""Features for training against those of the service, and accuracy on real incidents."""

from contextlib import closing
from random import Random

import orjson
import pytest
from sklearn.metrics import f1_score

from connectors.kafka.publisher import publish_once
from connectors.tables.events import EVENTS
from connectors.triage.feedback import add_verdicts
from features.stored import NEEDED_COLUMNS, stored_features
from records.feedback import Verdict
from retrain.history import read_history
from tests.support.servers import variables
from tests.support.service import Home, eventually, json_lines
from tests.support.siem import START, Soc, derive, guide_split, messages, mixed_alerts, wazuh, write_rows
from tests.support.workers import workers


def as_trained(runtime, alerts):
    feed = runtime.feed("wazuh")
    table = read_history(feed, [messages(alerts)], list).table
    return table.rows(table.names)


def as_stored(runtime):
    rows = list(runtime.store.scan(EVENTS, {}, ["time"], NEEDED_COLUMNS))
    table = stored_features(runtime.feed("wazuh"), rows)
    return table.rows(table.names)


def test_the_service_computes_what_training_does_through_restarts_and_redelivery(tmp_path):
    random, soc = Random(0), Soc(tmp_path)
    alerts = list({alert["timestamp"]: alert for alert in mixed_alerts(600)}.values())
    verdicts = [  # all stored from the start, so that a feature which looked ahead would show
        Verdict(
            event=event.id,
            profile="wazuh",
            analyst="ana",
            label=alert["label"],
            recorded=int(event.time + 3600) * 1000,
            rule=event.rule,
            entities=[f"{role}:{value}" for role, value in event.entities.items()],
        )
        for event, alert in zip(derive(alerts).items, alerts, strict=True)
        if event.stack == event.id
    ]
    add_verdicts(soc.store, verdicts)
    sent = 0
    while sent < len(alerts):
        again, sent = max(0, sent - random.randrange(30)), sent + random.randrange(1, 80)
        soc.send(alerts[again:sent])
        if random.random() < 0.3:
            soc.pipeline.checkpoint()
        if random.random() < 0.5:
            soc.restart()
    trained = as_trained(soc.runtime, random.sample(alerts, len(alerts)))
    assert as_stored(soc.runtime) == trained
    assert trained[0]["rule_verdicts"] == 0 < trained[-1]["rule_verdicts"]


def test_unlabelled_rows_feed_the_context_and_a_label_waits_for_its_delay(tmp_path):
    alerts = [wazuh(0, 0), *(wazuh(at, at, label="TP") for at in (10, 3610, 3611))]
    rows = as_trained(Soc(tmp_path).runtime, alerts)
    assert [(row["host_rule_day"], row["rule_verdicts"]) for row in rows] == [(1, 0), (2, 0), (3, 1)]


def test_an_incident_of_many_rows_is_one_judgement_and_never_sees_its_own(tmp_path):
    def row(incident, hour):
        named = {"OrgId": 1, "IncidentId": incident, "DetectorId": 2, "AlertTitle": 3, "AlertId": hour}
        return named | {"Timestamp": START + hour * 3600, "IncidentGrade": "TruePositive"}

    feed = Soc(tmp_path).runtime.feed("guide")
    history = read_history(feed, [messages([row(1, 9), row(1, 0), row(1, 5), row(2, 20)])], list)
    assert history.labels == ["true_positive"] * 2
    assert history.table.column("own_true") == [None, 1]


@pytest.mark.servers
def test_three_workers_on_unkeyed_messages_share_one_context(tmp_path, kafka_settings):
    """Kafka keeps no order between partitions, so the alerts that are sent together have nothing in common."""
    waves = [
        [wazuh(9 * wave + n, 9 * wave + n, f"r{n}", host=f"h{(n + wave) % 9}", label="FP") for n in range(9)]
        for wave in range(8)
    ]
    home, topic = Home(tmp_path, variables(kafka=kafka_settings)), kafka_settings.topic("events", "wazuh")
    with workers(home) as start, closing((runtime := home.runtime()).store) as store:
        three = [worker.wait_until_ready() for worker in [start() for _ in range(3)]]
        for number, wave in enumerate(waves, 1):
            publish_once(kafka_settings, topic, [orjson.dumps(alert) for alert in (*waves[0][:3], *wave)])
            eventually(lambda stored=9 * number: store.count(EVENTS, {}) == stored, 180)
            if number == 4:
                three[0].stop()
        assert as_stored(runtime) == as_trained(runtime, [alert for wave in waves for alert in wave])


def test_verdict_history_reaches_enrich_and_labels_do_not(tmp_path, data):
    home, (past, rest) = Home(tmp_path), guide_split(data)
    home.run("train", write_rows(tmp_path / "past.csv", past), "-p", "guide", "--method", "fixed")
    lies = [row | {"IncidentGrade": "TruePositive"} for row in rest]
    suggestions = json_lines(home.run("enrich", write_rows(tmp_path / "rest.csv", lies), "-p", "guide").stdout)
    answers = [max(s["probabilities"], key=s["probabilities"].get).replace("_", "") for s in suggestions]
    assert f1_score([row["IncidentGrade"].lower() for row in rest], answers, average="macro") > 0.82  # 0.77 without
