"""Reads alerts as their profile describes them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import fastnumbers
import numpy as np
from numpy.typing import NDArray

from features.computed import ProfileReader
from features.decoding import decode, lines_of_one_table
from features.events import Event, Events, Parsed
from features.fields import ABSENT, Columns
from features.stacking import assign_keys
from features.table import FeatureTable
from records.base import digest
from records.messages import DeadLetter, Message
from records.profile import Profile, Scale, fold
from records.values import parse_number, parse_time

Faults = dict[int, str]
"""The first thing found wrong with each faulty row."""


class AlertParser:
    """Works a column at a time, so that sound values cost no Python of their own."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._fields = ProfileReader(profile, profile.parsed_fields)
        self._label_field = ProfileReader(profile, profile.label.field)

    def parse(self, messages: Sequence[Message], received: int, *, labels: bool = False) -> Parsed:
        tolerant = self._profile.source.tolerant
        lines = lines_of_one_table(messages)
        messages, records, unreadable = (messages, lines, []) if lines else decode(messages, repair=tolerant)
        columns = self._fields.read(records)
        faults: Faults = {}
        table = features_of(self._profile, columns, len(records), faults)
        events = Events(self._events(messages, columns, table, received, faults), table)
        if tolerant:  # a row of a table is still refused, since a person can mend it
            faults = {row: cause for row, cause in faults.items() if not isinstance(messages[row].body, bytes)}
        lacking = self._lacking(columns)
        skipped = self._others(columns, len(records), lacking)
        faults |= lacking
        found = self._labels(self._label_field.read(records)) if labels else None
        if faults or skipped:
            sound = [row for row in range(len(records)) if row not in faults and row not in skipped]
            events = events.take(sound)
            found = found and [found[row] for row in sound]
        rejected = [*unreadable, *((messages[row], faults[row]) for row in sorted(faults.keys() - skipped))]
        dead = [DeadLetter.of(self._profile.name, message, cause) for message, cause in rejected]
        return Parsed(events, dead, len(skipped), found)

    def _lacking(self, columns: Columns) -> Faults:
        lacking: dict[int, list[str]] = {}
        for names in self._profile.required:
            if ABSENT in (values := columns.values(names)):
                for row in (row for row, value in enumerate(values) if value is ABSENT):
                    lacking.setdefault(row, []).append(names[0])
        name = self._profile.name
        return {row: f"lacks {', '.join(names)}, which the profile {name} needs" for row, names in lacking.items()}

    def _others(self, columns: Columns, rows: int, lacking: Faults) -> set[int]:
        """The records that are plainly not alerts. One that leaves it in doubt is taken for an alert."""
        source = self._profile.source
        others: set[int] = set()
        for name, wanted in source.only.items():
            stated = {row for row, text in enumerate(columns.texts([name])) if text}
            others |= stated.difference(columns.matching([{name: wanted}]))
        if source.marked_by:
            marks = columns.values(source.marked_by)
            others.update(row for row in range(rows) if marks[row] is ABSENT and row not in lacking)
        return others

    def _events(
        self, messages: Sequence[Message], columns: Columns, table: FeatureTable, received: int, faults: Faults
    ) -> list[Event]:
        fields, source = self._profile.event, self._profile.source
        times: list[float | None] = [None] * len(messages)
        if columns.has(fields.time):
            read = _converter(columns, fields.time, lambda v: parse_time(v, source.timezone, source.date_order), faults)
            times = [read(row, value) for row, value in enumerate(columns.values(fields.time))]
        entities: list[dict[str, str]] = [{} for _ in messages]
        for role, names in fields.entities.items():
            for found, text in zip(entities, columns.texts(names), strict=True):
                if text:
                    found[role] = text.casefold()
        ids = self._ids(messages, columns, table, times, entities)
        texts = [columns.texts(names) for names in (fields.source_id, fields.title, fields.rule)]
        if source.tolerant:  # Wazuh's id 1652272159.0 is not a whole number as a spreadsheet writes it
            given = zip(messages, columns.values(fields.source_id), texts[0], strict=True)
            texts[0] = [v if v == f"{text}.0" and isinstance(m.body, bytes) else text for m, v, text in given]
        severities = _severities(columns, fields.severity, len(messages))
        events = [
            Event(event_id, message.body, received, source_id, time, title, rule, severity, found, not message.backfill)
            for event_id, message, time, severity, found, source_id, title, rule in zip(
                ids, messages, times, severities, entities, *texts, strict=True
            )
        ]
        assign_keys(self._profile, events, columns)
        return events

    def _ids(
        self,
        messages: Sequence[Message],
        columns: Columns,
        table: FeatureTable,
        times: list[float | None],
        entities: list[dict[str, str]],
    ) -> list[str]:
        """A counter or a stamp can come round again with another event, so the parsed content joins either."""
        fields = self._profile.event
        first, *others = fields.identity or [()]
        identity = [  # a time is compared as an instant, however it is spelled
            times if names == fields.time else read(names)
            for names, read in ((first, columns.texts), *((names, columns.fingerprints) for names in others))
        ]
        prefix = f"{self._profile.name}\0"
        contents = zip(times, entities, *table.words.values(), strict=True)
        rows = table.numbers.view(f"V{8 * len(table.names)}").ravel().tolist()
        ids = []
        for message, key, content, numbers in zip(messages, zip(*identity, strict=True), contents, rows, strict=True):
            if key[0] is None:
                ids.append(digest(f"{prefix}{message.stamp}{content}".encode() + numbers))
            elif fields.identity_repeats:
                ids.append(digest(f"{prefix}{key}{content}".encode() + numbers))
            else:
                ids.append(digest(f"{prefix}{key}".encode()))
        return ids

    def _labels(self, columns: Columns) -> list[str | None]:
        label = self._profile.label
        values, texts = columns.values(label.field), columns.texts(label.field)
        spelled = {text: label.spell(text) if text else label.blank for text in set(texts)}
        return [None if value is ABSENT else spelled[text] for value, text in zip(values, texts, strict=True)]


