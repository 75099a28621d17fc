from dataclasses import asdict
from typing import Annotated

import typer


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = 0
    if not 1e-6 <= share < 1:
        raise typer.BadParameter(f"{text} is not a share between 0 and 1: write it as 0.02 or as 2%")
    return share


def _option(meaning: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(parser=lambda text: _share(str(text)), metavar="SHARE", help=meaning)
    return option


def report(
    profile: Annotated[str | None, typer.Option("--profile", "-p", help="By default, each that has events.")] = None,
    miss_rate: Annotated[float, _option("The share of attacks that may be missed.")] = 0.05,
    confidence: Annotated[float, _option("How sure that bound must be.")] = 0.95,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each profile.")] = False,
) -> None:
    """Say how much of the queue could be skipped at a miss rate, going by the verdicts on the random sample."""
    import orjson

    from connectors.tables.events import EVENTS
    from nextlook.labelling.savings import describe, savings
    from nextlook.runtime import Runtime
    from nextlook.terminal import say

    with Runtime() as runtime:
        names = [profile] if profile else sorted(runtime.store.tally(EVENTS, {}, "profile", 1000))
        found = [savings(runtime.store, runtime.profile(name), miss_rate, confidence) for name in names]
    if not found:
        say("No events are stored yet, so there is too little evidence for a report.")
    for each in found:
        print(orjson.dumps(asdict(each)).decode() if as_json else describe(each) + "\n")


def register(app: typer.Typer) -> None:
    app.command()(report)
