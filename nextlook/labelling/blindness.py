"""What an analyst may know of others' verdicts. A second opinion that has seen the first measures nothing."""

from collections.abc import Sequence

from connectors.store import OneOf, Row, Store
from connectors.tables.feedback import VERDICTS
from connectors.triage.feedback import leased_batch, read_verdicts
from records.access import Caller, Role
from records.batches import CHECKS
from records.feedback import Verdict

_UNPLACED = {"slot": None, "chance": None}


def blind_events(store: Store, caller: Caller, rows: Sequence[Row]) -> set[str]:
    """Those of these rows, with `profile`, `stack` and `status`, on which the caller sees only their own word.

    They are the checks that the caller has answered, and every item of a leased batch, so that no check stands out.
    Investigators get no checks, and no escalation is hidden from anyone who can settle it.
    """
    if caller.role is Role.INVESTIGATOR:
        return set()
    rows = [row for row in rows if row["status"] != "escalated" or not caller.role.covers(Role.INVESTIGATOR)]
    batches = (leased_batch(store, profile, caller.name) for profile in {row["profile"] for row in rows})
    hidden = {item.event for batch in batches if batch for item in batch.items}
    if decided := {event for row in rows if row["status"] != "open" for event in (row["id"], row["stack"])}:
        answers = {"event": OneOf(list(decided)), "analyst": caller.name, "slot": OneOf(CHECKS)}
        hidden.update(row["event"] for row in store.scan(VERDICTS, answers, columns=["event"]))
    return {row["id"] for row in rows if row["id"] in hidden or row["stack"] in hidden}


def visible_history(store: Store, caller: Caller, events: Sequence[str], blind: set[str]) -> list[Verdict]:
    """The events' verdicts, oldest first. Where the caller is `blind`, their own entries alone."""
    verdicts = read_verdicts(store, {"event": OneOf(events)})
    return [v.model_copy(update=_UNPLACED) for v in verdicts if v.event not in blind or v.analyst == caller.name]
