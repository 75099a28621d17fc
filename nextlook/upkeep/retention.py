"""Removes what has outlived its use. Age counts from receipt, so replayed events are kept for the full time."""

from collections import Counter
from collections.abc import Iterable, Sequence

import orjson

from connectors.blobs import delete_blob
from connectors.bundles import list_bundles, live_state
from connectors.store import Between, Not, OneOf, Row, Store, Table, Where
from connectors.tables.access import ATTEMPTS, AUDIT, LINKS, SESSIONS, TOKENS
from connectors.tables.context import CHECKPOINTS
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.tables.feedback import BATCH_RUNS, BATCHES, NOTICES, TRACES, VERDICTS
from connectors.tables.gaps import GAPS
from connectors.tables.models import BLOB_PARTS, BUNDLES, HISTORIES
from connectors.triage.claims import unclaimed
from connectors.triage.stacks import mend
from records.base import DAY_MS, HOUR_MS
from records.pages import pages
from records.settings.retraining import RetentionSettings

_UNFINISHED_MS = 6 * HOUR_MS
"""A blob or a history that nothing names yet may belong to a write that is still going on."""
_LONGEST_SCHEDULE_MS = 5 * 366 * DAY_MS


def prune(store: Store, settings: RetentionSettings, now: int, *, dry_run: bool = False) -> Counter[str]:
    """What was removed, or would be, by kind. It can be cut short at any point, and run by several at once."""
    pruner = _Pruner(store, dry_run)
    short, long, audited = (
        Between(high=now - round(days * DAY_MS))
        for days in (settings.events_days, max(settings.judged_days, settings.events_days), settings.audit_days)
    )
    pruner.events(short, long)
    for kind, table, where in (
        ("dead letters", DEAD_LETTERS, {"received": short}),
        ("audit entries", AUDIT, {"time": audited}),
        ("gaps", GAPS, {"found": short}),
        ("batches", BATCHES, {"expires": short}),
        ("notices", NOTICES, {"created": short}),
        ("schedule runs", BATCH_RUNS, {"due": Between(high=now - _LONGEST_SCHEDULE_MS)}),
        *(("expired credentials", table, {"expires": short}) for table in (TOKENS, SESSIONS, LINKS, ATTEMPTS)),
    ):
        pruner.remove(kind, table, where)
    pruner.bundles(settings.bundles, Between(high=now - _UNFINISHED_MS))
    return +pruner.counts


class _Pruner:
    def __init__(self, store: Store, dry_run: bool) -> None:
        self._store, self._dry_run = store, dry_run
        self.counts: Counter[str] = Counter()

    def remove(self, kind: str, table: Table, where: Where) -> None:
        self.counts[kind] += self._store.count(table, where) if self._dry_run else self._store.delete(table, where)

    def events(self, short: Between, long: Between) -> None:
        """An escalation waits for its investigator however long that takes, and a claimed event for its analyst."""
        unjudged: Sequence[Where] = (
            {"status": "open", "received": short, **unclaimed()},
            {"status": "context", "received": short},
            {"status": "judged", "received": short, "covered": True},
            {"status": "escalated", "received": short, "covered": True},
        )
        own = {"status": "judged", "covered": Not(True)}
        for where in unjudged:
            self.remove("unjudged events", EVENTS, where)
        self.remove("judged events", EVENTS, {**own, "received": long})
        self._trim({**own, "received": Between(long.high, short.high), "trimmed": None})
        for kind, table in (("verdicts", VERDICTS), ("traces", TRACES)):
            self._of_gone_events(kind, table, [*unjudged, {**own, "received": long}])
        if self.counts["unjudged events"] and not self._dry_run:
            mend(self._store)  # a stack may have lost its head

    def _trim(self, where: Where) -> None:
        """Evidence is most of a row. Training reads the event and its derived features, which stay."""

        def without_evidence(row: Row) -> Row:
            return {"trimmed": True, "suggestion": orjson.dumps(orjson.loads(row["suggestion"]) | {"shown": None})}

        kind = "evidence of judged events"
        for page in pages(self._ids(EVENTS, where)):
            done = len(page) if self._dry_run else self._store.amend(EVENTS, page, ["suggestion"], without_evidence)
            self.counts[kind] += done

    def _of_gone_events(self, kind: str, table: Table, going: Sequence[Where]) -> None:
        named = {row["event"] for row in self._store.scan(table, {}, columns=["event"])}
        for page in pages(named):
            staying = set(self._store.get(EVENTS, page, []))
            if self._dry_run:
                staying -= {event for where in going for event in self._ids(EVENTS, {"id": OneOf(page), **where})}
            if gone := list(set(page) - staying):
                self.remove(kind, table, {"event": OneOf(gone)})

    def bundles(self, most: int, settled: Between) -> None:
        """Each row goes before what it names, so nothing is ever left pointing at what is gone."""
        store, histories, blobs = self._store, set[str | None](), set[str]()
        for profile in store.tally(BUNDLES, {}, "profile", 10_000):
            versions, live = list_bundles(store, profile), live_state(store, profile)
            others = [version.version for version in versions if version.version not in live.versions]
            kept = {*live.versions[:most], *others[:most], live.anchor}
            histories |= {version.summary.history for version in versions if version.version in kept}
            blobs |= self._with_blobs("bundles", BUNDLES, (v.version for v in versions if v.version not in kept))
        blobs |= self._with_blobs("histories", HISTORIES, set(self._ids(HISTORIES, {"created": settled})) - histories)
        stored = {row["blob"] for row in store.scan(BLOB_PARTS, {"created": settled}, columns=["blob"])}
        named = {
            row["blob"]
            for table in (BUNDLES, HISTORIES, CHECKPOINTS)
            for row in store.scan(table, {}, columns=["blob"])
        }
        self.counts["orphaned blobs"] += len(stored - named - blobs)
        for blob in () if self._dry_run else blobs | (stored - named):
            delete_blob(store, blob)

    def _with_blobs(self, kind: str, table: Table, ids: Iterable[str]) -> set[str]:
        """Remove these rows, and return their blobs."""
        rows = self._store.get(table, list(ids), ["blob"])
        if rows:
            self.remove(kind, table, {"id": OneOf(list(rows))})
        return {row["blob"] for row in rows.values()}

    def _ids(self, table: Table, where: Where) -> list[str]:
        return [row["id"] for row in self._store.scan(table, where, columns=[])]
