"""Which alerts are repeats of each other, and where one run of repeats ends."""

from collections.abc import Sequence
from itertools import compress

import msgspec

from features.events import Event
from features.fields import Columns
from records.base import digest
from records.derivation import RULE
from records.profile import Profile
from records.runs import SHARED, Run

_OPEN_RUNS = 4
"""Runs kept for one key, so that alerts which come late or out of order still find theirs."""


def assign_keys(profile: Profile, events: Sequence[Event], columns: Columns) -> None:
    """Give each alert the key of the first stacking that fits it. What an alert lacks never makes it a repeat."""
    for stacking in profile.stack:
        prefix = f"{stacking.family}{SHARED}" if stacking.family else ""
        roles = [role for role in stacking.by if role != RULE]
        by_rule = RULE in stacking.by
        alike = [columns.texts(names) for names in stacking.alike]
        keys: dict[tuple[object, ...], str] = {}
        fitting = columns.texts(stacking.having) if stacking.having else [True] * len(events)
        for row, event in compress(enumerate(events), fitting):
            entities = tuple(map(event.entities.get, roles))
            if event.stack_key or (roles and not any(entities)) or (by_rule and event.rule is None):
                continue
            parts = (*entities, by_rule and event.rule, event.severity, *[texts[row] for texts in alike])
            if (key := keys.get(parts)) is None:
                named = (stacking.family or profile.name, stacking.by, parts)
                key = keys[parts] = prefix + digest(msgspec.msgpack.encode(named))
            event.stack_key = key


def join_run(runs: list[Run], event: str, time: float) -> str:
    """The id of the run that takes an alert. `runs` are those of its key, the last used first."""
    for place, run in enumerate(runs):
        if run.take(time):
            if place:
                runs.insert(0, runs.pop(place))
            return run.id
    runs[:] = [Run(event, time, time), *runs[: _OPEN_RUNS - 1]]
    return event
