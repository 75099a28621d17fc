"""An event in one line, as every list shows it."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from connectors.store import OneOf, Row, Store
from connectors.tables.events import EVENTS
from connectors.triage.claims import CLAIM_COLUMNS, holder
from nextlook.labelling.blindness import blind_events
from nextlook.labelling.standings import read_standings
from records.access import Caller
from records.errors import NotFoundError
from records.values import quote

SUMMARY_COLUMNS = (
    "profile", "source_id", "title", "rule", "time", "received", "severity", "risk", "priority", "reserved", "stack",
    "entities", "status", "verdict", *CLAIM_COLUMNS,
)  # fmt: skip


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


def summaries(store: Store, caller: Caller, rows: Sequence[Row], blind: set[str] | None = None) -> list[Summary]:
    """From rows with the `SUMMARY_COLUMNS`. Give their `blind_events` if those are at hand."""
    return [summary(row) for row in as_seen(store, caller, rows, blind)]


def as_seen(store: Store, caller: Caller, rows: Sequence[Row], blind: set[str] | None = None) -> list[Row]:
    """The rows, in which an event that the caller is blind to shows only what they have said of it."""
    blind = blind_events(store, caller, rows) if blind is None else blind
    decided = {e for row in rows if row["id"] in blind and row["status"] != "open" for e in (row["id"], row["stack"])}
    own = read_standings(store, {"event": OneOf(list(decided)), "analyst": caller.name}) if decided else {}

    def masked(row: Row) -> Row:
        said = own.get(row["id"]) or own.get(row["stack"])
        status, verdict = (said.status, said.label) if said else ("open", None)
        claimed_by = None if row["claimed_by"] == caller.name else row["claimed_by"]
        return row | {"status": status, "verdict": verdict, "claimed_by": claimed_by}

    return [masked(row) if row["id"] in blind else row for row in rows]


def read_event(store: Store, event: str, columns: Sequence[str]) -> Row:
    """Events that only feed context, such as internal mail, are nobody's to look at."""
    row = store.get(EVENTS, [event], list(dict.fromkeys([*columns, "status"]))).get(event)
    if row is None or row["status"] == "context":
        raise NotFoundError(f"no event has the id {quote(event)}: it may have passed the retention period")
    return row


def summary(row: Row) -> Summary:
    """Of a row `as_seen`."""
    entities = dict(entity.split(":", 1) for entity in row["entities"])
    return Summary.model_validate(row | {"entities": entities, "claimed_by": holder(row)})
