"""Feature values for many events, by column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from records.profile import Profile

Indices = NDArray[np.intp] | Sequence[int]
Value = float | str | None


@dataclass(frozen=True, slots=True)
class FeatureTable:
    """Numbers in one matrix, and the text of categorical features beside it. No model's encoding is applied yet."""

    names: tuple[str, ...]
    numbers: NDArray[np.float64]
    """(rows, features). NaN where a value is unknown, and in every categorical column."""
    words: dict[str, list[str | None]]
    """The categorical columns, by name. None where a value is unknown."""

    @classmethod
    def unknown(cls, profile: Profile, rows: int) -> Self:
        """A table of the profile's features with no value known yet."""
        categorical = [name for name, feature in profile.features.items() if feature.type == "category"]
        numbers = np.full((rows, len(profile.features)), np.nan)
        return cls(tuple(profile.features), numbers, {name: [None] * rows for name in categorical})

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        first = tables[0]
        words = {name: [word for table in tables for word in table.words[name]] for name in first.words}
        return cls(first.names, np.concatenate([table.numbers for table in tables]), words)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Indices) -> Self:
        picked = np.asarray(rows, dtype=np.intp)
        order = picked.tolist()
        words = {name: [column[row] for row in order] for name, column in self.words.items()}
        return type(self)(self.names, self.numbers[picked], words)

    def select(self, profile: Profile) -> Self:
        """The columns that `profile` wants, such as an older bundle's. Those that this table lacks are unknown."""
        table = self.unknown(profile, 0)
        if table.names == self.names and table.words.keys() == self.words.keys():
            return self
        table = self.unknown(profile, len(self))
        for name in set(table.names).intersection(self.names):
            if (name in table.words) == (name in self.words):
                table.fill(name, self.column(name))
        return table

    def column(self, name: str) -> Sequence[Value]:
        if name in self.words:
            return self.words[name]
        return [None if value != value else value for value in self.numbers[:, self.names.index(name)].tolist()]

    def fill(self, name: str, values: Sequence[Value]) -> None:
        if name in self.words:
            self.words[name][:] = [None if value is None else str(value) for value in values]
        else:
            self.numbers[:, self.names.index(name)] = np.array(values, dtype=np.float64)

    def rows(self, names: Sequence[str]) -> list[Mapping[str, Value]]:
        """Each row's values of these features, by name."""
        if not names:
            return [{} for _ in range(len(self))]
        return [dict(zip(names, row, strict=True)) for row in zip(*map(self.column, names), strict=True)]
