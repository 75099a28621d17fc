from dataclasses import replace
from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextlook.commands import FileArgument, ProfileOption
from nextlook.commands.train import SeedOption
from records.errors import NextlookError

if TYPE_CHECKING:
    from nextlook.runtime import Runtime
    from records.profile import Profile
    from records.progress import Progress
    from retrain.history import History

studies = typer.Typer(no_args_is_help=True, help="Repeat the papers' experiments, and write a report.")


class Variant(StrEnum):
    LEAK_FREE = "leak-free"
    PAPER = "paper"


class Reward(StrEnum):
    PAPER = "paper"
    SERVICE = "service"


class BuiltIn(StrEnum):
    IRIS = "iris"
    WINE = "wine"
    BREAST_CANCER = "breast-cancer"
    DIGITS = "digits"
    MAIL = "mail"


OutOption = Annotated[
    Path, typer.Option(file_okay=False, help="The folder for report.html and results.json. A study resumes from it.")
]
QuickOption = Annotated[bool, typer.Option("--quick", help="A short form, too small to draw conclusions from.")]
JobsOption = Annotated[
    int | None, typer.Option(min=1, help="Processes to use. Results do not depend on it.", show_default="every core")
]


def context(
    file: FileArgument,
    profile: ProfileOption,
    out: OutOption = Path("context-study"),
    variant: Annotated[
        Variant, typer.Option(help="leak-free has no ports, times or repeated rows; paper has them all.")
    ] = Variant.LEAK_FREE,
    reward: Annotated[
        Reward, typer.Option(help="The paper's pays analysts to open groups; the service's charges for it.")
    ] = Reward.PAPER,
    quick: QuickOption = False,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    subsets: Annotated[int | None, typer.Option(min=1, max=10, help="Subsets to run.", show_default="10")] = None,
    analyst_steps: Annotated[
        int | None, typer.Option(min=1, help="The most that an analyst trains for.", show_default="300,000")
    ] = None,
    stop_at: Annotated[
        float | None,
        typer.Option(min=0, help="Analysts stop at this share of the reward for all context.", show_default="0.95"),
    ] = None,
    imitation_steps: Annotated[
        int | None, typer.Option(min=1, help="Steps of GAIL and of AIRL.", show_default="200,000")
    ] = None,
    classifiers: Annotated[
        int | None, typer.Option(min=1, help="The most per-subset classifiers to fit.", show_default="all in use")
    ] = None,
) -> None:
    """ContextBuddy's simulation: do analysts do better with an assistant that learned from them?"""
    if not find_spec("imitation"):
        raise NextlookError("the context study trains networks: install Nextlook with its `train` extra")
    from nextlook.runtime import Runtime
    from nextlook.terminal import progress
    from studies.context.design import QUICK, SUBSETS, Design
    from studies.context.page import summary
    from studies.context.sampling import variant_profile
    from studies.context.study import run_context_study

    design = _given(
        QUICK if quick else Design(),
        variant=variant.value,
        reward=reward.value,
        seed=seed,
        analyst_steps=analyst_steps,
        stop_at=stop_at,
        imitation_steps=imitation_steps,
    )
    with progress() as advance:
        with Runtime() as runtime:
            chosen = variant_profile(runtime.profile(profile), design.variant)
            history = _read(runtime, chosen, file, advance)
        results = run_context_study(
            chosen,
            history.table,
            history.labels,
            design,
            out,
            subsets=subsets or (2 if quick else SUBSETS),
            classifiers=classifiers or (3 if quick else None),
            jobs=jobs,
            progress=advance,
        )
    print(f"{summary(results)}\n{out / 'report.html'}")


def labelling(
    file: Annotated[
        Path | None, typer.Argument(help="Labelled history. Without it, the built-in sets are used.")
    ] = None,
    profile: Annotated[str | None, typer.Option("--profile", "-p", help="The file's profile.")] = None,
    out: OutOption = Path("labelling-study"),
    sets: Annotated[list[BuiltIn] | None, typer.Option("--set", help="A built-in set. May be repeated.")] = None,
    quick: QuickOption = False,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    splits: Annotated[int | None, typer.Option(min=1, max=1000, help="Half splits.", show_default="50")] = None,
    labels: Annotated[int | None, typer.Option(min=10, help="For each strategy's run.", show_default="500")] = None,
    verdicts: Annotated[int | None, typer.Option(min=20, help="For each learning curve.", show_default="400")] = None,
) -> None:
    """The EDIG paper's simulation and teams, and the learning curves to expect from the service."""
    if (file is None) != (profile is None):
        raise NextlookError("a file and its --profile go together: give both, or neither for the built-in sets")
    from nextlook.runtime import Runtime
    from nextlook.terminal import progress
    from studies.labelling.page import summary
    from studies.labelling.sets import built_in, from_history
    from studies.labelling.study import QUICK, Design, run_labelling_study

    design = _given(QUICK if quick else Design(), seed=seed, splits=splits, labels=labels, verdicts=verdicts)
    with progress() as advance:
        data = []
        if file and profile:
            with Runtime() as runtime:
                chosen = runtime.profile(profile)
                data.append(from_history(chosen, _read(runtime, chosen, file, advance)))
        names = dict.fromkeys(sets or ([] if file else BuiltIn))
        data += [built_in(name.value, design.emails) for name in names]
        results = run_labelling_study(data, design, out, jobs=jobs, progress=advance)
    print(f"{summary(results)}\n{out / 'report.html'}")


def _given(design: Any, **options: object) -> Any:
    """A study's design, changed by the options that were given."""
    return replace(design, **{name: value for name, value in options.items() if value is not None})


def _read(runtime: "Runtime", profile: "Profile", file: Path, advance: "Progress") -> "History":
    from connectors.files import read_file
    from nextlook.terminal import report_dead
    from retrain.history import read_history

    batches = read_file(file, profile, on_bytes=partial(advance, f"Reading {file.name}"))
    return read_history(runtime.feed_of(profile), batches, report_dead)


def register(app: typer.Typer) -> None:
    studies.command()(context)
    studies.command()(labelling)
    app.add_typer(studies, name="study")
