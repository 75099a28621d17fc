"""What is stored. Each module here declares tables, and every store derives its schema from them."""

import importlib
import pkgutil

from connectors.store import Table


def all_tables() -> list[Table]:
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    tables = {value for module in modules for value in vars(module).values() if isinstance(value, Table)}
    return sorted(tables, key=lambda table: table.name)
