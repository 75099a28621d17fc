"""Each sender's usual mail over the last six months."""

import math
import struct
from array import array
from collections import OrderedDict
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray
from river import stats

Measures = Sequence[float | None]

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
    times += struct.pack("d", moment)
    del times[: -8 * _RECENT]


def count_near(times: bytearray, moment: float, seconds: float) -> int:
    """On either side, since an export may list the newest first."""
    low, high = moment - seconds, moment + seconds
    return len([time for time in memoryview(times).cast("d") if low < time < high]) if times else 0


class Habits:
    """Monthly sums are what is kept. river's running moments over them are held for the senders now active."""

    def __init__(self, measures: int, senders: dict[bytes, Sender], everyone: Sender) -> None:
        self.senders = OrderedDict(senders)
        self._everyone = everyone
        self._measures = measures
        self._windows: OrderedDict[bytes, tuple[int, list[stats.Var]]] = OrderedDict()

    def sender(self, key: bytes) -> Sender:
        """Past the limit, the one who has been silent the longest is forgotten."""
        if (sender := self.senders.get(key)) is None:
            sender = self.senders[key] = Sender()
            if len(self.senders) > SENDERS:
                self.forget(next(iter(self.senders)))
        self.senders.move_to_end(key)
        return sender

    def forget(self, key: bytes) -> None:
        self.senders.pop(key, None)
        self._windows.pop(key, None)

    def usual(self, key: bytes, moment: float) -> bytes:
        """Doubles: for each measure, the number of the sender's emails that had it, its mean and its variance."""
        month = int(moment // MONTH_SECONDS)
        held, window = self._windows.pop(key, (None, []))
        if held != month:
            if not (sender := self.sender(key)).months:
                return bytes(3 * 8 * self._measures)
            window = self._window(sums for number, sums in sender.months.items() if month - MONTHS <= number <= month)
        self._windows[key] = month, window
        if len(self._windows) > _WINDOWS:
            self._windows.popitem(last=False)
        return _packed(window)

    def common(self, moment: float) -> bytes:
        """As `usual`, for the whole organisation. Later months count too, lest one false date leave none."""
        first = int(moment // MONTH_SECONDS) - MONTHS
        return _packed(self._window(sums for number, sums in self._everyone.months.items() if number >= first))

    def add(self, key: bytes, moment: float, measures: Measures) -> None:
        month, sums = int(moment // MONTH_SECONDS), _sums(measures)
        held, window = self._windows.get(key, (None, []))
        for months in (self._everyone.months, self.sender(key).months):
            if month in months:
                totals = np.frombuffer(months[month])
                totals += sums
            else:
                months[month] = bytearray(sums.data)
                held = None
                if len(months) > MONTHS + 1:
                    del months[min(months)]
        if held == month:
            for moments, value in zip(window, measures, strict=True):
                if value is not None:
                    moments.update(value)
        else:
            self._windows.pop(key, None)

    def remove(self, key: bytes, moment: float, measures: Measures) -> None:
        """Take back an `add`, if its month is still remembered."""
        month, sums = int(moment // MONTH_SECONDS), _sums(measures)
        for months in (self._everyone.months, self.sender(key).months):
            if month in months:
                totals = np.frombuffer(months[month])
                np.maximum(totals - sums, 0, out=totals)
        self._windows.pop(key, None)

    def _window(self, months: Iterable[bytearray]) -> list[stats.Var]:
        sums = sum(map(np.frombuffer, months), np.zeros(3 * self._measures)).tolist()
        window = [stats.Var(ddof=0) for _ in range(self._measures)]
        for moments, count, total, squares in zip(window, sums[::3], sums[1::3], sums[2::3], strict=True):
            if count:  # two points of half the weight have the same mean and variance as all the emails
                mean = total / count
                spread = math.sqrt(max(squares / count - mean * mean, 0))
                moments.update(mean - spread, count / 2)
                moments.update(mean + spread, count / 2)
        return window


def _packed(window: list[stats.Var]) -> bytes:
    numbers: list[float] = []
    for moments in window:
        mean = moments.mean
        numbers += mean.n, mean.get(), moments.get()
    return array("d", numbers).tobytes()


def _sums(measures: Measures) -> NDArray[np.float64]:
    numbers: list[float] = []
    for value in measures:
        numbers += (0.0, 0.0, 0.0) if value is None else (1.0, value, value * value)
    return np.array(numbers)
