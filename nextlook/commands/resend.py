import json
from typing import Annotated

import typer


def resend(
    profile: Annotated[str | None, typer.Option("--profile", "-p", help="Only this profile's.")] = None,
) -> None:
    """Send the dead letters through again. Those that fail again stay, with their latest cause."""
    import asyncio
    from contextlib import AsyncExitStack
    from dataclasses import asdict

    from connectors.access.audit import audit
    from nextlook.jobs.kafka import routed_through_kafka
    from nextlook.runtime import Runtime
    from nextlook.service import Service
    from nextlook.upkeep import resending
    from records.access import COMMAND_LINE
    from streams.agents import Agents
    from streams.pipeline import Pipeline

    async def run(runtime: Runtime, name: str | None) -> resending.Resent:
        async with AsyncExitStack() as stack:
            pipeline = Pipeline(runtime.feed, runtime.store, runtime.models)
            service = Service(runtime, await stack.enter_async_context(Agents(pipeline, runtime.home)))
            if runtime.settings.kafka.bootstrap_servers:
                await stack.enter_async_context(routed_through_kafka(service))
            return await resending.resend(service, name)

    with Runtime() as runtime:
        name = runtime.share_profile(profile).name if profile else None
        audit(runtime.store, COMMAND_LINE, "dead_letters.resend", name or "")
        print(json.dumps(asdict(asyncio.run(run(runtime, name)))))


def register(app: typer.Typer) -> None:
    app.command()(resend)
