"""How the kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from features.encoding import CODES
from records.base import digest

_SHARED_MODULES = ("compiling", "lanes", "steps", "traversal")
_SHARED = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in _SHARED_MODULES)
_EDITION = digest(b"%d %b" % (CODES, _SHARED))[:8]
"""Numba notices a change to a kernel's own file, but not to the code that it takes in from others."""

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own readies the whole compiler before it looks on disk, SciPy included: a third of a command's start."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compiled(function: Function) -> Function:
    """Machine code that runs without the interpreter's lock, and is kept on disk for the next start.

    Numba keeps it in `NUMBA_CACHE_DIR`, beside the source, or in the user's cache folder. Where none of them can be
    written it refuses to cache, and the function is compiled at each start instead.
    """
    function.__qualname__ += f"_{_EDITION}"  # names the cached files
    kernel = njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):
        kernel._cache = _Cache(function)
    return cast(Function, kernel)


def inlined(function: Function) -> Function:
    """A step of a kernel. It costs no call, and since it may not allocate, it counts no references to its arrays."""
    return cast(Function, njit(function, forceinline=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True))
