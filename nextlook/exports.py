"""What is stored, as lines of JSON."""

from collections.abc import Callable, Iterator

import orjson

from connectors.store import Not, Row, Store, Where
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.triage.feedback import read_traces, read_verdicts
from records.base import iso
from records.feedback import Trace, Verdict


def suggestion_json(row: Row, **more: object) -> bytes:
    """A stored event's suggestion, with its time of receipt and any other members."""
    members = {"received": iso(row["received"] / 1000), "time_in_future": row["future"]} | more
    return b"%b,%b" % (row["suggestion"][:-1], orjson.dumps(members)[1:])


def dead_letter_json(row: Row) -> bytes:
    body = row["body"] and row["body"].decode(errors="backslashreplace")
    return orjson.dumps(row | {"received": iso(row["received"] / 1000), "body": body or None})


def feedback_json(record: Verdict | Trace) -> bytes:
    content = record.model_dump(mode="json")
    return orjson.dumps(content | {key: iso(content[key] / 1000) for key in ("recorded", "opened") if content.get(key)})


def _suggestions(store: Store, where: Where) -> Iterator[bytes]:
    store.refresh(EVENTS)
    rows = store.scan(EVENTS, {**where, "status": Not("context")}, columns=["received", "future", "suggestion"])
    return map(suggestion_json, rows)


def _dead_letters(store: Store, where: Where) -> Iterator[bytes]:
    store.refresh(DEAD_LETTERS)
    return map(dead_letter_json, store.scan(DEAD_LETTERS, where))


EXPORTS: dict[str, Callable[[Store, Where], Iterator[bytes]]] = {
    "suggestions": _suggestions,
    "verdicts": lambda store, where: map(feedback_json, read_verdicts(store, where)),
    "traces": lambda store, where: map(feedback_json, read_traces(store, where)),
    "dead-letters": _dead_letters,
}
