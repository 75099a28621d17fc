"""Features of events that were stored."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from features.computed import ProfileReader
from features.decoding import decode
from features.parsing import features_of
from features.stages import Feed
from features.table import FeatureTable
from records.messages import Message
from records.profile import Profile

NEEDED_COLUMNS = ("raw", "derived")


def stored_features(feed: Feed, rows: Sequence[Mapping[str, Any]]) -> FeatureTable:
    """One row for each stored event, under the profile as it is now.

    What the event itself says is read again, so that a changed profile applies to old events too. What was derived
    from the stream cannot be had again, and is taken as stored. What the profile can no longer read is unknown.
    """
    profile = feed.profile
    table = FeatureTable.unknown(profile, len(rows))
    if profile.read:
        table = _read_again(profile, [row["raw"] for row in rows])
    for name in profile.derived:
        kind = str if name in table.words else int | float
        values = [(row["derived"] or {}).get(name) for row in rows]
        table.fill(name, [value if isinstance(value, kind) else None for value in values])
    return table


def _read_again(profile: Profile, bodies: Sequence[bytes]) -> FeatureTable:
    sound, records, _ = decode([Message(body, str(row), "") for row, body in enumerate(bodies)])
    found = {int(message.place): record for message, record in zip(sound, records, strict=True)}
    reader = ProfileReader(profile, chain.from_iterable(profile.read.values()))
    return features_of(profile, reader.read([found.get(row, {}) for row in range(len(bodies))]), len(bodies), {})
