"""The queue as an analyst filters it, on the page and in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, Field

from connectors.store import Between, Mentions, Not, OneOf, Row, Store, Where
from connectors.tables.events import EVENTS
from connectors.triage import stacks
from connectors.triage.queue import OPEN_HEADS, queue
from nextlook.runtime import Runtime
from nextlook.views.summaries import SUMMARY_COLUMNS, Summary, as_seen, summary
from records.access import Caller
from records.base import HOUR_MS, Frozen, iso, now_ms
from records.pages import pages

ROWS_OF: dict[str, dict[str, Any]] = {
    "open": OPEN_HEADS,
    "escalated": {"status": "escalated", "covered": Not(True)},
    "judged": {"status": "judged", "covered": Not(True)},
}
_ORDER = {"open": ("-priority", "-received"), "escalated": ("received",), "judged": ("-received",)}
_EXPORTED = (
    "id", "source_id", "profile", "time", "received", "title", "rule", "entities", "repeats", "severity", "risk",
    "status", "verdict",
)  # fmt: skip
_FREE_TEXT = ("source_id", "title", "rule", "entities", "verdict")
_COUNTED = 1000
_ROLES_KEPT_MS = 30_000
# After what ends a line, or a cell where the separator is a semicolon or a tab. Full-width signs count.
_FORMULA = re.compile(r'[;\t\r\n](?=[ "]*+[=+\-@\uff1d\uff0b\uff0d\uff20])')


class Filters(Frozen):
    status: Literal["open", "escalated", "judged"] = "open"
    profile: str | None = Field(None, max_length=100)
    hours: int | None = Field(
        None, ge=0, le=1_000_000, description="Since receipt; 0 for any age. By default, `console.queue_hours`."
    )
    least_risk: float | None = Field(None, ge=0, le=1)
    rule: str | None = Field(None, max_length=1000)
    search: str = Field(
        "",
        max_length=200,
        description="A host, user or address, `role:value`, `id:` and a source's id, or title words.",
    )


class Queue(BaseModel):
    items: list[Summary]
    more: bool = Field(description="More rows match than were asked for.")
    hours: int = Field(description="The age window that was applied; 0 for none.")
    anything: bool = Field(description="Some event is stored, whether or not it matches.")
    read: int = Field(description="When this was read. Send it as a verdict's `opened`.")


class Counts(BaseModel):
    matching: int
    older: int = Field(description="Rows that match but for the age window.")
    most: int | None = Field(None, description="In a search for an entity, each count stops here.")


def read_queue(runtime: Runtime, caller: Caller, filters: Filters, limit: int) -> Queue:
    read, store = now_ms(), runtime.store
    where = _conditions(runtime, filters) | _window(runtime, filters)
    if filters.status == "open" and not (filters.search or filters.rule):  # a search needs no reserved places
        rows = queue(store, where, limit + 1, SUMMARY_COLUMNS)
    else:
        rows = store.find(EVENTS, where, _ORDER[filters.status], limit + 1, SUMMARY_COLUMNS)
    return Queue(
        items=list(map(summary, _lines(store, caller, filters, rows[:limit]))),
        more=len(rows) > limit,
        hours=_hours(runtime, filters),
        anything=bool(rows or store.find(EVENTS, {}, [], 1, [])),
        read=read,
    )


def count_queue(runtime: Runtime, filters: Filters) -> Counts:
    where, window = _conditions(runtime, filters), _window(runtime, filters)
    store = runtime.store
    if "entities" in where:  # these are counted by reading each row, and an address may be on a million
        spans = [window, *([{"received": Between(high=window["received"].low)}] if window else [])]
        matching, *older = (len(store.find(EVENTS, where | span, [], _COUNTED, [])) for span in spans)
        return Counts(matching=matching, older=sum(older), most=_COUNTED)
    # In this order, an event that arrives between the two counts cannot pass for an older one.
    total, matching = store.count(EVENTS, where) if window else 0, store.count(EVENTS, where | window)
    return Counts(matching=matching, older=max(total - matching, 0))


def queue_csv(runtime: Runtime, caller: Caller, filters: Filters) -> Iterator[str]:
    """Every matching row, riskiest first. The byte-order mark tells Excel that this is UTF-8."""
    where = _conditions(runtime, filters) | _window(runtime, filters)
    rows = runtime.store.scan(EVENTS, where, ["-priority"], SUMMARY_COLUMNS)
    yield "\ufeff" + _csv([list(_EXPORTED)])
    for page in pages(rows):
        yield _csv([_cells(line) for line in _lines(runtime.store, caller, filters, page)])


def _lines(store: Store, caller: Caller, filters: Filters, rows: list[Row]) -> list[Row]:
    lines = [row for row in as_seen(store, caller, rows) if row["status"] == filters.status]
    sizes = stacks.counts(store, [row["id"] for row in lines])
    return [row | {"repeats": sizes[row["id"]]} for row in lines]


def _conditions(runtime: Runtime, filters: Filters) -> dict[str, Any]:
    chosen = {
        "profile": filters.profile,
        "rule": filters.rule,
        "priority": filters.least_risk and Between(filters.least_risk),
    }
    given = {column: condition for column, condition in chosen.items() if condition}
    return {**_search(runtime, filters.search.strip()), **given, **ROWS_OF[filters.status]}


def _hours(runtime: Runtime, filters: Filters) -> int:
    """An escalation waits for as long as it takes."""
    default = 0 if filters.status == "escalated" else runtime.settings.console.queue_hours
    return default if filters.hours is None else filters.hours


def _window(runtime: Runtime, filters: Filters) -> dict[str, Between]:
    hours = _hours(runtime, filters)
    return {"received": Between(now_ms() - hours * HOUR_MS)} if hours else {}


def _search(runtime: Runtime, text: str) -> Where:
    """One box takes whatever an analyst has copied: if some event has it as an entity, that is what was meant."""
    if not text:
        return {}
    if text.startswith("id:"):
        return {"source_id": text.removeprefix("id:").strip()}
    roles = _roles(runtime, now_ms() // _ROLES_KEPT_MS)
    role, _, value = text.partition(":")
    named = [f"{role}:{value.strip()}"] if role in roles else [f"{role}:{text}" for role in sorted(roles)]
    entities = OneOf([*named, *map(str.lower, named)])
    if runtime.store.find(EVENTS, {"entities": entities}, [], 1, []):
        return {"entities": entities}
    return {"title": Mentions(text)}


@lru_cache(maxsize=1)
def _roles(runtime: Runtime, _period: int) -> set[str]:
    """Reading every profile takes longer than the search itself, so it is done once in each period."""
    return {role for name in runtime.profile_names() for role in runtime.profile(name).event.entities}


def _cells(line: Row) -> list[object]:
    values = line | {
        "time": iso(line["time"] / 1000),
        "received": iso(line["received"] / 1000),
        "entities": " ".join(line["entities"]),
        "risk": line["risk"] and round(line["risk"], 4),
    }
    values.update((column, _inert(text)) for column in _FREE_TEXT if (text := values[column]))
    return [values[column] for column in _EXPORTED]


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and shows as text one that starts with an apostrophe."""
    return _FORMULA.sub(r"\g<0>'", f"\n{text}")[1:]


def _csv(rows: list[list[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
