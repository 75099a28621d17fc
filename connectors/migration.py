"""Copying one store into another."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from connectors.store import Row, Store, Table
from records.errors import NextlookError

_PAGE_ROWS, _PAGE_BYTES = 2000, 16 << 20


@dataclass
class Copied:
    new: int = 0
    same: int = 0
    different: int = 0
    """Rows that the target had already, with other values."""


def copy_table(
    source: Store, target: Store, table: Table, *, overwrite: bool, on_rows: Callable[[int, int], None]
) -> Copied:
    """Rows that the target has are left alone unless `overwrite`: it may have been in use since an earlier copy."""
    copied, total = Copied(), source.count(table, {})
    for rows in _pages(source.scan(table, {})):
        added = target.add(table, rows)
        for row_id, cause in added.refused.items():
            raise NextlookError(f"the row {row_id} of {table.name} was refused: {cause}; mend that and migrate again")
        there = target.get(table, list(added.existing))
        different = [row for row in rows if row["id"] in added.existing and there.get(row["id"]) != row]
        if overwrite:
            target.put(table, different)
        copied.new += len(rows) - len(added.existing)
        copied.same += len(added.existing) - len(different)
        copied.different += len(different)
        on_rows(copied.new + copied.same + copied.different, total)
    target.refresh(table)
    return copied


def _pages(rows: Iterable[Row]) -> Iterator[list[Row]]:
    page: list[Row] = []
    size = 0
    for row in rows:
        page.append(row)
        size += sum(len(value) for value in row.values() if isinstance(value, bytes))
        if len(page) == _PAGE_ROWS or size >= _PAGE_BYTES:
            yield page
            page, size = [], 0
    if page:
        yield page
