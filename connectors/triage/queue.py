"""The queue: open stacks by priority, with places that no model can take away."""

from collections.abc import Iterator, Sequence
from itertools import chain, cycle

from connectors.store import OneOf, Row, Store, Where
from connectors.tables.events import EVENTS
from records.pages import pages

OPEN_HEADS = {"status": "open", "head": True}

_PLACES = (None, None, "severity", None, "unjudged")
"""Of every five places, one is kept for top-severity alerts and one for rules that nobody has judged yet."""
_BY_PRIORITY = ("-priority", "-received")
_BY_SEVERITY = ("-severity", "-received")
"""For the kept places: an order that owes nothing to a model."""


def queue(store: Store, where: Where, size: int, columns: Sequence[str]) -> list[Row]:
    """The first `size` open stacks that match. A kept place that nothing claims goes to the next by priority."""
    where = {**where, **OPEN_HEADS}
    reasons = [reason for reason in _PLACES if reason]
    searches = [(where, _BY_PRIORITY), *(({**where, "reserved": reason}, _BY_SEVERITY) for reason in reasons)]
    ranked, *reserved = map(iter, store.find_each(EVENTS, searches, size, columns))
    kept = dict(zip(reasons, reserved, strict=True))
    chosen: dict[str, Row] = {}
    for reason in cycle(_PLACES):
        candidates: Iterator[Row] = chain(kept[reason], ranked) if reason else ranked
        if len(chosen) == size or (row := next((row for row in candidates if row["id"] not in chosen), None)) is None:
            break
        chosen[row["id"]] = row
    return list(chosen.values())


def release_places(store: Store, profile: str, rules: Sequence[str]) -> None:
    """The rules have been judged, so their other alerts need no kept places."""
    where = {"reserved": "unjudged", "profile": profile, "rule": OneOf(rules)}
    if store.count(EVENTS, where):  # far cheaper than a scan, and nearly always 0
        for page in pages(store.scan(EVENTS, where, columns=[])):
            store.update(EVENTS, [{"id": row["id"], "reserved": None} for row in page])
