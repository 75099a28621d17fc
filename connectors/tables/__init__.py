"""What is stored. Each module here declares tables, and every store derives its schema from them."""

import sys

from connectors.store import Table
from records.discovery import modules_of


def all_tables() -> list[Table]:
    declared = [value for module in modules_of(sys.modules[__name__]) for value in vars(module).values()]
    return sorted({value for value in declared if isinstance(value, Table)}, key=lambda table: table.name)