def features_of(profile: Profile, columns: Columns, rows: int, faults: Faults) -> FeatureTable:
    """Those that the records hold. A value that cannot be read is unknown, and is noted in `faults`."""
    table = FeatureTable.unknown(profile, rows)
    for index, name in enumerate(table.names):
        names = profile.read.get(name, ())
        if not columns.has(names):
            continue
        if name in table.words:
            table.words[name] = columns.texts(names)
        else:
            table.numbers[:, index] = _numbers(columns, names, faults)
    return table


def _severities(columns: Columns, scales: Sequence[Scale], rows: int) -> list[float | None]:
    severities: list[float | None] = [None] * rows
    for scale in scales:
        texts = columns.texts(scale.fields)
        ranks = {text: _rank(scale, text) for text in set(texts) if text}
        severities = [
            ranks[text] if text and known is None else known for known, text in zip(severities, texts, strict=True)
        ]
    return severities


def _rank(scale: Scale, text: str) -> float | None:
    if scale.levels:
        return next((rank for level, rank in scale.levels.items() if fold(level) == fold(text)), None)
    try:
        share = (parse_number(text) - scale.lowest) / (scale.highest - scale.lowest)
    except ValueError:
        return None
    return round(min(1.0, max(0.0, share)), 4)


def _numbers(columns: Columns, names: Sequence[str], faults: Faults) -> NDArray[np.float64]:
    """Infinity is unknown, and no fault: flow meters write it for a rate over no time."""
    values = columns.values(names)
    nan = math.nan
    numbers: NDArray[np.float64] = fastnumbers.try_array(values, nan=nan, on_fail=nan, on_type_error=nan)
    if not np.isfinite(numbers).all():
        read = _converter(columns, names, parse_number, faults)
        for row in np.flatnonzero(np.isnan(numbers)).tolist():
            if values[row] is not ABSENT and (number := read(row, values[row])) is not None:
                numbers[row] = number
        numbers[np.isinf(numbers)] = nan
    return numbers


def _converter(
    columns: Columns, names: Sequence[str], parse: Callable[[Any], float], faults: Faults
) -> Callable[[int, Any], float | None]:
    """`parse` for the cells of one column: a placeholder is None, and a bad value is also the row's fault."""

    def convert(row: int, value: Any) -> float | None:
        try:
            return None if (scalar := columns.scalar(value)) is None else parse(scalar)
        except ValueError as error:
            faults.setdefault(row, f"{next(name for name in names if columns.has([name]))}: {error}")
            return None

    return convert
