"""A profile's view of records: their own fields, and those that it computes from them."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from features.fields import ABSENT, Columns, FieldReader, Records, for_each
from records.profile import Computed, Profile
from records.spelling import PLACEHOLDER

_SEARCHED = 4096
"""How much of a value a pattern is given."""


class ProfileReader:
    def __init__(self, profile: Profile, names: Iterable[str]) -> None:
        wanted = set(names)
        self._computed: dict[str, Computed] = {}
        for name, computed in reversed(profile.computed.items()):
            if name in wanted:
                self._computed = {name: computed} | self._computed
                wanted.update(computed.inputs)
        self._reader = FieldReader(sorted(wanted - self._computed.keys()), profile.source.missing)

    def read(self, records: Records) -> Columns:
        columns = self._reader.read(records)
        for name, computed in self._computed.items():
            columns.add(name, _compute(computed, columns, len(records)))
        return columns


def _compute(computed: Computed, columns: Columns, rows: int) -> list[Any]:
    results: list[Any] = [ABSENT] * rows
    parts = PLACEHOLDER.findall(computed.template or "")
    if not columns.has([*computed.fields, *parts]):
        return results
    chosen = columns.matching(computed.when)
    if computed.template:
        pattern = PLACEHOLDER.sub("%s", computed.template.replace("%", "%%"))
        texts = list(zip(*(columns.texts([name]) for name in parts), strict=True))
        made = [ABSENT if None in texts[row] else pattern % texts[row] for row in chosen]
    else:
        values = columns.values(computed.fields)
        made = [values[row] for row in chosen]
        if computed.missing or computed.pattern or computed.length:
            made = for_each(made, partial(_refine, computed, columns))
    if len(chosen) == rows:
        return made
    for row, value in zip(chosen, made, strict=True):
        results[row] = value
    return results


def _refine(computed: Computed, columns: Columns, value: Any) -> Any:
    if value is ABSENT:
        return ABSENT
    if (scalar := columns.scalar(value)) is None or (computed.missing and columns.text(scalar) in computed.missing):
        return None
    if computed.pattern:
        if not (match := computed.pattern.search(str(scalar)[:_SEARCHED])):
            return None
        scalar = match[match.lastindex or 0]
    return len(str(scalar)) if computed.length else scalar
