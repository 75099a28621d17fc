"""Keeps a profile's stream context exact through crashes, redeliveries and changes of owner.

The input of each step goes into a journal before it touches the state, and the state is checkpointed now and then.
Whoever owns the profile next loads the checkpoint and repeats the journal. Since a step's number can be written only
once, an owner that has been replaced finds out at its next step, and catches up before it goes on.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence

import msgspec

from connectors.journal import Entry, Journal
from connectors.store import Between, Store
from connectors.tables.events import EVENTS
from connectors.tables.feedback import VERDICTS
from connectors.triage.feedback import read_verdicts
from features.events import Event, Events
from features.stages import Context, Feed
from features.table import FeatureTable
from records.feedback import Verdict
from streams.faults import TROUBLE, note_fault

_RECENT_IDS = 200_000
"""Ids kept to catch redeliveries of events that may not have reached the store yet. Older ones are looked up there."""
_VERDICT_LAG_MS = 60_000
"""How much later than its `recorded` time a verdict may appear, given slow writes and other machines' clocks."""
_CHECKPOINT_EVENTS = 50_000
_CHECKPOINT_STEPS = 1000
_CHECKPOINT_SECONDS = 3600
"""The journal holds whole events, which on a slow feed would otherwise outlive their retention there."""
_CHECKPOINT_SHARE = 0.05
"""The most of its time that the stage spends on checkpoints, however large its state."""


class _Ledger(msgspec.Struct):
    """What the context has been given so far."""

    verdict_cursor: int = 0
    recent_verdicts: dict[str, int] = {}
    recent_ids: list[str] = []
    unconfirmed: dict[int, bytes] = {}
    """By step, results that may not be safe yet. Only the checkpoint of an erasure has any."""


class _SpoiltError(Exception):
    """The context failed part way through a batch, so its state must be built again."""


def saved_context(store: Store, profile: str) -> bytes | None:
    """The context's snapshot in the profile's latest checkpoint."""
    checkpoint = Journal(store, profile).read_checkpoint()
    return msgspec.msgpack.decode(checkpoint[1], type=tuple[msgspec.Raw, bytes])[1] if checkpoint else None


