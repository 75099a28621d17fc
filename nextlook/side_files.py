"""The asset list and the email directory: tables that people keep beside the store."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Generic, TypeVar

from connectors.files import read_table
from records.errors import NextlookError, UnconfiguredError
from records.messages import Record

T = TypeVar("T")


class SideFile(Generic[T]):
    """While it is missing or faulty, events wait: features that are stored without it could never be mended."""

    def __init__(self, what: str, path: Path, read: Callable[[Iterable[tuple[str, Record]]], T]) -> None:
        self._what = what
        self._path = path
        self._read = read
        self._last: tuple[tuple[int, int], T] | None = None

    def content(self) -> T:
        """Read again if the file has changed."""
        try:
            status = self._path.stat()
            version = status.st_mtime_ns, status.st_size
            if self._last is None or self._last[0] != version:
                self._last = version, self._read(read_table(self._path))
        except OSError as error:
            raise UnconfiguredError(f"{self._what} {self._path}: {error.strerror}") from None
        except NextlookError as error:
            raise UnconfiguredError(f"{self._what}: {error}") from None
        return self._last[1]
