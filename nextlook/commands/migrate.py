from contextlib import closing
from functools import partial
from typing import Annotated

import typer


def migrate(
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Where a row differs, replace the cluster's with the embedded one.")
    ] = False,
) -> None:
    """Copy everything in the embedded store into Elasticsearch. Safe to repeat; the embedded store is kept."""
    from connectors.migration import check_same_key, copy_table
    from connectors.sqlite import SqliteStore
    from connectors.tables import all_tables
    from nextlook.privacy import Privacy
    from nextlook.runtime import DATABASE_FILE, Runtime
    from nextlook.sending import ADDRESS_FILE
    from nextlook.terminal import progress, say
    from records.errors import NextlookError

    with Runtime() as runtime, progress() as advance:
        database, address = runtime.home / DATABASE_FILE, runtime.home / ADDRESS_FILE
        if not runtime.settings.elasticsearch.url:
            raise NextlookError("there is no cluster to copy into: set NEXTLOOK_ELASTICSEARCH__URL")
        if not database.exists():
            raise NextlookError(f"there is no embedded store in {runtime.home}: give its folder with --home")
        if address.exists():
            raise NextlookError(
                f"stop the service first, or it may write what is never copied; if it has, remove {address}"
            )
        different = 0
        with closing(SqliteStore(database)) as embedded:
            check_same_key(embedded, runtime.store)
            Privacy(embedded, runtime.home, runtime.settings).vault_in_use()  # gives the key its form for a cluster
            for table in all_tables():
                on_rows = partial(advance, table.name)
                copied = copy_table(embedded, runtime.store, table, overwrite=overwrite, on_rows=on_rows)
                different += copied.different
                print(
                    f"{table.name}: {copied.new:,} copied, {copied.same:,} there already, {copied.different:,} differed"
                )
    if different and not overwrite:
        say(
            f"{different:,} rows differ, and the cluster's were kept. --overwrite replaces them with the embedded ones."
        )


def register(app: typer.Typer) -> None:
    app.command()(migrate)
