"""Copying one store into another."""

from collections.abc import Callable
from dataclasses import dataclass

from connectors.store import Store, Table
from connectors.tables.context import JOURNAL
from connectors.tables.models import BLOB_PARTS
from connectors.tables.privacy import CHECK_BYTES, SECRETS
from records.errors import NextlookError
from records.pages import pages

_OF_LARGE_ROWS = (BLOB_PARTS, JOURNAL)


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
    for rows in pages(source.scan(table, {}), 8 if table in _OF_LARGE_ROWS else 1000):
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


def check_same_key(source: Store, target: Store) -> None:
    """Whichever key were kept, the emails and erasures that were encrypted with the other could never be read."""
    ours = {row["id"]: row["content"] for row in source.scan(SECRETS, {})}
    theirs = target.get(SECRETS, list(ours))
    if any(row["content"][:CHECK_BYTES] != ours[name][:CHECK_BYTES] for name, row in theirs.items()):
        raise NextlookError(
            "the cluster has an email key of its own, so nothing was copied: migrate into an unused index_prefix"
        )
