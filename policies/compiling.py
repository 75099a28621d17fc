"""How the kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Machine code that runs without the interpreter's lock, and is kept on disk for the next start.

    Numba keeps it in `NUMBA_CACHE_DIR`, beside the source, or in the user's cache folder. Where none of them can be
    written it refuses to cache, and the function is compiled at each start instead.
    """
    kernel = njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):
        kernel.enable_caching()
    return cast(Function, kernel)


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop, which must cost no call."""
    return cast(Function, njit(function, inline="always"))
