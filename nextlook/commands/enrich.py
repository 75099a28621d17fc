import gc
import sys
from functools import partial

import typer

from nextlook.commands import FileArgument, ProfileOption


def enrich(file: FileArgument, profile: ProfileOption) -> None:
    """Print one suggestion for each event, as JSON lines in input order. Stores nothing and reads no labels."""
    gc.set_threshold(100_000)  # higher than for other commands, since this one holds little for long

    from connectors.files import read_file
    from nextlook.runtime import Runtime
    from nextlook.terminal import progress, report_dead, say
    from records.errors import NextlookError
    from records.settings.email import NONE_OUTBOUND
    from streams.enrichment import enrich_batches

    with Runtime() as runtime, progress(bar=not sys.stdout.isatty()) as advance:
        feed = runtime.feed_of(runtime.profile(profile))
        name = feed.profile.name
        model = runtime.models.get(name)
        if model is None:
            say(f"The profile {name} has no model yet, so plans and evidence are null. `nextlook train` makes one.")
        context = feed.new_context() if feed.new_context else None
        if context and (snapshot := runtime.models.starting_context(name)):
            context.restore(snapshot)
        runtime.privacy.stop_checking()
        batches = read_file(file, feed.profile, on_bytes=partial(advance, "Enriching"))
        gc.freeze()  # the collector need not visit the model, and forked copies then go on sharing its pages
        totals = enrich_batches(feed, model, context, batches, sys.stdout.buffer, report_dead)
    if totals.dead and not totals.read:
        raise NextlookError(f"{file}: none of its {totals.dead:,} rows could be read")
    if totals.read and not totals.suggested and feed.profile.kind == "email":
        say(f"Of the {totals.read:,} records of email in {file}, {NONE_OUTBOUND}")
    if totals.dead or totals.skipped:
        say(f"{totals.suggested:,} enriched, {totals.dead:,} unreadable, {totals.skipped:,} not events of {name}")


def register(app: typer.Typer) -> None:
    app.command()(enrich)
