"""Verdicts and traces in the store."""

from collections.abc import Iterator, Sequence

from connectors.store import Row, Store, Table, Where
from connectors.tables.feedback import TRACES, VERDICTS
from records.feedback import Trace, Verdict


def add_verdicts(store: Store, verdicts: Sequence[Verdict]) -> None:
    store.add(VERDICTS, [_row(VERDICTS, verdict) for verdict in verdicts])


def add_traces(store: Store, traces: Sequence[Trace]) -> None:
    store.add(TRACES, [_row(TRACES, trace) for trace in traces])


def read_verdicts(store: Store, where: Where) -> Iterator[Verdict]:
    """Oldest first."""
    return (Verdict.model_validate(row["record"]) for row in store.scan(VERDICTS, where, ["recorded"], ["record"]))


def read_traces(store: Store, where: Where) -> Iterator[Trace]:
    """Oldest first."""
    return (Trace.model_validate(row["record"]) for row in store.scan(TRACES, where, ["recorded"], ["record"]))


def _row(table: Table, record: Verdict | Trace) -> Row:
    content = record.model_dump(mode="json")
    return {name: content.get(name) for name in ("id", *table.columns)} | {"record": content}
