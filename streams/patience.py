"""Waiting out a store that cannot be written to."""

import logging
import random
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from connectors.store import Added, Row, Store, StoreUnavailableError, Table
from streams import metrics

T = TypeVar("T")
log = logging.getLogger(__name__)

_FIRST_WAIT, _LONGEST_WAIT = 0.05, 5.0
_WAIT_WORTH_LOGGING = 16 * _FIRST_WAIT  # a busy cluster rejects a few items in many a batch


class Patience:
    """Tries again without end, with jitter, until the service stops. Intake pauses because its deliveries wait."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._causes: dict[int, str] = {}

    @property
    def waiting_for(self) -> str | None:
        """Why some call is being held up now."""
        return next(iter(self._causes.copy().values()), None)

    def give_up(self) -> None:
        """From now on, a call that finds the store unavailable raises."""
        self._stopping.set()

    def insist(self, call: Callable[[], T]) -> T:
        thread, wait = threading.get_ident(), _FIRST_WAIT
        try:
            while True:
                try:
                    return call()
                except StoreUnavailableError as error:
                    if wait == _WAIT_WORTH_LOGGING:
                        log.warning("intake waits for the store: %s", error)
                    self._causes[thread] = str(error)
                    metrics.RETRIES.inc()
                    if self._stopping.wait(random.uniform(wait / 2, wait)):
                        raise
                    wait = min(2 * wait, _LONGEST_WAIT)
        finally:
            self._causes.pop(thread, None)

    def add(self, store: Store, table: Table, rows: Sequence[Row]) -> Added:
        """`store.add`, sending again only the rows that did not get through."""
        outcomes: list[Added] = []

        def attempt() -> None:
            nonlocal rows
            try:
                outcomes.append(store.add(table, rows))
            except StoreUnavailableError as error:
                outcomes.append(error.added)
                rows = rows if error.remaining is None else error.remaining
                raise

        if rows:
            self.insist(attempt)
        existing = frozenset().union(*(outcome.existing for outcome in outcomes))
        return Added(existing, {key: cause for outcome in outcomes for key, cause in outcome.refused.items()})
