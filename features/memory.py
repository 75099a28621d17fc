"""Bounded memory of a stream. Nothing here reads a clock, so the same input always leaves the same state."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

V = TypeVar("V")

_MOMENTS = 512
"""A timeline is exact up to this many different times, and thinned beyond."""
_RESOLUTION = 16
"""Thinning merges times that are closer to each other than a sixteenth of their age."""


class Recent(msgspec.Struct, Generic[V], array_like=True):
    """A map that forgets what has not been used for longest. It holds between `room` and twice that."""

    room: int
    young: dict[str, V] = {}
    old: dict[str, V] = {}
    filled: int = 0

    def peek(self, key: str) -> V | None:
        value = self.young.get(key)
        return self.old.get(key) if value is None else value

    def use(self, key: str, make: Callable[[], V], size: Callable[[V], int] = len) -> V:  # type: ignore[assignment]
        """The key's value, which is made if there is none. Add to `filled` whatever it then grows by."""
        if self.filled >= self.room:
            self.young, self.old, self.filled = {}, self.young, 0
        if (value := self.young.get(key)) is None:
            value = self.young[key] = self.old.pop(key) if key in self.old else make()
            self.filled += KEY_SIZE + len(key) // 32 + size(value)
        return value

    def drop(self, unwanted: Callable[[str], bool]) -> None:
        for generation in (self.young, self.old):
            for key in list(filter(unwanted, generation)):
                del generation[key]


KEY_SIZE = 8
"""What a key weighs, in moments of a timeline: about 40 bytes each."""


class Timeline(msgspec.Struct, array_like=True, gc=False):
    """A running total that can be asked what it was at any time, so that a late alert sees nothing after itself."""

    times: list[float] = []
    totals: list[int] = []

    def __len__(self) -> int:
        return len(self.times)

    def total(self, time: float) -> int:
        place = bisect_right(self.times, time)
        return self.totals[place - 1] if place else 0

    def latest(self, time: float) -> float | None:
        place = bisect_right(self.times, time)
        return self.times[place - 1] if place else None

    def add(self, time: float, amount: int = 1) -> int:
        """Returns by how many moments the timeline grew."""
        times, totals = self.times, self.totals
        before = len(times)
        if not before or time > times[-1]:
            times.append(time)
            totals.append(totals[-1] + amount if before else amount)
        elif time == times[-1]:
            totals[-1] += amount
        else:
            place = bisect_right(times, time)
            if not place or times[place - 1] != time:
                times.insert(place, time)
                totals.insert(place, totals[place - 1] if place else 0)
                place += 1
            totals[place - 1 :] = [total + amount for total in totals[place - 1 :]]
        if len(times) > _MOMENTS:
            self._thin(time)
        return len(self.times) - before

    def _thin(self, now: float) -> None:
        """What is dropped counts from the next moment on: a little late, and never early. The first moment stays."""
        resolution = _RESOLUTION
        while len(self.times) > _MOMENTS * 3 // 4:
            times = self.times
            kept = [len(times) - 1]
            for place in range(len(times) - 2, 0, -1):
                if (times[kept[-1]] - times[place - 1]) * resolution > abs(now - times[place]) + 1:
                    kept.append(place)
            kept = [0, *reversed(kept)]
            self.times, self.totals = [times[place] for place in kept], [self.totals[place] for place in kept]
            resolution //= 2
