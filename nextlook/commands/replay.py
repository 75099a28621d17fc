import json
import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated

import typer

from nextlook.commands import FileArgument, ProfileOption


def replay(
    file: FileArgument,
    profile: ProfileOption,
    rate: Annotated[
        float | None, typer.Option(min=1e-3, help="Events a second. By default, as fast as it can.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(min=1e-3, help="Follow the events' own times, this many times as fast.")
    ] = None,
    backfill: Annotated[bool, typer.Option("--backfill", help="Warm the context, and queue nothing.")] = False,
    url: Annotated[str | None, typer.Option(help="A service elsewhere. Its token goes in NEXTLOOK_TOKEN.")] = None,
) -> None:
    """Send a file as a stream: to Kafka if it is set up, or else to the service. Sending it again adds nothing."""
    from connectors.files import read_file
    from nextlook.runtime import Runtime
    from nextlook.sending import http_sender, kafka_sender
    from nextlook.terminal import progress, say
    from records.messages import Message
    from streams.pacing import at_rate, by_event_time, paced

    if rate and speed:
        raise typer.BadParameter("give --rate or --speed, not both")
    totals = {"accepted": 0, "rejected": 0, "skipped": 0}
    with Runtime() as runtime, progress() as advance:
        chosen = runtime.share_profile(profile)
        batches: Iterable[Sequence[Message]] = read_file(file, chosen, on_bytes=partial(advance, "Sending"))
        if rate:
            batches = paced(batches, at_rate(rate))
        if speed:
            batches = paced(batches, by_event_time(runtime.feed_of(chosen), speed))
        if runtime.settings.kafka.bootstrap_servers and not url:
            sender = kafka_sender(runtime.settings.kafka, runtime.feed_of(chosen))
        else:
            sender = http_sender(runtime, chosen.name, url, os.environ.get("NEXTLOOK_TOKEN"))
        with sender as send:
            for messages in batches:
                for message in messages:
                    message.backfill = backfill
                sent = send(messages)
                for rejection in sent.rejected:
                    say(rejection)
                totals["accepted"] += sent.accepted
                totals["rejected"] += len(sent.rejected)
                totals["skipped"] += sent.skipped
    print(json.dumps(totals))


def register(app: typer.Typer) -> None:
    app.command()(replay)
