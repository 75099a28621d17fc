"""Keeps the last of the disk for verdicts: when it runs low, intake and training pause."""

import logging
import math
import shutil
import time
from contextlib import suppress

from connectors.sqlite import SqliteStore
from connectors.store import StoreUnavailableError
from nextlook.runtime import Runtime
from streams import metrics

log = logging.getLogger(__name__)

_MEGABYTE = 1 << 20
_CHECK_SECONDS = {True: 0.2, False: 10.0}
"""On the embedded store, and on a cluster."""


class Room:
    def __init__(self, runtime: Runtime) -> None:
        self._store = runtime.store
        self._least = runtime.settings.retention.min_free_megabytes * _MEGABYTE
        self._shortage: str | None = None
        self._next_check = -math.inf

    def need(self) -> None:
        """Raises while the disk is low. A source then keeps its events, and sends them again."""
        if (now := time.monotonic()) >= self._next_check:
            self._next_check = now + _CHECK_SECONDS[isinstance(self._store, SqliteStore)]
            before, self._shortage = self._shortage, self._measure()
            metrics.DISK_LOW.set(bool(self._shortage))
            if bool(before) != bool(self._shortage):
                log.warning("%s", self._shortage or "there is room on the disk again")
        if self._shortage:
            raise StoreUnavailableError(self._shortage)

    def _measure(self) -> str | None:
        if not self._least:
            return None
        if isinstance(self._store, SqliteStore):
            free, least = shutil.disk_usage(self._store.path.parent).free, self._least
            if least / 4 <= free < least:  # the file never shrinks, but reuses what was deleted; its log needs the disk
                free += self._store.reusable_bytes()
            return _finding("the disk", free, least)
        from connectors.elastic import ElasticStore
        from connectors.elastic.disks import node_disks

        assert isinstance(self._store, ElasticStore)
        with suppress(StoreUnavailableError):  # the next write will say what is wrong, if anything is
            for node, free, blocked_at in node_disks(self._store):
                if finding := _finding(f"the node {node}", free, blocked_at + self._least):
                    return finding
        return None


def _finding(place: str, free: int, least: int) -> str | None:
    if free >= least:
        return None
    return (
        f"{place} has {free // _MEGABYTE:,} MB free and {least // _MEGABYTE:,} MB must stay so: intake and training "
        "are paused, and verdicts still save. Free some space, or lower retention.events_days and run `nextlook prune`"
    )
