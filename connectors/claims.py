"""Claims keep two analysts off one event. Nothing sweeps them up: one that has expired simply does not count."""

from connectors.store import Between, Not, Row, Store, Where
from connectors.tables.events import EVENTS
from records.base import now_ms

CLAIM_COLUMNS = ("claimed_by", "claim_expires")


def holder(row: Row) -> str | None:
    """Who holds the event now, given a row with the `CLAIM_COLUMNS`."""
    name: str | None = row["claimed_by"]
    return name if name and row["claim_expires"] > now_ms() else None


def unclaimed() -> Where:
    """The condition for events that nobody holds."""
    return {"claim_expires": Not(Between(now_ms()))}


def claim(store: Store, event: str, analyst: str, until: int, *, status: str | None = None) -> bool:
    """Take the event or renew the claim, which is never shortened.

    False if someone else holds it, it does not exist, or a `status` is given that it no longer has.
    """
    taken = False

    def take(row: Row | None) -> Row | None:
        nonlocal taken
        taken = False
        if row is None or holder(row) not in (None, analyst) or status not in (None, row["status"]):
            return None
        taken = True
        return {"claimed_by": analyst, "claim_expires": max(until, row["claim_expires"] or 0)}

    store.modify(EVENTS, event, take)
    return taken


def release(store: Store, event: str, analyst: str) -> None:
    """Give the event up, if this analyst holds it."""

    def give_up(row: Row | None) -> Row | None:
        return dict.fromkeys(CLAIM_COLUMNS) if row and row["claimed_by"] == analyst else None

    store.modify(EVENTS, event, give_up)
