"""One module for each command, with a `register(app)`.

A command imports what it needs when it runs, so that `--help` answers at once.
"""

from pathlib import Path
from typing import Annotated

import typer

ProfileOption = Annotated[
    str, typer.Option("--profile", "-p", help="A profile's name, such as unsw, or its TOML file.", show_default=False)
]
FileArgument = Annotated[
    Path, typer.Argument(help="CSV or JSON lines, plain or compressed; - is standard input.", show_default=False)
]
