"""A request to erase a person, and how their names are found in text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson

from records.limits import FUTURE_SECONDS
from records.lines import Line

Names = tuple[str, ...]
"""A person's addresses and account names, in lower case."""

ERASED = "[erased]"


@dataclass(frozen=True)
class Erasure:
    """It covers events up to its own time, and none after: an account that is still in use must still be watched."""

    names: Names
    until: int
    """Milliseconds since 1970."""

    def covers(self, time: float | None, received: int) -> bool:
        """A time that is unknown or in the future cannot show that the event came later."""
        if time is None or received <= self.until:
            return True
        return not self.until / 1000 < time <= received / 1000 + FUTURE_SECONDS


def mentions(content: Any, names: Names) -> bool:
    """Whether text, JSON text or a record holds one of the names. The keys of a record do not count."""
    pattern = _pattern(names)
    if isinstance(content, Line):
        content = content.record()
    if isinstance(content, bytes):
        text = content.decode(errors="replace")
        if "\\" not in text and not pattern.search(text):
            return False
        try:
            content = orjson.loads(text)
        except orjson.JSONDecodeError:
            content = text
    return any(map(pattern.search, _texts(content)))


def scrub(text: str, names: Names) -> str:
    return _pattern(names).sub(ERASED, text)


@lru_cache(maxsize=256)
def _pattern(names: Names) -> re.Pattern[str]:
    """A name counts only whole: `ann@example.com` is not in `jo.ann@example.com` or `ann@example.com.au`."""
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)(?<!\w[.'-])(?:{either})(?!\w|[.-]\w)", re.IGNORECASE)


def _texts(content: Any) -> Iterator[str]:
    waiting = [content]
    while waiting:
        if isinstance(value := waiting.pop(), str):
            yield value
        elif isinstance(value, dict | list | tuple):
            waiting.extend(value.values() if isinstance(value, dict) else value)
