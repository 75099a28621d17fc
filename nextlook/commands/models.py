from typing import Annotated

import typer

from nextlook.commands import ProfileOption
from records.access import COMMAND_LINE

bundles = typer.Typer(help="The stored bundles, and which one is live.", no_args_is_help=True)

VersionArgument = Annotated[str, typer.Argument(help="From `models list`.", show_default=False)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@bundles.command("list")
def list_all(
    profile: Annotated[str | None, typer.Option("--profile", "-p", help="By default, all that have a bundle.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List bundles, latest first, with what the gate made of each."""
    from connectors.tables.models import BUNDLES
    from nextlook.learning import models
    from nextlook.printing.training import print_models
    from nextlook.runtime import Runtime
    from nextlook.terminal import say

    with Runtime() as runtime:
        store = runtime.store
        names = [runtime.profile(profile).name] if profile else sorted(store.tally(BUNDLES, {}, "profile", 10_000))
        overviews = [models.overview(store, name) for name in names]
    for overview in overviews:
        print(overview.model_dump_json()) if as_json else print_models(overview)
    if not any(overview.versions for overview in overviews):
        say("There is no bundle yet. `nextlook train` makes one from history, and `nextlook retrain` from verdicts.")


@bundles.command()
def show(
    version: Annotated[str, typer.Argument(help="From `models list`, or a profile's name for its live bundle.")],
    as_json: JsonOption = False,
) -> None:
    """Print a bundle's card: what was measured, and what the gate found."""
    from connectors.bundles import live_versions
    from nextlook.learning import models
    from nextlook.printing.training import print_card
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        card = models.card(runtime.store, next(iter(live_versions(runtime.store, version)), version))
    print(card.model_dump_json()) if as_json else print_card(card)


@bundles.command()
def promote(version: VersionArgument) -> None:
    """Make a bundle live, whatever the gate said of it. This also ends the pause after a rollback."""
    from nextlook.learning import models
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        models.promote(runtime.store, COMMAND_LINE, version)
    print(f"{version} is live.")


@bundles.command()
def rollback(profile: ProfileOption) -> None:
    """Go back to the bundle that was live before, and pause automatic promotion."""
    from nextlook.learning import models
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        name = runtime.profile(profile).name
        version = models.roll_back(runtime.store, COMMAND_LINE, name)
    print(f"{version} is live. Nothing replaces it until `nextlook models promote` or `models resume -p {name}`.")


@bundles.command()
def resume(profile: ProfileOption) -> None:
    """Let candidates that pass the gate go live again."""
    from nextlook.learning import models
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        models.resume(runtime.store, COMMAND_LINE, runtime.profile(profile).name)
    print("Candidates that pass the gate go live again.")


def register(app: typer.Typer) -> None:
    app.add_typer(bundles, name="models")
