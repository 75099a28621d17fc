"""Verdicts, traces and batches in the store."""

from collections.abc import Iterator, Sequence

from connectors.store import OneOf, Row, Store, Table, Where
from connectors.tables.feedback import BATCHES, TRACES, VERDICTS
from records.base import digest, now_ms
from records.batches import Batch
from records.errors import NextlookError
from records.feedback import Trace, Verdict


def add_verdicts(store: Store, verdicts: Sequence[Verdict]) -> None:
    _add(store, VERDICTS, verdicts)


def add_traces(store: Store, traces: Sequence[Trace]) -> None:
    _add(store, TRACES, traces)


def read_verdicts(store: Store, where: Where) -> Iterator[Verdict]:
    """Oldest first."""
    return (Verdict.model_validate(row["record"]) for row in store.scan(VERDICTS, where, ["recorded"], ["record"]))


def find_verdicts(store: Store, where: Where, order: str, limit: int) -> list[Verdict]:
    return [Verdict.model_validate(row["record"]) for row in store.find(VERDICTS, where, [order], limit, ["record"])]


def read_traces(store: Store, where: Where) -> Iterator[Trace]:
    """Oldest first."""
    return (Trace.model_validate(row["record"]) for row in store.scan(TRACES, where, ["recorded"], ["record"]))


def histories(store: Store, events: Sequence[str]) -> dict[str, list[Verdict]]:
    """Each event's verdicts, oldest first."""
    found: dict[str, list[Verdict]] = {event: [] for event in events}
    for verdict in read_verdicts(store, {"event": OneOf(events)}):
        found[verdict.event].append(verdict)
    return found


def save_batch(store: Store, batch: Batch) -> None:
    """It replaces the analyst's last batch of that profile."""
    store.put(BATCHES, [_row(BATCHES, batch) | {"id": _batch_key(batch.profile, batch.analyst)}])


def last_batch(store: Store, profile: str, analyst: str) -> Batch | None:
    key = _batch_key(profile, analyst)
    row = store.get(BATCHES, [key]).get(key)
    return Batch.model_validate(row["record"]) if row else None


def leased_batch(store: Store, profile: str, analyst: str) -> Batch | None:
    """The last batch, unless it has been given back or its lease has run out."""
    batch = last_batch(store, profile, analyst)
    return batch if batch and batch.expires > now_ms() else None


def _batch_key(profile: str, analyst: str) -> str:
    return digest(f"{profile} {analyst}".encode())


def _add(store: Store, table: Table, records: Sequence[Verdict | Trace]) -> None:
    for cause in store.add(table, [_row(table, record) for record in records]).refused.values():
        raise NextlookError(f"the store refused one of the {table.name}: {cause}")


def _row(table: Table, record: Verdict | Trace | Batch) -> Row:
    content = record.model_dump(mode="json")
    return {name: content.get(name) for name in ("id", *table.columns)} | {"record": content}
