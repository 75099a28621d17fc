"""Erases a person from everything that the store holds."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from connectors.bundles import load_bundle, replace_files
from connectors.journal import Journal
from connectors.leases import lease
from connectors.retraining import LEASE
from connectors.sqlite import SqliteStore
from connectors.store import OneOf, Row, Table
from connectors.tables.context import CHECKPOINTS
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.tables.feedback import TRACES, VERDICTS
from connectors.tables.models import BUNDLES, HISTORIES
from connectors.triage.stacks import mend
from features.email.addresses import Boundary, addresses, mailbox
from features.email.case import Case
from features.email.erasing import event_without
from features.email.vault import PSEUDONYM_PREFIX
from features.erasing import alert_without
from features.events import Event
from features.stages import Feed
from nextlook.privacy import CHECK_SECONDS
from nextlook.runtime import Runtime
from records.base import now_ms
from records.erasure import Erasure, Names, mentions, scrub
from records.errors import NextlookError, NotFoundError
from records.pages import pages
from retrain import archive
from streams.context_stage import ContextStage
from streams.models import CONTEXT_FILE

_SHORTEST_NAME = 3
_EVENT_COLUMNS = ("time", "received", "entities", "raw", "state")


@dataclass
class Erased:
    counts: Counter[str] = field(default_factory=Counter)
    """What was removed or rewritten, by kind."""
    bundles: list[str] = field(default_factory=list)
    """Those whose model has one of the names among a feature's categories."""


def names_of(runtime: Runtime, given: Iterable[str]) -> Names:
    """A pseudonym stands for its address, and an account name also for its address in each internal domain."""
    names = []
    for name in (name for text in given for name in addresses(text) or [text.strip().lower()]):
        if len(name) < _SHORTEST_NAME:
            raise NextlookError(f"{name!r} is too short to tell one person from others")
        names += (
            [_behind(runtime, name)] if name.startswith(PSEUDONYM_PREFIX) else [name, name.casefold(), mailbox(name)]
        )
        if "@" not in names[-1] and " " not in name:
            names += [f"{name}@{domain}" for domain in runtime.settings.email.internal_domains]
    return tuple(dict.fromkeys(names))


def preview(runtime: Runtime, names: Names) -> Counter[str]:
    """By profile, the stored events that `erase` would delete or change."""
    eraser = _Eraser(runtime, Erasure(names, now_ms()))
    return Counter(row["profile"] for row, _ in eraser.concerned())


def erase(runtime: Runtime, names: Names, on_wait: Callable[[], None] = lambda: None) -> Erased:
    """The request is recorded first, so that nothing comes back meanwhile. If it is cut short, it can be run again."""
    _feeds_with_state(runtime)  # whatever is not set up fails before anything changes
    erasure = runtime.privacy.record(names)
    time.sleep(2 * CHECK_SECONDS)  # until every worker has seen it, and has stored what it was holding
    with lease(runtime.store, LEASE, on_wait):  # or a training in progress would write the person back
        return _Eraser(runtime, erasure).run()


def erase_again(runtime: Runtime) -> None:
    """Apply every recorded erasure, as is needed once older data has been restored."""
    for erasure in runtime.privacy.erasures():
        _Eraser(runtime, erasure).run()


def _behind(runtime: Runtime, pseudonym: str) -> str:
    for row in runtime.store.find(EVENTS, {"entities": f"sender:{pseudonym}"}, [], 1, ["state"]):
        return Case.open(runtime.privacy.vault, row["state"]).mail.sender
    raise NotFoundError(f"no stored email is from {pseudonym}: give the person's address")


def _feeds_with_state(runtime: Runtime) -> dict[str, Feed | None]:
    """By profile. None for one that has been removed."""
    store, known = runtime.store, runtime.profile_names()
    running = {row["id"] for row in store.scan(CHECKPOINTS, {}, columns=[])}
    trained = {row["profile"] for table in (BUNDLES, HISTORIES) for row in store.scan(table, {}, columns=["profile"])}
    return {name: runtime.feed(name) if name in known else None for name in sorted(running | trained)}


