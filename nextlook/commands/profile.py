from itertools import islice
from typing import Annotated

import typer

from nextlook.commands import FileArgument, ProfileOption

_SAMPLED = 5000
_SEARCHED = 500_000

commands = typer.Typer(help="Write and try profiles.", no_args_is_help=True)


@commands.command()
def init(
    sample: FileArgument,
    label: Annotated[str | None, typer.Option(help="The field with the labels, if it is not found.")] = None,
) -> None:
    """Print a draft of a profile for events like those in the sample."""
    from random import Random

    from connectors.files import read_table
    from features.drafting import are_values, draft
    from nextlook.printing.profile_draft import write_profile
    from records.errors import NextlookError

    # From all over the file, and in its order: a file that is sorted by class has only one at its head.
    random, kept = Random(0), []
    for number, (_, record) in enumerate(islice(read_table(sample), _SEARCHED)):
        if number < _SAMPLED:
            kept.append((number, record))
        elif (place := random.randrange(number + 1)) < _SAMPLED:
            kept[place] = number, record
    if kept and are_values(names := list(kept[0][1])):
        raise NextlookError(
            f"{sample}: its first row is data ({', '.join(names[:4])}): put the columns' names above it"
        )
    found = draft([record for _, record in sorted(kept)], label)
    if label and label not in found.values:
        raise NextlookError(f"{sample}: no event has a value in {label!r}; the fields are {', '.join(found.values)}")
    if not found.features:
        raise NextlookError(f"{sample}: no field could be a feature: give a sample with a header and some events")
    print(write_profile(found, sample.name))


@commands.command()
def check(file: FileArgument, profile: ProfileOption) -> None:
    """Show what a profile reads from a file. Stores nothing."""
    from rich.console import Console

    from connectors.files import read_file
    from nextlook.printing.profile_check import Reading
    from nextlook.runtime import Runtime
    from records.errors import NextlookError
    from records.settings.email import NONE_OUTBOUND

    with Runtime() as runtime:
        reading = Reading(runtime.feed_of(runtime.profile(profile)))
    reading.read(read_file(file, reading.feed.profile))
    reading.show(Console())
    if reading.records and not reading.events:
        raise NextlookError(f"{file}: of its emails, {NONE_OUTBOUND}")
    if not reading.events:
        raise NextlookError(f"{file}: the profile {reading.feed.profile.name} reads no event from it")


@commands.command("list")
def list_all() -> None:
    """Print each profile, and where the one in force comes from."""
    from nextlook.runtime import Runtime
    from nextlook.terminal import printable

    with Runtime() as runtime:
        for name in runtime.profile_names():
            print(printable(f"{name:12}  {runtime.profile_origin(name)}"))


@commands.command()
def unshare(name: Annotated[str, typer.Argument(help="From `profile list`.", show_default=False)]) -> None:
    """Remove the copy of your own profile that train, replay or setup put into the store. Its events stay."""
    from connectors.tables.models import PROFILES
    from nextlook.runtime import Runtime
    from records.errors import NotFoundError

    with Runtime() as runtime:
        if not runtime.store.delete(PROFILES, {"id": name.lower()}):
            raise NotFoundError(f"the store has no copy of a profile {name!r}: see `nextlook profile list`")


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="profile")