class ContextStage:
    """Call `advance`, make its results safe, then call `confirm`. One caller at a time."""

    def __init__(self, feed: Feed, store: Store, first: Callable[[], bytes | None]) -> None:
        assert feed.new_context
        self._profile = profile = feed.profile
        self._new_context = feed.new_context
        self._sift = feed.sift
        self._store = store
        self._first_snapshot = first
        self._journal = Journal(store, profile.name)
        self._context: Context | None = None
        self._ledger = _Ledger()
        self._recent: OrderedDict[str, None] = OrderedDict()
        self._unconfirmed: dict[int, Events] = {}
        self._sequence = self._checkpointed = self._events_since = 0
        self._rest_until, self._saved = 0.0, time.monotonic()
        self._singly = False
        """From a fault until the next checkpoint, the context gets one event at a time."""
        self.untaken: dict[str, tuple[Event, str]] = {}
        """Records that the context failed on and that mean nothing without it, with causes. `confirm` drops them."""

    def advance(self, events: Events) -> list[Events]:
        """What must now be scored: these events less the redelivered, after any that an earlier try left unsafe."""
        while True:
            context, self._context = self._context or self._recover(), None  # unknown until this step is through
            fresh, verdicts = self._fresh(self._sift(events)), self._new_verdicts()
            if not len(fresh):
                break
            step = self._sequence + 1
            entry = Entry(step, min(self._unconfirmed, default=step), verdicts, fresh.to_bytes())
            if self._journal.append(entry):
                try:
                    self._apply(context, entry, fresh)
                except _SpoiltError:
                    context = self._recover()
                break
        self._context = context
        return [batch for batch in self._unconfirmed.values() if len(batch)]

    def confirm(self) -> None:
        self._unconfirmed.clear()
        self.untaken.clear()
        due = self._events_since >= _CHECKPOINT_EVENTS or self._sequence - self._checkpointed >= _CHECKPOINT_STEPS
        due |= time.monotonic() - self._saved >= _CHECKPOINT_SECONDS
        if (due or self._singly) and time.monotonic() >= self._rest_until:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Save the state, if it has changed and all its results are safe."""
        if self._context and not self._unconfirmed and self._sequence > self._checkpointed:
            if self._journal.checkpointed() > self._checkpointed:  # as after an erasure: this state is out of date
                self._context = None
                return
            started = self._saved = time.monotonic()
            self._journal.write_checkpoint(self._sequence, self._state(self._context))
            self._checkpointed, self._events_since, self._singly = self._sequence, 0, False
            self._rest_until = started + (time.monotonic() - started) / _CHECKPOINT_SHARE

    def forget(self, names: Sequence[str]) -> None:
        """Erase a person from the state, the checkpoint and the journal. Another process may be the owner."""
        if self._journal.checkpointed() >= 0:
            self._journal.interject(Events.none(self._profile).to_bytes(), names)
            self._context = self._recover()
            self._journal.write_checkpoint(self._sequence, self._state(self._context))

    def _state(self, context: Context) -> bytes:
        unconfirmed = {step: self._sift(batch).to_bytes() for step, batch in self._unconfirmed.items()}
        ledger = msgspec.structs.replace(self._ledger, recent_ids=list(self._recent), unconfirmed=unconfirmed)
        return msgspec.msgpack.encode((ledger, context.snapshot()))

    def _recover(self) -> Context:
        while True:
            context = self._new_context()
            if (checkpoint := self._journal.read_checkpoint()) is None:
                # The starting point is saved too, or a journal would be repeated on top of a later bundle's context.
                self._ledger, self._recent, self._unconfirmed = _Ledger(), OrderedDict(), {}
                if snapshot := self._first_snapshot():
                    context.restore(snapshot)
                self._journal.write_checkpoint(0, self._state(context))
                continue
            self._sequence = self._checkpointed = checkpoint[0]
            self._ledger, snapshot = msgspec.msgpack.decode(checkpoint[1], type=tuple[_Ledger, bytes])
            self._recent, self._ledger.recent_ids = OrderedDict.fromkeys(self._ledger.recent_ids), []
            self._unconfirmed = {n: Events.from_bytes(b, self._profile) for n, b in self._ledger.unconfirmed.items()}
            self._ledger.unconfirmed, self._events_since = {}, 0
            context.restore(snapshot)
            try:
                for entry in self._journal.entries_after(self._sequence):
                    self._apply(context, entry, Events.from_bytes(entry.events, self._profile))
            except _SpoiltError:
                continue
            if self._journal.checkpointed() <= self._sequence:  # or entries were deleted while they were being read
                return context

    def _fresh(self, events: Events) -> Events:
        rows: dict[str, int] = {}
        for row, event in enumerate(events.items):
            if event.id not in self._recent:
                rows.setdefault(event.id, row)
        if wholes := list({whole: None for row in rows.values() if (whole := events.items[row].whole)}):
            return Events.concatenate([self._recall(wholes), events.take(list(rows.values()))])
        stored = self._store.get(EVENTS, list(rows), columns=[])
        return events.take([row for event_id, row in rows.items() if event_id not in stored])

    def _recall(self, ids: Sequence[str]) -> Events:
        """Those of these events that are stored. Only the context can tell whether a record adds to one."""
        rows = self._store.get(EVENTS, ids, columns=["state"]).values()
        recalled = [Event(row["id"], b"", 0, state=row["state"]) for row in rows]
        return Events(recalled, FeatureTable.unknown(self._profile, len(recalled)))

    def _new_verdicts(self) -> list[Verdict]:
        where = {"profile": self._profile.name, "recorded": Between(self._ledger.verdict_cursor - _VERDICT_LAG_MS)}
        known = self._ledger.recent_verdicts
        if all(row["id"] in known for row in self._store.scan(VERDICTS, where, columns=[])):
            return []  # as at most steps, and an import's thousands of verdicts are not read again
        return [verdict for verdict in read_verdicts(self._store, where) if verdict.id not in known]

    def _apply(self, context: Context, entry: Entry, events: Events) -> None:
        ledger = self._ledger
        if entry.verdicts:
            context.observe(entry.verdicts)
            seen = ledger.recent_verdicts | {verdict.id: verdict.recorded for verdict in entry.verdicts}
            ledger.verdict_cursor = max(seen.values())
            ledger.recent_verdicts = {k: at for k, at in seen.items() if at >= ledger.verdict_cursor - _VERDICT_LAG_MS}
        for name in entry.forgotten:
            context.forget(name)
        self._recent.update((event.id, None) for event in events.items)
        while len(self._recent) > _RECENT_IDS:
            self._recent.popitem(last=False)
        self._unconfirmed = {step: b for step, b in self._unconfirmed.items() if step >= entry.unconfirmed_from}
        self._unconfirmed[entry.sequence] = self._derive(context, events)
        self._sequence = entry.sequence
        self._events_since += len(events)

    def _derive(self, context: Context, events: Events) -> Events:
        if self._singly:
            return Events.concatenate([Events.none(self._profile), *self._derive_singly(context, events)])
        try:
            return context.derive(events)
        except TROUBLE:
            raise
        except Exception as error:
            self._singly = True
            raise _SpoiltError from error

    def _derive_singly(self, context: Context, events: Events) -> Iterator[Events]:
        """An alert on which the context fails goes on without it, and the others are counted as ever."""
        wholes = {event.whole for event in events.items}
        recalled = {event.id: row for row, event in enumerate(events.items) if event.id in wholes}
        for row, event in enumerate(events.items):
            if event.id in recalled:
                continue
            try:
                yield context.derive(events.take([recalled[event.whole], row] if event.whole in recalled else [row]))
            except TROUBLE:
                raise
            except Exception as error:
                cause = note_fault(self._profile.name, "context", f"event {event.id}", error)
                if event.whole:
                    self.untaken[event.id] = event, cause
                    self._recent.pop(event.id, None)  # so that it can be sent again
                else:
                    yield events.take([row])
