import json
from pathlib import Path
from typing import Annotated

import typer

from records.access import COMMAND_LINE


def prune(dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and remove nothing.")] = False) -> None:
    """Apply retention now, as `serve` does every hour. Prints what goes, by kind."""
    from connectors.access.audit import audit
    from nextlook.runtime import Runtime
    from nextlook.upkeep import retention
    from records.base import now_ms

    with Runtime() as runtime:
        counts = retention.prune(runtime.store, runtime.settings.retention, now_ms(), dry_run=dry_run)
        if not dry_run:  # afterwards, since on a full disk there is no room for the entry before
            audit(runtime.store, COMMAND_LINE, "store.prune", json.dumps(counts))
    print(json.dumps({"would_remove" if dry_run else "removed": counts}, indent=2))


def backup(file: Annotated[Path, typer.Argument(help="The file to make.", show_default=False)]) -> None:
    """Copy the embedded store, with its bundles, and the settings into one file. The service may be running."""
    from nextlook.runtime import DATABASE_FILE, Runtime
    from nextlook.settings import default_home, load_settings
    from nextlook.terminal import say
    from nextlook.upkeep.backup import back_up
    from records.errors import NotFoundError

    home = default_home()
    if not (home / DATABASE_FILE).exists() and not load_settings(home).elasticsearch.url:
        raise NotFoundError(f"there is no store in {home}: set NEXTLOOK_HOME or --home to the service's folder")
    with Runtime() as runtime:
        back_up(runtime, file)
    say(f"{file} holds {file.stat().st_size / 1e6:,.1f} MB. It has events and keys in it: keep it as safe as the home.")


def restore(
    file: Annotated[Path, typer.Argument(help="From `nextlook backup`.", show_default=False)],
    replace: Annotated[bool, typer.Option("--replace", help="Lose the events and bundles that are there.")] = False,
) -> None:
    """Put a backup's store in place. Erasures, revocations and the audit log since then still hold."""
    from nextlook.settings import default_home
    from nextlook.terminal import say
    from nextlook.upkeep import backup

    for note in backup.restore(default_home(), file, replacing=replace):
        say(note)
    say(f"{default_home()} is restored from {file}.")


def register(app: typer.Typer) -> None:
    for command in (prune, backup, restore):
        app.command()(command)
