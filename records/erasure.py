"""A request to erase a person, and how their names are found in text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from records.limits import FUTURE_SECONDS


@dataclass(frozen=True)
class Erasure:
    names: tuple[str, ...]
    """The person's addresses and account names, in lower case."""
    until: float
    """Seconds since 1970. It covers events up to then: an account that is still in use must still be watched."""

    def covers(self, time: float | None, received: int) -> bool:
        """A time that is unknown, or well after its receipt, cannot show that the event came later."""
        return time is None or not self.until < time <= received / 1000 + FUTURE_SECONDS


@lru_cache(maxsize=256)
def _pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    """A name counts only whole: `ann@example.com` is not in `joann@example.com` or `ann@example.com.au`."""
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)(?<!\w[.'-])(?:{either})(?!\w|[.-]\w)", re.IGNORECASE)


def mentions(text: str, names: Iterable[str]) -> bool:
    return _pattern(tuple(names)).search(text) is not None


def scrub(text: str, *names: str) -> str:
    return _pattern(names).sub("[erased]", text)
