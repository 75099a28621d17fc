"""Has the C library give a large request's memory back once the request is over."""

import asyncio
import ctypes
import mmap
import platform
import time
from collections import deque
from pathlib import Path

from nextlook.service import Service

IN_WORKERS = True

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_EVERY_SECONDS = 0.5
_BUSY_SHARE, _CHECKS = 0.1, 6
"""A busy service has used this share of a core over so many checks, which outlast a wait for the store."""
_MODEST_BYTES = 400 << 20
"""Below this, a busy service keeps what it frees: getting the pages again for each batch takes a seventh of its CPU."""


async def run(service: Service) -> None:
    """By default, glibc lets each thread keep about the most that it has ever needed."""
    if platform.libc_ver()[0] != "glibc":
        return
    glibc = ctypes.CDLL(None)
    for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 512 << 10), (_M_TRIM_THRESHOLD, 16 << 20)):
        glibc.mallopt(option, value)
    clocks = deque([time.process_time()], maxlen=_CHECKS + 1)
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        clocks.append(time.process_time())
        if clocks[-1] - clocks[0] < _BUSY_SHARE * _CHECKS * _EVERY_SECONDS or _resident_bytes() > _MODEST_BYTES:
            await asyncio.to_thread(glibc.malloc_trim, 0)  # on its own, it gives back only the end of the heap


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
