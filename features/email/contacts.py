"""Who has written to whom, and since when. People and domains are known here only by their keyed tokens."""

import msgspec

PAIRS = 1_000_000
"""Kept in each of two generations: a pair is forgotten once this many others have been met twice over."""

_SHIFT = 64
EVERYONE = 0
"""Stands for the whole organisation."""


class Pairs(msgspec.Struct, gc=False):
    """A number for each pair of tokens, in bounded memory."""

    young: dict[bytes, float] = {}
    old: dict[bytes, float] = {}

    def get(self, one: int, other: int) -> float | None:
        key = _key(one, other)
        value = self.young.get(key)
        return self.old.get(key) if value is None else value

    def set(self, one: int, other: int, value: float) -> None:
        self.young[_key(one, other)] = value
        if len(self.young) >= PAIRS:
            self.young, self.old = {}, self.young

    def meet(self, one: int, other: int, moment: float) -> float | None:
        """Note a meeting, and give the time of the pair's first, unless this is it."""
        first = self.get(one, other)
        self.set(one, other, moment if first is None else min(first, moment))
        return None if first == moment else first

    def forget(self, token: int) -> None:
        part = token.to_bytes(8)
        for pairs in (self.young, self.old):
            for key in [key for key in pairs if key.startswith(part) or key.endswith(part)]:
                del pairs[key]


def _key(one: int, other: int) -> bytes:
    return (one << _SHIFT | other).to_bytes(16)
