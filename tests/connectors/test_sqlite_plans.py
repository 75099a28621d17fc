"""The index that each everyday query gets. A wrong one gives the same rows, but takes seconds among a million."""

import pytest

from connectors.sqlite.plan import best_index
from connectors.store import Between, Mentions, Not, OneOf
from connectors.tables.events import EVENTS
from connectors.triage.queue import OPEN_HEADS

RECENT = OPEN_HEADS | {"received": Between(1)}
BY_RISK = ["-priority", "-received"]


@pytest.mark.parametrize(
    ("where", "order", "start"),
    [
        (RECENT, BY_RISK, ("status", "head", "priority")),
        (RECENT | {"profile": "demo"}, BY_RISK, ("status", "head", "priority")),
        (OPEN_HEADS | {"profile": "demo", "claim_expires": Not(Between(1))}, BY_RISK, ("status", "head", "priority")),
        (RECENT | {"title": Mentions("scan")}, BY_RISK, ("status", "received")),
        (RECENT | {"profile": "demo"}, [], ("status", "received")),
        ({"status": "judged", "covered": Not(True)}, ["-received"], ("status", "received")),
        (RECENT | {"profile": "demo", "reserved": "unjudged"}, ["-severity"], ("reserved",)),
        ({"reserved": "unjudged", "profile": "demo", "rule": "1"}, [], ("reserved",)),
        ({"stack": OneOf(["a", "b"]), "status": "open", "head": False}, [], ("stack",)),
        ({"stack": "a"}, ["-time"], ("stack",)),
        ({"stack": Between("a", "b"), "status": "open", "head": False, "stacked": Between(high=1)}, [], ("stack",)),
        ({"profile": "demo", "status": "open", "model": Not("1")}, [], ("status", "received")),
        ({"profile": "demo"}, ["-received"], ("profile", "received")),
    ],
)
def test_the_index_fits_the_query(where, order, start):
    assert best_index(EVENTS, where, order, limited=bool(order))[: len(start)] == start


def test_a_row_with_several_of_the_wanted_entities_is_found_once(sqlite):
    entities = {"both": ["host:a", "user:b"], "one": ["user:b"], "neither": ["user:c"]}
    sqlite.add(EVENTS, [{"id": name, "entities": own, "time": 1, "received": 1} for name, own in entities.items()])
    found = sqlite.find(EVENTS, {"entities": OneOf(["host:a", "user:b"])}, ["id"], 10, [])
    assert [row["id"] for row in found] == ["both", "one"]
