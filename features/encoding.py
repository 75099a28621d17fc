"""Turns a table of feature values into the matrix that a model reads."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from features.table import FeatureTable
from records.base import Frozen

CODES = 1024
"""Category codes run from 0 to one below this."""
OTHER = 0
"""The code of every value that was rare or absent in training. Rare values teach the model what new ones mean."""
LARGEST = 1e30
"""Numbers are cut off here, so that a tree library can still add to them in 32 bits."""
WORD_LENGTH = 200
"""Only this many characters tell categories apart, which bounds the size of a vocabulary."""


def category(word: str) -> str:
    """The form in which categories are compared: letter case and padding do not count."""
    return word.strip()[:WORD_LENGTH].casefold()


class Encoder(Frozen):
    vocabularies: dict[str, Annotated[tuple[str, ...], Field(max_length=CODES - 1)]]
    """For each categorical feature, the values that have a code of their own, counted from 1."""

    @classmethod
    def fit(cls, table: FeatureTable) -> Self:
        return cls(vocabularies={name: _vocabulary(words) for name, words in table.words.items()})

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {name: {word: code for code, word in enumerate(words, 1)} for name, words in self.vocabularies.items()}

    def encode(self, table: FeatureTable) -> NDArray[np.float32]:
        """(rows, features), with NaN where a value is unknown."""
        x = np.empty(table.numbers.shape, dtype=np.float32)
        np.clip(table.numbers, -LARGEST, LARGEST, out=x, casting="same_kind")
        for name, known in self._codes.items():
            words = table.words[name]
            codes = {word: np.nan if word is None else known.get(category(word), OTHER) for word in set(words)}
            x[:, table.names.index(name)] = np.fromiter(map(codes.__getitem__, words), np.float32, len(words))
        return x


def _vocabulary(words: Sequence[str | None]) -> tuple[str, ...]:
    """The commonest values among those that occur more than once."""
    counts = Counter[str]()
    for word, count in Counter(words).items():
        if word is not None:
            counts[category(word)] += count
    repeated = sorted((-count, word) for word, count in counts.items() if count > 1)
    return tuple(word for _, word in repeated[: CODES - 1])
