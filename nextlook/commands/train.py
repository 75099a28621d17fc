import os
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


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1)]
DeviceOption = Annotated[
    Device | None, typer.Option(help="auto takes a GPU only for large classifiers.", show_default="retraining.device")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Go live whatever the gate finds.")]


def train(
    files: Annotated[list[Path], typer.Argument(help="History, as CSV or JSON lines.", show_default=False)],
    profile: ProfileOption,
    method: Annotated[Method, typer.Option(help="How the context policy is learned.")] = Method.GAIL,
    seed: SeedOption = 0,
    device: DeviceOption = None,
    force: ForceOption = False,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the earlier history, and do not add to it.")] = False,
) -> None:
    """Train a bundle from history. It goes live if it is the first or passes the gate."""
    from connectors.files import read_file
    from nextlook.learning.training import train_bundle
    from nextlook.printing.training import print_training
    from nextlook.runtime import Runtime
    from nextlook.terminal import progress, report_dead
    from retrain.rounds import Options

    with Runtime() as runtime, progress() as advance:
        feed = runtime.feed_of(runtime.profile(profile))
        batches = (
            messages
            for file in files
            for messages in read_file(file, feed.profile, on_bytes=partial(advance, f"Reading {file.name}"))
        )
        chosen = device.value if device else runtime.settings.retraining.device
        options = Options(method.value, seed, chosen, force, replace)
        trained = train_bundle(runtime, feed, batches, report_dead, options, advance)
        if trained.put_live(feed.profile):
            runtime.share_profile(profile)
    print_training(trained.attempt, trained.report, trained.summary)


def retrain(
    profile: ProfileOption,
    seed: SeedOption = 0,
    device: DeviceOption = None,
    force: ForceOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome and the gate's checks as JSON.")] = False,
    scheduled: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Retrain from stored feedback. A running service picks up what passes the gate."""
    if scheduled:
        os.nice(10)  # enrichment comes first
    import json

    from nextlook.learning.training import retrain_bundle
    from nextlook.printing.training import print_training
    from nextlook.runtime import Runtime
    from nextlook.terminal import progress
    from retrain.rounds import Options

    with Runtime() as runtime, progress() as advance:
        feed = runtime.feed_of(runtime.profile(profile))
        options = Options(None, seed, device.value if device else runtime.settings.retraining.device, force)
        trained = retrain_bundle(runtime, feed, options, scheduled or "nextlook retrain", advance)
        if trained.put_live(feed.profile):
            runtime.share_profile(profile)
    if as_json:
        gate = trained.summary.model_dump(mode="json", include={"classifier", "policy"}) if trained.summary else {}
        print(json.dumps(trained.attempt.model_dump(mode="json") | gate))
    elif not scheduled:
        print_training(trained.attempt, trained.report, trained.summary)


def register(app: typer.Typer) -> None:
    app.command()(train)
    app.command()(retrain)
