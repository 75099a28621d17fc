"""What else happened around an event: the rest of its stack, and other alerts on the same entities."""

from collections import Counter

from connectors.store import Between, Not, Store
from connectors.tables.events import EVENTS
from nextlook.views.summaries import SUMMARY_COLUMNS, Summary, read_event, summaries
from records.access import Caller
from records.base import DAY_MS

_REACH_MS = 7 * DAY_MS
_EACH_WAY = 10
_ENTITIES = 6
_STACK_MEMBERS = 100
_OPPOSITE = {"source": "destination", "destination": "source"}


def timeline(store: Store, caller: Caller, event: str) -> list[Summary]:
    """The nearest alerts within a week, latest first and one line to a stack.

    Each entity is asked for by itself, or a busy gateway would crowd out the one other alert on the user.
    """
    row = read_event(store, event, ["entities", "time", "stack"])
    time, others = row["time"], {"stack": Not(row["stack"]), "status": Not("context")}
    searches = [
        (others | {"entities": entity, "time": span}, [order])
        for entity in _either_way(row["entities"][:_ENTITIES])
        for span, order in ((Between(time - _REACH_MS, time), "-time"), (Between(time, time + _REACH_MS), "time"))
    ]
    answers = store.find_each(EVENTS, searches, _EACH_WAY, SUMMARY_COLUMNS)
    found = {other["id"]: other for rows in answers for other in rows}
    sizes = Counter(other["stack"] for other in found.values())
    nearest = {other["stack"]: other for other in sorted(found.values(), key=lambda other: -abs(other["time"] - time))}
    lines = summaries(store, caller, sorted(nearest.values(), key=lambda other: -other["time"]))
    return [line.model_copy(update={"repeats": sizes[line.stack]}) for line in lines]


def stack_members(store: Store, caller: Caller, event: str) -> list[Summary]:
    """The latest alerts in the event's stack."""
    stack = read_event(store, event, ["stack"])["stack"]
    return summaries(store, caller, store.find(EVENTS, {"stack": stack}, ["-time"], _STACK_MEMBERS, SUMMARY_COLUMNS))


def _either_way(entities: list[str]) -> set[str]:
    """An address that was attacked may go on to attack."""
    pairs = (entity.split(":", 1) for entity in entities)
    return {*entities, *(f"{_OPPOSITE[role]}:{value}" for role, value in pairs if role in _OPPOSITE)}
