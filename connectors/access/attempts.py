"""Limits on guessing passwords. The counts are in the store, so they hold across restarts and servers."""

import math
from functools import partial

from connectors.store import Row, Store
from connectors.tables.access import ATTEMPTS
from records.base import digest, now_ms
from records.errors import NextlookError

WINDOW_MS = 15 * 60_000
FOR_NAME_AT_ADDRESS = 5
FOR_ADDRESS = 50
FOR_NAME = 50
"""Higher than at one address, so that a stranger elsewhere cannot lock someone out with a few guesses."""


class TooManyAttemptsError(NextlookError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"too many failed sign-ins: try again in {math.ceil(seconds / 60)} min")
        self.seconds = seconds


def begin_attempt(store: Store, name: str, address: str) -> None:
    """Counts as a failure from the start, so that guesses sent at once cannot outrun the count."""
    own, at_address, of_name = _keys(name, address)
    _check(store.get(ATTEMPTS, [own]).get(own), FOR_NAME_AT_ADDRESS)  # someone locked out uses up nobody's share
    for key, limit in ((at_address, FOR_ADDRESS), (own, FOR_NAME_AT_ADDRESS), (of_name, FOR_NAME)):
        store.modify(ATTEMPTS, key, partial(_one_more, limit))


def attempt_succeeded(store: Store, name: str, address: str) -> None:
    own, *shared = _keys(name, address)
    store.delete(ATTEMPTS, {"id": own})
    for key in shared:
        store.modify(ATTEMPTS, key, lambda row: row and {"count": max(row["count"] - 1, 0)})


def _keys(name: str, address: str) -> list[str]:
    return [digest(text.encode()) for text in (f"{name}\n{address}", f"\n{address}", f"{name}\n")]


def _check(row: Row | None, limit: int) -> None:
    if row and row["count"] >= limit and (left := row["expires"] - now_ms()) > 0:
        raise TooManyAttemptsError(math.ceil(left / 1000))


def _one_more(limit: int, row: Row | None) -> Row:
    _check(row, limit)
    if row is None or row["expires"] <= now_ms():
        return {"count": 1, "expires": now_ms() + WINDOW_MS}
    return {"count": row["count"] + 1}
