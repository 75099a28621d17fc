"""Rows of a table that stay one string each, so that a batch can go from text to columns without a dict for each."""

from collections.abc import Iterator, Mapping, Sequence


class Header:
    """What the lines of one table share."""

    def __init__(self, columns: Sequence[str], delimiter: str) -> None:
        self.places = {name: place for place, name in enumerate(columns)}
        self.delimiter = delimiter

    def cut(self, lines: Sequence["Line"]) -> dict[str, list[str]]:
        """Each column's cells."""
        cells = self.delimiter.join([line.text for line in lines]).split(self.delimiter)
        return {name: cells[place :: len(self.places)] for name, place in self.places.items()}


class Line(Mapping[str, str]):
    """A row with one cell for each column, none of which holds the delimiter."""

    __slots__ = ("header", "text")

    def __init__(self, header: Header, text: str) -> None:
        self.header, self.text = header, text

    def record(self) -> dict[str, str]:
        """Far quicker than asking for each cell."""
        return dict(zip(self.header.places, self.text.split(self.header.delimiter), strict=True))

    def __getitem__(self, name: str) -> str:
        place = self.header.places[name]
        return self.text.split(self.header.delimiter, place + 1)[place]

    def __iter__(self) -> Iterator[str]:
        return iter(self.header.places)

    def __len__(self) -> int:
        return len(self.header.places)

    def __reduce__(self) -> tuple[type["Line"], tuple[Header, str]]:
        return Line, (self.header, self.text)
