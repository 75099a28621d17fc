import sys
from typing import Annotated

import typer

from records import limits


def batch(
    profile: Annotated[str, typer.Option("--profile", "-p", show_default=False)],
    analyst: Annotated[
        str | None, typer.Option(help="Whose it is. Without a name, it waits for the next analyst who asks.")
    ] = None,
    size: Annotated[int, typer.Option(min=1, max=limits.BATCH_ITEMS)] = 20,
    strategy: Annotated[
        str | None, typer.Option(help="A strategy such as edig, a mix such as 14/3/3, or shares: riskiest=3,edig=2.")
    ] = None,
) -> None:
    """Lease the events that are most worth a verdict, and print their suggestions as JSON lines."""
    from connectors.access.accounts import caller_named
    from nextlook.labelling.batch_view import batch_items
    from nextlook.labelling.batches import WHOEVER_ASKS, lease_batch
    from nextlook.runtime import Runtime
    from nextlook.terminal import say
    from records.base import iso
    from records.errors import ConflictError

    with Runtime() as runtime:
        if (caller := caller_named(runtime.store, analyst) if analyst else WHOEVER_ASKS) is None:
            raise ConflictError(f"the account {analyst!r} is disabled: enable it first")
        leased = lease_batch(runtime, caller, runtime.profile(profile).name, size, strategy)
        sys.stdout.buffer.writelines(line + b"\n" for line in batch_items(runtime, leased))
        sys.stdout.buffer.flush()
        if leased.items:
            holder = analyst or "the next analyst who asks"
            say(f"Batch of {len(leased.items)}, held for {holder} until {iso(leased.expires // 1000)}.")
        else:
            say(f"No event of {leased.profile} is waiting for a verdict.")


def register(app: typer.Typer) -> None:
    app.command()(batch)
