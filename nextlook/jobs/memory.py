"""Has the C library give a large request's memory back once the request is over."""

import asyncio
import ctypes
import platform

from nextlook.service import Service

IN_WORKERS = True

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_EVERY_SECONDS = 0.5


async def run(service: Service) -> None:
    """By default, glibc lets each thread keep about the most that it has ever needed."""
    if platform.libc_ver()[0] != "glibc":
        return
    glibc = ctypes.CDLL(None)
    for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 512 << 10), (_M_TRIM_THRESHOLD, 16 << 20)):
        glibc.mallopt(option, value)
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        await asyncio.to_thread(glibc.malloc_trim, 0)  # on its own, it gives back only the end of the heap
