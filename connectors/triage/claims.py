"""Claims keep two analysts off one event. Nothing sweeps them up: one that has expired simply does not count."""

from collections.abc import Sequence

from connectors.store import Between, Not, Row, Store, Where
from connectors.tables.events import EVENTS
from records.base import now_ms
from records.batches import NEXT_ANALYST

CLAIM_COLUMNS = ("claimed_by", "claim_expires")


def holder(row: Row) -> str | None:
    """Who holds the event now, given a row with the `CLAIM_COLUMNS`.

    A prepared batch keeps its events out of other batches, but nobody off them: they include the most urgent ones.
    """
    name: str | None = row["claimed_by"]
    return name if name not in (None, NEXT_ANALYST) and row["claim_expires"] > now_ms() else None


def unclaimed() -> Where:
    """The condition for events that no person and no batch holds."""
    return {"claim_expires": Not(Between(now_ms()))}


def claim(store: Store, event: str, analyst: str, until: int, *, overruling: str | None = None) -> bool:
    """Take the event or renew the claim. False if it does not exist, or if anyone else but `overruling` holds it."""

    def take(row: Row | None) -> Row | None:
        return _held(row, analyst, until) if row and holder(row) in (None, analyst, overruling) else None

    row = store.modify(EVENTS, event, take)
    return row is not None and row["claimed_by"] == analyst


def claim_open(store: Store, events: Sequence[str], analyst: str, until: int) -> set[str]:
    """`claim` for those of many events that are open, in one write. Returns the ones that the analyst now holds."""

    def take(row: Row) -> Row | None:
        return _held(row, analyst, until) if row["status"] == "open" and holder(row) in (None, analyst) else None

    if not events:
        return set()
    columns = ("status", *CLAIM_COLUMNS)
    if store.amend(EVENTS, events, columns, take) == len(events):
        return set(events)
    rows = store.get(EVENTS, events, columns)
    return {event for event, row in rows.items() if (row["status"], row["claimed_by"]) == ("open", analyst)}


def release(store: Store, events: Sequence[str], analyst: str) -> None:
    """Give up those of the events that this analyst holds."""

    def give_up(row: Row) -> Row | None:
        return dict.fromkeys(CLAIM_COLUMNS) if row["claimed_by"] == analyst else None

    if events:
        store.amend(EVENTS, events, ["claimed_by"], give_up)


def _held(row: Row, analyst: str, until: int) -> Row:
    """An analyst's own claim is never shortened."""
    own = row["claim_expires"] if row["claimed_by"] == analyst else 0
    return {"claimed_by": analyst, "claim_expires": max(until, own)}
