"""Contents too large for one row. A blob never changes, and counts only once a row elsewhere holds its key."""

import secrets

import zstandard

from connectors.store import Store
from connectors.tables.models import BLOB_PARTS
from records.base import digest, now_ms
from records.errors import NextlookError

_PART_BYTES = 4 << 20


class DamagedBlobError(NextlookError):
    """A part is missing or is not what was written."""


def write_blob(store: Store, content: bytes) -> str:
    """Store `content`, and return its key: the number of parts, their hash and a random ending."""
    packed = zstandard.compress(content)
    starts = range(0, len(packed), _PART_BYTES)
    key = f"{len(starts)}-{digest(packed)}-{secrets.token_hex(4)}"
    for number, start in enumerate(starts):
        part = packed[start : start + _PART_BYTES]
        store.put(BLOB_PARTS, [{"id": f"{key}-{number}", "blob": key, "created": now_ms(), "content": part}])
    return key


def read_blob(store: Store, key: str) -> bytes:
    count, expected, _ = key.split("-")
    parts = (store.get(BLOB_PARTS, [f"{key}-{number}"]) for number in range(int(count)))
    packed = b"".join(row["content"] or b"" for part in parts for row in part.values())
    if digest(packed) != expected:
        raise DamagedBlobError("its stored content is incomplete or damaged")
    return zstandard.decompress(packed)


def delete_blob(store: Store, key: str) -> None:
    store.delete(BLOB_PARTS, {"blob": key})
