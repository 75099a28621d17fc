from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from nextlook.commands import ProfileOption


class Method(StrEnum):
    GAIL = "gail"
    AIRL = "airl"
    BC = "bc"
    FIXED = "fixed"


def train(
    files: Annotated[list[Path], typer.Argument(help="History, as CSV or JSON lines.", show_default=False)],
    profile: ProfileOption,
    method: Annotated[Method, typer.Option(help="How the context policy is learned.")] = Method.GAIL,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
) -> None:
    """Train a bundle from history. It goes live if it is the first or passes the gate."""
    from rich.console import Console

    from connectors.files import read_file
    from nextlook.report_view import print_report
    from nextlook.runtime import Runtime
    from nextlook.terminal import progress, report_dead
    from nextlook.training import train_bundle

    with Runtime() as runtime, progress() as advance:
        feed = runtime.feed_of(runtime.profile(profile))
        batches = (
            messages
            for file in files
            for messages in read_file(file, feed.profile, on_bytes=partial(advance, f"Reading {file.name}"))
        )
        model = train_bundle(runtime, feed, batches, report_dead, method=method.value, seed=seed, progress=advance)
        runtime.share_profile(profile)
    print_report(model.report, Console())
    print(f"{model.version} is live.")


def register(app: typer.Typer) -> None:
    app.command()(train)