class _Eraser:
    def __init__(self, runtime: Runtime, erasure: Erasure) -> None:
        self._runtime = runtime
        self._store = runtime.store
        self._erasure = erasure
        self._boundary = Boundary(runtime.settings.email)
        self._names = (*erasure.names, *runtime.privacy.pseudonyms(erasure.names))
        self._erased = Erased()

    def run(self) -> Erased:
        for page in pages(self.concerned()):
            self._erase_events(page)
        self._erase_feedback()
        self._erase_dead_letters()
        for profile, feed in _feeds_with_state(self._runtime).items():
            self._erase_context(profile, feed)
            self._erased.counts["training rows"] += archive.forget(self._store, profile, self._names)
            for row in list(self._store.scan(BUNDLES, {"profile": profile}, columns=[])):
                self._erase_bundle(feed, row["id"])
        self._store.refresh(EVENTS)
        mend(self._store)
        if isinstance(self._store, SqliteStore):
            self._store.empty_log()
        return self._erased

    def concerned(self) -> Iterator[tuple[Row, Event | None]]:
        """Each stored event that the erasure touches, with what is left of it."""
        names = self._erasure.names
        self._store.refresh(EVENTS)
        for row in self._store.scan(EVENTS, {}, columns=["profile", *_EVENT_COLUMNS]):
            event = Event(row["id"], row["raw"], row["received"], time=row["time"] / 1000, state=row["state"])
            event.entities = dict(entity.split(":", 1) for entity in row["entities"])
            if self._erasure.covers(event.time, event.received):
                rest = (
                    event_without(self._boundary, self._runtime.privacy.vault, event, names)
                    if event.state
                    else alert_without(event, names)
                )
                if rest is not event:
                    yield row, rest

    def _erase_events(self, page: Sequence[tuple[Row, Event | None]]) -> None:
        ids = [row["id"] for row, rest in page if rest is None]
        self._delete("verdicts", VERDICTS, "event", ids)
        self._delete("traces", TRACES, "event", ids)
        self._delete("events", EVENTS, "id", ids)
        changed = [{"id": e.id, "raw": e.raw, "title": e.title, "state": e.state} for _, e in page if e]
        self._store.update(EVENTS, changed)
        self._erased.counts["other people's emails"] += len(changed)

    def _erase_feedback(self) -> None:
        """Verdicts outlive their events, and a note on any event may name the person."""
        gone = []
        for row in self._store.scan(VERDICTS, {}, columns=["event", "recorded", "record"]):
            record = row["record"]
            if row["recorded"] > self._erasure.until:
                continue
            if mentions(record.get("entities"), self._names):
                gone.append(row["event"])
            elif mentions(note := record.get("note"), self._names):
                self._store.update(VERDICTS, [{"id": row["id"], "record": record | {"note": scrub(note, self._names)}}])
                self._erased.counts["notes"] += 1
        self._delete("verdicts", VERDICTS, "event", gone)
        self._delete("traces", TRACES, "event", gone)

    def _erase_dead_letters(self) -> None:
        self._store.refresh(DEAD_LETTERS)
        rows = self._store.scan(DEAD_LETTERS, {}, columns=["place", "cause", "body"])
        parts = ((row["id"], (row["place"], row["cause"], row["body"] or b"")) for row in rows)
        gone = [letter for letter, texts in parts if any(mentions(text, self._names) for text in texts)]
        self._delete("dead letters", DEAD_LETTERS, "id", gone)

    def _erase_context(self, profile: str, feed: Feed | None) -> None:
        """A context that no profile can read any more goes whole, here and in bundles."""
        if (journal := Journal(self._store, profile)).checkpointed() >= 0:
            if feed and feed.new_context:
                ContextStage(feed, self._store, lambda: None).forget(self._erasure.names)
            else:
                journal.discard()
            self._erased.counts["contexts"] += 1

    def _erase_bundle(self, feed: Feed | None, version: str) -> None:
        files = load_bundle(self._store, version)
        if any(mentions(content, self._erasure.names) for name, content in files.items() if name.endswith(".json")):
            self._erased.bundles.append(version)
        if snapshot := files.pop(CONTEXT_FILE, None):
            if feed and feed.new_context:
                context = feed.new_context()
                context.restore(snapshot)
                for name in self._erasure.names:
                    context.forget(name)
                files[CONTEXT_FILE] = context.snapshot()
            replace_files(self._store, version, files)
            self._erased.counts["bundles' contexts"] += 1

    def _delete(self, kind: str, table: Table, column: str, values: Sequence[str]) -> None:
        for page in pages(values):
            self._erased.counts[kind] += self._store.delete(table, {column: OneOf(page)})
