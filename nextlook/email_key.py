"""The key behind email's pseudonyms and encrypted originals. It is kept apart from the store that holds them."""

import hashlib
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from connectors.store import Row, Store
from connectors.tables.privacy import CHECK_BYTES, SECRETS
from features.email.vault import Vault
from nextlook.renaming import put_in_place
from nextlook.settings import Settings
from records.errors import UnconfiguredError

KEY_FILES = "email-*.key"
"""Each is named for its key, so that one from another store's backup never takes the place of a home's own."""

_ROW = "email"


class EmailKey:
    """The store has only a check on the key, by which every process knows the right one.

    A cluster's workers may share no disk, so its store also has the key encrypted with their password or API key.
    Those who read its indices or snapshots have neither.
    """

    def __init__(self, store: Store, home: Path, settings: Settings) -> None:
        self._store = store
        self._home = home
        self._given = settings.email.key.get_secret_value() if settings.email.key else None
        cluster = settings.elasticsearch
        secret = cluster.api_key or cluster.password
        self._credential = (secret.get_secret_value() if secret else "") if cluster.url else None

    def exists(self) -> bool:
        return self._row() is not None

    def lies_in_store(self) -> bool:
        """As release 0.1 kept it. `settle` takes it out."""
        return (row := self._row()) is not None and len(row["content"]) > CHECK_BYTES

    def find(self) -> bytes:
        """The first to come makes the key. Its file is on disk before the store names it."""
        if (row := self._row()) is None:
            key = self._given.encode() if self._given else secrets.token_bytes(32)
            if self._store.add(SECRETS, [self._keep(key, None)]).existing and not self._given:
                self._file(_check(key)).unlink()
            row = self._store.get(SECRETS, [_ROW])[_ROW]
        check = row["content"][:CHECK_BYTES]
        for key in self._candidates(row):
            if _check(key) == check:
                return key
        file = self._file(check)
        if self._given:
            fix = f"set it as it was at first, or unset it if the key is in {file}"
            raise UnconfiguredError(f"NEXTLOOK_EMAIL__KEY is not the key that this store's email was made with: {fix}")
        raise UnconfiguredError(
            f"the key that this store's email was made with is not in {file}: copy that file from a home or a backup "
            "that has it, or set NEXTLOOK_EMAIL__KEY if the key came from there"
        )

    def settle(self, key: bytes) -> None:
        """Leave the key where it belongs and nowhere else, whatever it was found in."""
        row = self._store.get(SECRETS, [_ROW])[_ROW]
        if (kept := self._keep(key, row["shared"])) != row:
            self._store.put(SECRETS, [kept])

    def _row(self) -> Row | None:
        return self._store.get(SECRETS, [_ROW]).get(_ROW)

    def _candidates(self, row: Row) -> Iterator[bytes]:
        """The setting may hold what a key's file held."""
        check, inline = row["content"][:CHECK_BYTES], row["content"][CHECK_BYTES:]
        if self._given:
            yield self._given.encode()
            with suppress(ValueError):
                yield bytes.fromhex(self._given)
        else:
            yield self._read(check)
            yield inline or self._unshare(check, row["shared"])

    def _keep(self, key: bytes, shared: bytes | None) -> Row:
        """Write the key's file, and return what the store may have. A key from the settings goes into neither."""
        check = _check(key)
        if not self._given:
            if self._read(check) != key:
                _write(self._file(check), key.hex())
            if self._credential is not None and self._unshare(check, shared) != key:
                shared = _locked_by(self._credential, check).seal(key)
        return {"id": _ROW, "content": check, "shared": shared}

    def _read(self, check: bytes) -> bytes:
        with suppress(ValueError, FileNotFoundError):
            return bytes.fromhex(self._file(check).read_text())
        return b""

    def _unshare(self, check: bytes, shared: bytes | None) -> bytes:
        with suppress(ValueError):
            if shared and self._credential is not None:
                return _locked_by(self._credential, check).open(shared)
        return b""

    def _file(self, check: bytes) -> Path:
        return self._home / KEY_FILES.replace("*", check[:6].hex())


def _check(key: bytes) -> bytes:
    return Vault(key).digest(b"check")


@cache
def _locked_by(credential: str, salt: bytes) -> Vault:
    """Slow to make, since a reader of the store could try passwords against it."""
    return Vault(hashlib.scrypt(credential.encode(), salt=salt, n=1 << 15, r=8, p=3, maxmem=64 << 20))


def _write(path: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:  # only its owner may read it
        print(text, file=file)
    put_in_place(Path(file.name), path)
