"""Who has written to whom, and since when. People and domains are known here only by their keyed tokens."""

import msgspec

KEYS = 1_000_000
"""Kept in each of two generations, so a key is forgotten only once at least this many others have been used since."""


class Ledger(msgspec.Struct, gc=False):
    """A number for each key, in bounded memory. A key is one token, or two joined."""

    young: dict[bytes, float] = {}
    old: dict[bytes, float] = {}

    def get(self, key: bytes) -> float | None:
        value = self.young.get(key)
        return self.old.get(key) if value is None else value

    def set(self, key: bytes, value: float) -> None:
        self.young[key] = value
        if len(self.young) >= KEYS:
            self.young, self.old = {}, self.young

    def meet(self, key: bytes, moment: float) -> float | None:
        """Note a sighting, and give the time of the first, unless this is it."""
        first = self.young.get(key)
        if first is None or moment < first:
            first = self.get(key)
            self.set(key, moment if first is None else min(first, moment))
        return None if first == moment else first

    def forget(self, token: bytes) -> None:
        for entries in (self.young, self.old):
            for key in [key for key in entries if key.startswith(token) or key.endswith(token)]:
                del entries[key]
