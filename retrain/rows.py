"""Labelled rows from any origin, in one form that can be joined, divided and stored."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from features.table import FeatureTable
from records.errors import NextlookError
from records.limits import CLASSES
from records.profile import Label, fold

_ARRAYS = {"weights": np.float32, "units": np.uint64, "times": np.int64}


@dataclass(frozen=True, slots=True)
class Rows:
    ids: list[str]
    entities: list[Sequence[str]]
    """As `role:value`. They are never features, and serve only to erase a person."""
    table: FeatureTable
    classes: tuple[str, ...]
    targets: NDArray[np.float32]
    """(n, classes)"""
    weights: NDArray[np.float32]
    units: NDArray[np.uint64]
    """(n,) Equal for repeats of one thing, which are held out and resampled together."""
    times: NDArray[np.int64]
    """(n,) When each label came to Nextlook."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def labels(self) -> NDArray[np.intp]:
        """(n,) Positions in `classes`."""
        return self.targets.argmax(axis=1) if self.classes else np.zeros(0, dtype=np.intp)

    @property
    def distinct(self) -> int:
        return len(np.unique(self.units))

    def attacks(self, label: Label) -> NDArray[np.bool_]:
        return harmful(label, self.classes)[self.labels]

    def among(self, ids: Iterable[str]) -> NDArray[np.bool_]:
        wanted = set(ids)
        return np.fromiter((event in wanted for event in self.ids), np.bool_, len(self))

    def take(self, rows: NDArray[Any]) -> Self:
        """By flags or by row numbers."""
        if rows.dtype == np.bool_ and rows.all():
            return self
        picked = np.arange(len(self))[rows]
        order = picked.tolist()
        ids, entities = [self.ids[row] for row in order], [self.entities[row] for row in order]
        arrays = {name: getattr(self, name)[picked] for name in ("targets", *_ARRAYS)}
        return replace(self, ids=ids, entities=entities, table=self.table.take(picked), **arrays)

    def sample(self, most: int, rng: np.random.Generator) -> Self:
        return self if len(self) <= most else self.take(np.sort(rng.choice(len(self), most, replace=False)))

    def spelled(self, label: Label) -> Self:
        """Under the profile's classes and aliases as they are now. An unlisted class with no rows is dropped."""
        names = [label.spell(name) for name in self.classes]
        present = [name for name, found in zip(names, self.targets.any(axis=0), strict=True) if found]
        return replace(self, classes=tuple(names))._in(_one_spelling([*label.classes, *present]))

    def _in(self, classes: tuple[str, ...]) -> Self:
        return replace(self, classes=classes, targets=self.targets @ matching(self.classes, classes))

    @classmethod
    def join(cls, *parts: Self) -> Self:
        """With every feature and class that any part has."""
        classes = _one_spelling(name for part in parts for name in part.classes)
        if len(classes) > CLASSES:
            raise NextlookError(f"history and verdicts have {len(classes)} classes, over the limit of {CLASSES}")
        parts = tuple(filter(len, parts)) or parts
        if len(parts) == 1:
            return parts[0]._in(classes)
        return cls(
            [event for part in parts for event in part.ids],
            [entities for part in parts for entities in part.entities],
            FeatureTable.concatenate(aligned([part.table for part in parts])),
            classes,
            np.concatenate([part._in(classes).targets for part in parts]),
            *(np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS),
        )

    @classmethod
    def none(cls) -> Self:
        table, targets = FeatureTable((), np.zeros((0, 0)), {}), np.zeros((0, 0), dtype=np.float32)
        return cls([], [], table, (), targets, *(np.zeros(0, dtype=kind) for kind in _ARRAYS.values()))

    def to_bytes(self) -> bytes:
        table, arrays = self.table, [getattr(self, name).astype(kind).tobytes() for name, kind in _ARRAYS.items()]
        parts = table.names, table.numbers.tobytes(), table.words, self.classes, self.targets.tobytes()
        return msgspec.msgpack.encode((self.ids, self.entities, *parts, arrays))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        ids, entities, names, numbers, words, classes, targets, arrays = msgspec.msgpack.decode(content)
        table = FeatureTable(tuple(names), np.frombuffer(numbers).reshape(len(ids), len(names)), words)
        shares = np.frombuffer(targets, dtype=np.float32).reshape(len(ids), len(classes))
        rest = (np.frombuffer(array, dtype=kind) for array, kind in zip(arrays, _ARRAYS.values(), strict=True))
        return cls(ids, entities, table, tuple(classes), shares, *rest)


def harmful(label: Label, classes: Sequence[str]) -> NDArray[np.bool_]:
    """(classes,)"""
    benign = set(map(fold, label.benign))
    return np.array([fold(name) not in benign for name in classes], dtype=np.bool_)


def matching(these: Sequence[str], those: Sequence[str]) -> NDArray[np.float32]:
    """(these, those) 1 where two names are of the same class."""
    same = [[fold(this) == fold(that) for that in those] for this in these]
    return np.array(same, dtype=np.float32).reshape(len(these), len(those))


def units_of(keys: Iterable[str]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys), dtype="<u8")


def in_share(units: NDArray[np.uint64], share: float) -> NDArray[np.bool_]:
    """A choice that never changes for a unit, so that nobody gets another draw by training again."""
    return np.asarray(units / 2.0**64 < share)


def aligned(tables: Sequence[FeatureTable]) -> list[FeatureTable]:
    """Each with the features of all. Where a feature has changed its type, the last table's counts."""
    is_word = {name: name in table.words for table in tables for name in table.names}
    return [with_columns(table, is_word) for table in tables]


def with_columns(table: FeatureTable, is_word: dict[str, bool]) -> FeatureTable:
    """These features, each a category or not. Those that the table lacks are unknown."""
    if {name: name in table.words for name in table.names} == is_word and table.names == tuple(is_word):
        return table
    numbers = np.full((len(table), len(is_word)), np.nan)
    for column, name in enumerate(is_word):
        if name in table.names and not is_word[name]:
            numbers[:, column] = table.numbers[:, table.names.index(name)]
    words = {name: table.words.get(name) or [None] * len(table) for name, word in is_word.items() if word}
    return FeatureTable(tuple(is_word), numbers, words)


def _one_spelling(names: Iterable[str]) -> tuple[str, ...]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(fold(name), name)
    return tuple(spellings.values())
