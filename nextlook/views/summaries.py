"""An event in one line, as every list shows it."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from connectors.claims import CLAIM_COLUMNS, holder
from connectors.feedback import read_verdicts
from connectors.store import OneOf, Row, Store
from connectors.tables.events import EVENTS
from nextlook.labelling.blindness import blind_events
from policies.standing import standings
from records.access import Caller
from records.errors import NotFoundError
from records.values import quote

_PLAIN = ("profile", "source_id", "title", "rule", "time", "received", "severity", "risk", "priority", "reserved")
SUMMARY_COLUMNS = (*_PLAIN, "stack", "entities", "status", "verdict", *CLAIM_COLUMNS)


class Summary(BaseModel):
    id: str
    profile: str
    source_id: str | None
    title: str | None
    rule: str | None
    time: int = Field(description="The event's own time, or else that of its receipt.")
    received: int
    severity: float | None
    risk: float | None
    priority: float = Field(
        description="The queue's order: the risk or, before there is a model, severity and novelty."
    )
    reserved: str | None = Field(description="Why it keeps a place whatever its risk: `severity` or `unjudged`.")
    stack: str
    entities: dict[str, str] = Field(description="By role, such as `host`.")
    status: str
    verdict: str | None
    claimed_by: str | None
    repeats: int = Field(1, description="The number of alerts that this line stands for.")


def summaries(store: Store, caller: Caller, rows: Sequence[Row]) -> list[Summary]:
    """From rows with the `SUMMARY_COLUMNS`. An item of the caller's batch shows only what they have said of it."""
    lines = [_summary(row) for row in rows]
    hidden = {event for name in {line.profile for line in lines} for event in blind_events(store, caller, name)}
    if blind := [line for line in lines if line.id in hidden or line.stack in hidden]:
        events = list({event for line in blind for event in (line.id, line.stack)})
        own = standings(read_verdicts(store, {"event": OneOf(events), "analyst": caller.name}))
        for line in blind:
            said = own.get(line.id) or own.get(line.stack)
            line.status, line.verdict = (said.status, said.label) if said else ("open", None)
            line.claimed_by = None if line.claimed_by == caller.name else line.claimed_by
    return lines


def read_event(store: Store, event: str, columns: Sequence[str]) -> Row:
    """Events that only feed context, such as internal mail, are nobody's to look at."""
    row = store.get(EVENTS, [event], list(dict.fromkeys([*columns, "status"]))).get(event)
    if row is None or row["status"] == "context":
        raise NotFoundError(f"no event has the id {quote(event)}: it may have passed the retention period")
    return row


def _summary(row: Row) -> Summary:
    return Summary(
        **{name: row[name] for name in ("id", "stack", "status", "verdict", *_PLAIN)},
        entities=dict(entity.split(":", 1) for entity in row["entities"]),
        claimed_by=holder(row),
    )
