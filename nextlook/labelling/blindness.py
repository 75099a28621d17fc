"""What an analyst may know of others' verdicts. A second opinion that has seen the first measures nothing."""

from connectors.feedback import last_batch, read_verdicts
from connectors.store import OneOf, Row, Store
from connectors.tables.feedback import VERDICTS
from records.access import Caller
from records.batches import CHECKS
from records.feedback import Verdict

_UNPLACED = {"slot": None, "chance": None}


def blind_events(store: Store, caller: Caller, profile: str) -> set[str]:
    """Every item of the caller's batch, so that no check stands out, and the checks that they have answered before."""
    batch = last_batch(store, profile, caller.name)
    checks = store.scan(
        VERDICTS, {"profile": profile, "analyst": caller.name, "slot": OneOf(CHECKS)}, columns=["event"]
    )
    return {row["event"] for row in checks}.union(item.event for item in (batch.items if batch else ()))


def visible_history(store: Store, caller: Caller, event: Row) -> list[Verdict]:
    """Oldest first. Where the caller is blind, their own entries alone."""
    blind = event["id"] in blind_events(store, caller, event["profile"])
    where = {"event": event["id"]} | ({"analyst": caller.name} if blind else {})
    return [verdict.model_copy(update=_UNPLACED) for verdict in read_verdicts(store, where)]
