"""Features of events that were stored."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from features.stages import Feed
from features.table import FeatureTable
from records.base import now_ms
from records.messages import Message

NEEDED_COLUMNS = ("raw", "derived")


def stored_features(feed: Feed, rows: Sequence[Mapping[str, Any]]) -> FeatureTable:
    """One row for each stored event, under the profile as it is now.

    What the event itself says is read again, so that a changed profile applies to old events too. What was derived
    from the stream cannot be had again, and is taken as stored. What the profile can no longer read is unknown.
    """
    profile = feed.profile
    table = FeatureTable.unknown(profile, len(rows))
    if profile.read:
        table = _read_again(feed, [Message(row["raw"], row["id"], row["id"]) for row in rows])
    for name in profile.derived:
        kind = str if name in table.words else int | float
        values = [(row["derived"] or {}).get(name) for row in rows]
        table.fill(name, [value if isinstance(value, kind) else None for value in values])
    return table


def _read_again(feed: Feed, messages: Sequence[Message]) -> FeatureTable:
    events = feed.parser.parse(messages, now_ms()).events
    if len(events) == len(messages):
        return events.table
    position = {event.raw: row for row, event in enumerate(events.items) if isinstance(event.raw, bytes)}
    padded = FeatureTable.concatenate([events.table, FeatureTable.unknown(feed.profile, 1)])
    return padded.take(np.array([position.get(message.text, len(events)) for message in messages], dtype=np.intp))
