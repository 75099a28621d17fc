"""Has the C library give a large request's memory back once the request is over."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def keep_little_memory() -> None:
    """By default, glibc lets each thread keep about the most that it has ever needed."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 512 << 10), (_M_TRIM_THRESHOLD, 16 << 20)):
            ctypes.CDLL(None).mallopt(option, value)
