"""What the stream has shown about each rule and entity. A tracker follows one combination of them."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence

import msgspec

from features.fields import for_each
from features.memory import KEY_SIZE, Recent, Timeline
from features.table import Value
from records.derivation import RULE, Judgement, Sighting, Variety
from records.erasure import mentions

_SEPARATOR = "\0"
_ROOM = 50_000 * (KEY_SIZE + 1)
MOST_DISTINCT = 32

_NOTHING = Timeline()


class Keys:
    """The rules and entities of a batch of alerts or verdicts."""

    def __init__(self, rules: Sequence[str | None], entities: Sequence[Mapping[str, str]]) -> None:
        self._entities = entities
        self._found: dict[tuple[str, ...], Sequence[str | None]] = {(RULE,): rules}

    def of(self, *by: str) -> Sequence[str | None]:
        """None unless all are known: alerts that both lack a user do not have the same user."""
        if by not in self._found and len(by) == 1:
            self._found[by] = [entities.get(by[0]) for entities in self._entities]
        elif by not in self._found:
            self._found[by] = for_each(list(zip(*map(self.of, by), strict=True)), _joined)
        return self._found[by]


def _joined(parts: Sequence[str | None]) -> str | None:
    known = [part.replace(_SEPARATOR, "\\0") for part in parts if part]
    return _SEPARATOR.join(known) if len(known) == len(parts) else None


def names(key: str, person: str) -> bool:
    """As erasure finds a name in an alert, so also within `corp\\ann`."""
    return person in key.lower() and mentions(key, (person,))


class Sightings(msgspec.Struct, array_like=True):
    """When alerts came."""

    seen: Recent[Timeline] = msgspec.field(default_factory=lambda: Recent(_ROOM))

    def see(self, key: str, time: float, wanted: Sequence[Sighting], *, record: bool) -> tuple[int, list[Value]]:
        """How many alerts came before, and the wanted features."""
        line = self.seen.use(key, Timeline) if record else self.seen.peek(key) or _NOTHING
        place = bisect_right(line.times, time)
        earlier = line.totals[place - 1] if place else 0
        gap = time - line.times[place - 1] if place else math.inf
        values: list[Value] = []
        for feature in wanted:
            if feature.kind == "count":
                values.append(earlier - line.total(time - feature.within))
            elif feature.kind == "new":
                values.append(gap >= feature.within)
            elif feature.kind == "gap":
                values.append(round(min(gap, feature.within), 3))
            else:
                values.append(round(min(time - line.times[0], feature.within), 3) if place else 0)
        if record:
            self.seen.filled += line.add(time)
        return earlier, values

    def forget(self, person: str) -> None:
        self.seen.drop(lambda key: names(key, person))


class Varieties(msgspec.Struct, array_like=True):
    """Which values came with each key: the latest `MOST_DISTINCT` of them."""

    seen: Recent[dict[str, Timeline]] = msgspec.field(default_factory=lambda: Recent(2 * _ROOM))

    def see(self, key: str, value: str | None, time: float, wanted: Sequence[Variety], *, record: bool) -> list[Value]:
        if record and value is not None:
            lines = self.seen.use(key, dict, lambda lines: sum(map(_size, lines.items())))
        else:
            lines = self.seen.peek(key) or {}
        latest = [line.times[-1] if line.times[-1] <= time else line.latest(time) for line in lines.values()]
        gaps = [time - seen for seen in latest if seen is not None]
        values: list[Value] = [len([gap for gap in gaps if gap < feature.within]) for feature in wanted]
        if record and value is not None:
            if (line := lines.pop(value, None)) is None:
                self.seen.filled += _size((value, line := Timeline()))
            lines[value] = line
            self.seen.filled += line.add(time)
            if len(lines) > MOST_DISTINCT:
                oldest = next(iter(lines))
                self.seen.filled -= _size((oldest, lines.pop(oldest)))
        return values

    def forget(self, person: str) -> None:
        self.seen.drop(lambda key: names(key, person))
        for lines in (*self.seen.young.values(), *self.seen.old.values()):
            for value in [value for value in lines if names(value, person)]:
                del lines[value]


def _size(entry: tuple[str, Timeline]) -> int:
    return KEY_SIZE + len(entry[0]) // 32 + len(entry[1])


class Judgements(msgspec.Struct, array_like=True):
    """How many verdicts of each class stood, at each time. Only verdicts fill it, so no flood of alerts empties it."""

    given: Recent[dict[str, Timeline]] = msgspec.field(default_factory=lambda: Recent(4 * _ROOM))

    def add(self, key: str, label: str, time: float, amount: int) -> None:
        lines = self.given.use(key, dict, lambda lines: sum(map(_size, lines.items())))
        if label not in lines:
            self.given.filled += KEY_SIZE
        self.given.filled += lines.setdefault(label, Timeline()).add(time, amount)

    def recall(
        self, keys: Sequence[str | None], times: Sequence[float], wanted: Sequence[Judgement]
    ) -> list[list[Value] | None]:
        """Alerts that are later than their key's last verdict, which is nearly all, share one answer."""
        last, answers = {}, {}
        for key in filter(None, set(keys)):
            last[key] = max((line.times[-1] for line in (self.given.peek(key) or {}).values()), default=-math.inf)
            answers[key] = self._see(key, math.inf, wanted)
        return [
            None if not key else answers[key] if time > last[key] else self._see(key, time, wanted)
            for key, time in zip(keys, times, strict=True)
        ]

    def _see(self, key: str, time: float, wanted: Sequence[Judgement]) -> list[Value]:
        before = math.nextafter(time, -math.inf)
        lines = self.given.peek(key) or {}
        standing = {label: count for label, line in lines.items() if (count := line.total(before)) > 0}
        total = sum(standing.values())
        values: list[Value] = []
        for feature in wanted:
            if feature.kind == "last_verdict":
                values.append(max(standing, key=lambda label: _last_given(lines[label], before), default=None))
            elif feature.label is None:
                values.append(total)
            else:
                values.append(round(standing.get(feature.label, 0) / total, 4) if total else None)
        return values

    def stand(self, key: str) -> bool:
        """Whether any verdict stands now, whatever the time of the alert in hand."""
        return any(line.totals[-1] > 0 for line in (self.given.peek(key) or {}).values())

    def forget(self, person: str) -> None:
        self.given.drop(lambda key: names(key, person))


def _last_given(line: Timeline, time: float) -> float:
    """When the total last rose, for it also moves when a verdict is taken back."""
    place = bisect_right(line.times, time) - 1
    while place and line.totals[place] <= line.totals[place - 1]:
        place -= 1
    return line.times[place]
