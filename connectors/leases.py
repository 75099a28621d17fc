"""Work that one process at a time may do, across every machine that shares the store."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from connectors.store import Row, Store, StoreUnavailableError
from connectors.tables.models import LEASES
from records.base import now_ms
from records.feedback import fresh_id

_LASTS_MS = 60_000
_RENEW_SECONDS = 10
_POLL_SECONDS = 0.5


@contextmanager
def lease(store: Store, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Waits for its turn. A holder that is killed loses the lease within a minute, or at once on this machine."""
    me = {"host": socket.gethostname(), "process": os.getpid(), "id": fresh_id()}

    def take() -> bool:
        def claim(row: Row | None) -> Row | None:
            taken = row and row["holder"] != me and _in_force(row)
            return None if taken else {"holder": me, "expires": now_ms() + _LASTS_MS}

        row = store.modify(LEASES, name, claim)
        return row is not None and row["holder"] == me

    def renew() -> None:
        while not ended.wait(_RENEW_SECONDS):
            with suppress(StoreUnavailableError):
                take()

    if not take():
        on_wait()
        while not take():
            time.sleep(_POLL_SECONDS)
    ended, keeper = threading.Event(), threading.Thread(target=renew, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        ended.set()
        keeper.join()
        with suppress(StoreUnavailableError):  # it expires by itself
            store.modify(LEASES, name, lambda row: {"expires": 0} if row and row["holder"] == me else None)


def is_leased(store: Store, name: str) -> bool:
    row = store.get(LEASES, [name]).get(name)
    return row is not None and _in_force(row)


def _in_force(row: Row) -> bool:
    if row["expires"] <= now_ms():
        return False
    if row["holder"]["host"] == socket.gethostname():
        try:
            os.kill(row["holder"]["process"], 0)  # signal 0 only asks whether the process exists
        except OSError as error:
            return isinstance(error, PermissionError)
    return True
