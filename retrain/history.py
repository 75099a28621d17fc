"""Labelled history from files, with the context that each event would have had when it came."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from features.alert_context import AlertContext
from features.events import Event, Events
from features.settling import settled
from features.stages import Context, Feed
from features.table import FeatureTable
from records.base import now_ms
from records.errors import NextlookError
from records.feedback import Verdict
from records.messages import DeadLetter, Message
from records.pages import pages
from records.profile import Label

_BATCH = 4096
_ANALYST = "history"


@dataclass(frozen=True)
class History:
    table: FeatureTable
    labels: list[str]
    ids: list[str]
    entities: list[Sequence[str]]
    runs: list[str]
    """Equal for the alerts of one unbroken series of repeats."""
    ends: float
    """The time of the last event, for a profile with stream context."""
    context: bytes | None
    """The stream context after the last event, for a profile that has one."""


def read_history(
    feed: Feed,
    batches: Iterable[Sequence[Message]],
    on_dead: Callable[[Sequence[DeadLetter]], None],
    earlier: tuple[float, bytes] | None = None,
) -> History:
    """The labelled rows, by time if they have context. An event that is in two of the files counts once.

    `earlier` is the end and the context of an earlier history. Events that all come after it carry on from there.
    """
    events, labels = _read(feed, batches, on_dead)
    if not any(labels):
        raise NextlookError(f"no row has a label: the profile reads it from {' or '.join(feed.profile.label.field)}")
    if feed.new_context:
        order = sorted(range(len(events)), key=lambda row: events.items[row].moment)
        events, labels = events.take(order), [labels[row] for row in order]
    judged = _one_for_each_case(feed.profile.label, events.items, labels)
    snapshot, ends = None, 0.0
    if feed.new_context:
        context, ends = feed.new_context(), events.items[-1].moment
        if earlier and earlier[0] < events.items[0].moment:
            context.restore(earlier[1])
        if feed.profile.kind == "email":  # no feature of it comes from verdicts
            derived = settled(feed.profile, (context.derive(events.take(r)) for r in pages(range(len(events)), _BATCH)))
        else:
            derived = relive(context, events, judged, feed.profile.label.delay)
        events = Events.concatenate([Events.none(feed.profile), *derived])
        if isinstance(context, AlertContext):
            context.end_runs()
        snapshot = context.snapshot()
    rows = [row for row, event in enumerate(events.items) if event.id in judged]
    if not rows:
        raise NextlookError("no labelled email is outbound: check NEXTLOOK_EMAIL__INTERNAL_DOMAINS")
    kept = events.take(rows)
    ids, runs = [event.id for event in kept.items], [event.stack or event.id for event in kept.items]
    entities: list[Sequence[str]] = [_entities(event) for event in kept.items]
    return History(kept.table, [judged[event] for event in ids], ids, entities, runs, ends, snapshot)


def relive(context: Context, events: Events, labels: dict[str, str], delay: float) -> Iterator[Events]:
    """Take events, sorted by time, through a context as the service would have.

    Each label, given by event id, becomes a verdict `delay` seconds after its event. As in the queue, a stack gets
    one verdict for all the alerts that have its label.
    """
    pending: deque[Verdict] = deque()
    judged: set[tuple[str, str]] = set()
    moments = [event.moment for event in events.items]
    start = 0
    while start < len(events):
        while pending and pending[0].recorded / 1000 < moments[start]:
            context.observe([pending.popleft()])
        next_verdict = pending[0].recorded / 1000 if pending else moments[start] + delay
        end = start + 1
        while end < min(len(events), start + _BATCH) and moments[end] <= next_verdict:
            end += 1
        batch = context.derive(events.take(range(start, end)))
        for event in batch.items:
            if (label := labels.get(event.id)) and (stack := (event.stack or event.id, label)) not in judged:
                judged.add(stack)
                pending.append(_verdict(event, label, delay))
        yield batch
        start = end
    context.observe(list(pending))


def _verdict(event: Event, label: str, delay: float) -> Verdict:
    return Verdict(
        id=event.id,
        event=event.id,
        profile="",
        analyst=_ANALYST,
        label=label,
        recorded=math.ceil((event.moment + delay) * 1000),
        rule=event.rule,
        entities=_entities(event),
    )


def _entities(event: Event) -> tuple[str, ...]:
    return tuple(f"{role}:{value}" for role, value in event.entities.items())


def _read(
    feed: Feed, batches: Iterable[Sequence[Message]], on_dead: Callable[[Sequence[DeadLetter]], None]
) -> tuple[Events, list[str | None]]:
    """Unlabelled rows are kept only where they feed a context."""
    kept, labels = [Events.none(feed.profile)], []
    seen: set[str] = set()
    received = now_ms()
    for messages in batches:
        parsed = feed.parser.parse(messages, received, labels=True)
        on_dead(parsed.dead)
        rows = []
        for row, (event, label) in enumerate(zip(parsed.events.items, parsed.labels or [], strict=True)):
            if (label is not None or feed.new_context) and event.id not in seen:
                seen.add(event.id)
                rows.append(row)
                labels.append(label)
                if feed.profile.kind == "alert":
                    event.raw = b""  # by far the largest part, and needed no more
        kept.append(parsed.events.take(rows))
    return Events.concatenate(kept), labels


def _one_for_each_case(label: Label, events: Sequence[Event], labels: Sequence[str | None]) -> dict[str, str]:
    """Labels by event id. Where a label belongs to a whole case, only its first row has it: the rest would leak it."""
    first: dict[object, tuple[str, str]] = {}
    for event, name in zip(events, labels, strict=True):
        if name is not None:
            case = tuple(map(event.entities.get, label.per))
            labelled = event.whole or event.id
            first.setdefault(case if case and all(case) else labelled, (labelled, name))
    return dict(first.values())
