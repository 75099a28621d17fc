"""The directory file, read again whenever it changes."""

from collections.abc import Mapping
from pathlib import Path

from connectors.files import read_table
from features.email.directory import read_directory
from features.email.mail import Employee
from records.errors import NextlookError, UnconfiguredError
from records.profile import Profile
from records.settings.email import EmailSettings


class DirectoryFile:
    """While it is missing or faulty, email waits: features that are stored without it could never be mended."""

    def __init__(self, path: Path, profile: Profile, settings: EmailSettings) -> None:
        self._path = path
        self._source = profile.source
        self._zone = settings.timezone
        self._read: tuple[tuple[int, int], Mapping[str, Employee]] | None = None

    def employees(self) -> Mapping[str, Employee]:
        try:
            status = self._path.stat()
            version = status.st_mtime_ns, status.st_size
            if self._read is None or self._read[0] != version:
                self._read = version, read_directory(read_table(self._path), self._source, self._zone)
        except OSError as error:
            raise UnconfiguredError(f"the email directory {self._path}: {error.strerror}") from None
        except NextlookError as error:
            raise UnconfiguredError(f"the email directory: {error}") from None
        return self._read[1]
