"""The history that `train` has been given, kept in the store so that retraining needs no files."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from connectors.blobs import DamagedBlobError, delete_blob, read_blob, write_blob
from connectors.store import Store
from connectors.tables.models import HISTORIES
from records.base import now_ms
from records.erasure import mentions
from records.feedback import fresh_id
from retrain.rows import Rows


@dataclass(frozen=True, slots=True)
class Archive:
    training: Rows
    reference: Rows
    """No model is ever fitted on these, and nothing but `train --replace` changes their labels."""
    ends: float = 0
    """The time of its latest event, in seconds since 1970."""

    @classmethod
    def empty(cls) -> Self:
        return cls(Rows.none(), Rows.none())


def save_archive(store: Store, profile: str, archive: Archive) -> str:
    name = fresh_id()
    store.put(HISTORIES, [{"id": name, "profile": profile, "created": now_ms(), "blob": _write(store, archive)}])
    return name


def load_archive(store: Store, name: str | None) -> Archive:
    if name is None:
        return Archive.empty()
    try:
        if (row := store.get(HISTORIES, [name]).get(name)) is None:
            raise DamagedBlobError("it is missing")
        training, reference, ends = msgspec.msgpack.decode(read_blob(store, row["blob"]))
    except DamagedBlobError as error:
        fix = "restore a backup, or give the files again to `nextlook train --replace --force`"
        raise DamagedBlobError(f"the stored history {name}: {error}; {fix}") from None
    return Archive(Rows.from_bytes(training), Rows.from_bytes(reference), ends)


def forget(store: Store, profile: str, values: Collection[str]) -> int:
    """Drop from every stored history the rows that have one of these names as an entity or a category."""
    names, dropped = tuple(values), 0

    def spared(rows: Rows) -> Rows:
        texts = {text for column in (*rows.entities, *rows.table.words.values()) for text in column if text}
        named = {text for text in texts if mentions(text, names)}
        by_row = zip(rows.entities, *rows.table.words.values(), strict=True)
        return rows.take(np.array([named.isdisjoint((*own, *words)) for own, *words in by_row], dtype=np.bool_))

    for row in list(store.scan(HISTORIES, {"profile": profile})):
        before = load_archive(store, row["id"])
        after = Archive(spared(before.training), spared(before.reference), before.ends)
        if gone := len(before.training) + len(before.reference) - len(after.training) - len(after.reference):
            store.update(HISTORIES, [{"id": row["id"], "blob": _write(store, after)}])
            delete_blob(store, row["blob"])
            dropped += gone
    return dropped


def _write(store: Store, archive: Archive) -> str:
    parts = archive.training.to_bytes(), archive.reference.to_bytes(), archive.ends
    return write_blob(store, msgspec.msgpack.encode(parts))
