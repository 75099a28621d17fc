from features.parsing import AlertParser
from records.messages import Message
from studies.simulated_alerts import simulate_alerts
from tests.support.models import DEMO


def test_alerts_repeat_from_their_seed():
    assert list(simulate_alerts(50, seed=3)) == list(simulate_alerts(50, seed=3)) != list(simulate_alerts(50, seed=4))


def test_the_demo_profile_reads_every_field():
    alerts = [*simulate_alerts(200, start=1e9), *simulate_alerts(200, seed=1, start=1.1e9)]
    parsed = AlertParser(DEMO).parse([Message(alert, "", "") for alert in alerts], 2 * 10**12, labels=True)
    events, table = parsed.events.items, parsed.events.table
    assert len({event.id for event in events}) == 400
    assert [event.time for event in events] == sorted(event.time for event in events)
    assert all(event.title and event.rule and len(event.entities) == 2 for event in events)
    assert all(None not in table.column(name) for name in DEMO.features)
    assert set(parsed.labels) == set(DEMO.label.classes)
