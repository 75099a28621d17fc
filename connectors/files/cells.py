"""One line of delimited text as cells."""

import csv

from records.limits import EVENT_BYTES

DELIMITERS = ",;\t|"

csv.field_size_limit(max(csv.field_size_limit(), 4 * EVENT_BYTES))


def split_cells(line: str, delimiter: str) -> tuple[list[str], bool]:
    """The cells, and whether the last is in quotes that are still open. Raises ValueError for a misplaced quote."""
    reader = csv.reader((line, '"'), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num == 2
    except csv.Error:
        raise ValueError('a quote closes in the middle of a cell: write a quote inside a cell as ""') from None


def loose_cells(line: str, delimiter: str) -> list[str]:
    """The cells of a line that may not be a row at all, such as a title."""
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
