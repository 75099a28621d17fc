import sys
from enum import StrEnum
from typing import Annotated

import typer


class Stored(StrEnum):
    SUGGESTIONS = "suggestions"
    VERDICTS = "verdicts"
    TRACES = "traces"
    DEAD_LETTERS = "dead-letters"


def export(
    what: Annotated[Stored, typer.Argument(show_default=False)],
    profile: Annotated[str | None, typer.Option("--profile", "-p", help="Only this profile's.")] = None,
) -> None:
    """Print what is stored, as JSON lines."""
    from nextlook.exports import EXPORTS
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        where = {"profile": runtime.profile(profile).name} if profile else {}
        sys.stdout.buffer.writelines(line + b"\n" for line in EXPORTS[what](runtime.store, where))
        sys.stdout.buffer.flush()


def register(app: typer.Typer) -> None:
    app.command()(export)
