"""Each sender's usual mail over the last six months."""

import math
from collections import OrderedDict
from collections.abc import Sequence

import msgspec
from river import stats

Measures = Sequence[float | None]
Usual = list[tuple[float, float, float]]
"""For each measure: the number of emails that had it, its mean and its variance."""

MONTH_SECONDS = 30 * 86_400
MONTHS = 6
"""The window is this many whole months, and the current one so far."""
SENDERS = 100_000

_WINDOWS = 4096
_RECENT = 32


class Sender(msgspec.Struct, array_like=True, gc=False):
    """A few kilobytes, however much the sender writes."""

    months: dict[int, bytearray] = {}
    """Doubles: for each measure its count, sum and sum of squares."""
    sent: bytearray = bytearray()
    """Doubles: the times of the latest outbound emails."""
    sent_privately: bytearray = bytearray()
    """The same, of those with files that went to free mail."""


def note(times: bytearray, moment: float) -> None:
    times += bytes(8)
    memoryview(times).cast("d")[-1] = moment
    del times[: -8 * _RECENT]


def count_near(times: bytearray, moment: float, seconds: float) -> int:
    """On either side, since an export may list the newest first."""
    low, high = moment - seconds, moment + seconds
    return len([time for time in memoryview(times).cast("d") if low < time < high])


class Habits:
    """Monthly sums are what is kept. river's running moments over them are held for the senders now active."""

    def __init__(self, measures: int, senders: dict[int, Sender]) -> None:
        self.senders = OrderedDict(senders)
        self._measures = measures
        self._windows: OrderedDict[int, tuple[int, list[stats.Var]]] = OrderedDict()

    def sender(self, key: int) -> Sender:
        """Past the limit, the one who has been silent the longest is forgotten."""
        if (sender := self.senders.get(key)) is None:
            sender = self.senders[key] = Sender()
            if len(self.senders) > SENDERS:
                self.forget(next(iter(self.senders)))
        self.senders.move_to_end(key)
        return sender

    def forget(self, key: int) -> None:
        self.senders.pop(key, None)
        self._windows.pop(key, None)

    def usual(self, key: int, moment: float) -> Usual:
        month = int(moment // MONTH_SECONDS)
        held, window = self._windows.pop(key, (None, []))
        if held != month:
            window = self._window(self.sender(key), month)
        self._windows[key] = month, window
        if len(self._windows) > _WINDOWS:
            self._windows.popitem(last=False)
        return [(moments.n, moments.mean.get(), moments.get()) for moments in window]

    def add(self, key: int, moment: float, measures: Measures) -> None:
        month, months = int(moment // MONTH_SECONDS), self.sender(key).months
        if month not in months:
            months[month] = bytearray(3 * 8 * self._measures)
            if len(months) > MONTHS + 1:
                del months[min(months)]
                self._windows.pop(key, None)
        self._count(key, month, measures, 1)

    def remove(self, key: int, moment: float, measures: Measures) -> None:
        """Take back an `add`, if its month is still remembered."""
        self._count(key, int(moment // MONTH_SECONDS), measures, -1)

    def _count(self, key: int, month: int, measures: Measures, sign: int) -> None:
        if (sender := self.senders.get(key)) is None or month not in sender.months:
            return
        sums = memoryview(sender.months[month]).cast("d")
        held, window = self._windows.get(key, (None, []))
        for number, value in enumerate(measures):
            at = 3 * number
            if value is not None and sums[at] + sign >= 0:
                sums[at] += sign
                sums[at + 1] += sign * value
                sums[at + 2] += sign * value * value
                if held != month or not sums[at]:
                    held = None
                elif sign > 0:
                    window[number].update(value)
                else:
                    window[number].revert(value)
        if held != month:
            self._windows.pop(key, None)

    def _window(self, sender: Sender, month: int) -> list[stats.Var]:
        window = [stats.Var(ddof=0) for _ in range(self._measures)]
        for number, packed in sender.months.items():
            if month - MONTHS <= number <= month:
                sums = memoryview(packed).cast("d")
                for moments, count, total, squares in zip(window, sums[::3], sums[1::3], sums[2::3], strict=True):
                    if count > 0:  # two points of half the weight have the month's mean and variance
                        mean = total / count
                        spread = math.sqrt(max(squares / count - mean * mean, 0))
                        moments.update(mean - spread, count / 2)
                        moments.update(mean + spread, count / 2)
        return window
