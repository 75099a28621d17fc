"""Simulated alerts as tables, and a small model of them that trains in a moment."""

from functools import cache

import orjson

from features.parsing import AlertParser
from records.messages import Message
from records.profile_files import load_profile
from retrain.training import hard_targets, train_model
from studies.simulated_alerts import simulate_alerts

DEMO = load_profile("demo")


@cache
def demo_rows(count, seed=0):
    """A table, its targets and their classes."""
    alerts = simulate_alerts(count, seed=seed)
    messages = [Message(orjson.dumps(alert), alert["id"], alert["id"]) for alert in alerts]
    parsed = AlertParser(DEMO).parse(messages, 0, labels=True)
    return parsed.events.table, *hard_targets(DEMO, parsed.labels)


@cache
def demo_model():
    """With a fixed order, so that it needs no torch."""
    return train_model(DEMO, *demo_rows(1500), method="fixed")
