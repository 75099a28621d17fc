"""Labelled history from files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from features.stages import Feed
from features.table import FeatureTable
from records.base import now_ms
from records.errors import NextlookError
from records.messages import DeadLetter, Message


@dataclass(frozen=True)
class History:
    table: FeatureTable
    labels: list[str]
    context: bytes | None = None
    """The stream context after the last event, for a profile that has one."""


def read_history(
    feed: Feed, batches: Iterable[Sequence[Message]], on_dead: Callable[[Sequence[DeadLetter]], None]
) -> History:
    """The labelled rows. An event that is in two of the files counts once."""
    tables, labels = [FeatureTable.unknown(feed.profile, 0)], []
    seen: set[str] = set()
    for messages in batches:
        parsed = feed.parser.parse(messages, now_ms(), labels=True)
        on_dead(parsed.dead)
        rows = []
        for row, (event, label) in enumerate(zip(parsed.events.items, parsed.labels or [], strict=True)):
            if label is not None and event.id not in seen:
                seen.add(event.id)
                rows.append(row)
                labels.append(label)
        tables.append(parsed.events.table.take(rows))
    if not labels:
        raise NextlookError(f"no row has a label: the profile reads it from {' or '.join(feed.profile.label.field)}")
    return History(FeatureTable.concatenate(tables), labels)
