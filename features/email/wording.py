"""What the words of a subject, a file name or an address give away."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from email.policy import default as mail_policy
from functools import lru_cache
from itertools import accumulate

from rapidfuzz.distance import Levenshtein

NameParts = tuple[tuple[str, ...], ...]

_WORD = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_CASE_CHANGE = re.compile(r"[A-Z](?:(?<=[a-z].)|(?<=[A-Z].)(?=[a-z]{2}))")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001
_NAME_PARTS = 6
_SHORTEST_PART = 4
_PART_ALONE = 0.7
"""The similarity of an address that holds one part of the name among other letters."""


def plain(text: str) -> str:
    """In lower case, and without accents or invisible characters."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))


def decoded(header: str) -> str:
    """As its reader sees it. Left as `=?UTF-8?B?...?=`, it would hide terms and carry names past the mask."""
    if "=?" in header:
        with suppress(ValueError, LookupError):
            header = " ".join(mail_policy.header_factory("subject", header).split())
    return unicodedata.normalize("NFC", header)


def is_unspaced(text: str) -> bool:
    """Whether it is in a script such as Chinese, where nothing marks the end of a word."""
    return not text.isascii() and any(unicodedata.east_asian_width(letter) == "W" for letter in text)


def words(text: str) -> list[str]:
    return _WORD.findall(plain(text))


class Terms:
    """Finds terms as whole words, also in the plural and in names such as `Q3_PriceList.xlsx`."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._spellings: dict[str, str] = {}
        self._unspaced: list[str] = []
        self._starts: set[str] = set()
        """The beginnings of terms of several words."""
        for term in terms:
            parts = _TOKEN.findall(plain(term))
            self._starts.update(accumulate(parts[:-1]))
            if is_unspaced(term):
                self._unspaced.append(plain(term))
            elif joined := "".join(parts):
                self._spellings |= dict.fromkeys((joined, f"{joined}s", f"{joined}es"), joined)

    def found(self, text: str) -> set[str]:
        letters = plain(text)
        found = self._among(_TOKEN.findall(letters))
        if _CASE_CHANGE.search(text):
            found |= self._among(_TOKEN.findall(plain(_CASE_CHANGE.sub(r" \g<0>", text))))
        return found.union(filter(letters.__contains__, self._unspaced)) if self._unspaced else found

    def _among(self, tokens: list[str]) -> set[str]:
        phrases, growing = tokens, list[str]()
        if not self._starts.isdisjoint(tokens):
            phrases = []
            for token in tokens:
                longer = [token, *[start + token for start in growing]]
                phrases += longer
                growing = [phrase for phrase in longer if phrase in self._starts]
        return set(filter(None, map(self._spellings.get, phrases)))


@lru_cache(maxsize=8192)
def name_parts(address: str, *names: str | None) -> NameParts:
    """The words of each of a person's names, of which the first part of their address is one."""
    spellings = (address.rpartition("@")[0], *(" ".join(reversed(name.split(","))) for name in names if name))
    return tuple(dict.fromkeys(parts for text in spellings if (parts := tuple(words(text)[:_NAME_PARTS]))))


@lru_cache(maxsize=8192)
def name_forms(names: NameParts) -> frozenset[str]:
    """The ways in which people turn their name into an address."""
    forms = set()
    for parts in names:
        first, last = parts[0], parts[-1]
        forms.add("".join(parts))
        if len(parts) > 1:
            forms.update((first + last, last + first, first[0] + last, first + last[0], last + first[0]))
    return frozenset(forms)


@lru_cache(maxsize=32_768)
def name_similarity(names: NameParts, address: str) -> float:
    """From 0 to 1 by Levenshtein distance: how much `address` looks like another mailbox of the same person."""
    local = "".join(words(address.rpartition("@")[0]))
    similarity = max([Levenshtein.normalized_similarity(local, form) for form in name_forms(names)], default=0.0)
    if similarity < _PART_ALONE:
        whole = "".join(words(address.rpartition(".")[0]))  # a domain of one's own counts too
        if any(len(parts[-1]) >= _SHORTEST_PART and parts[-1] in whole for parts in names):
            return _PART_ALONE
    return round(similarity, 3)
