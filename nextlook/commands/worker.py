from typing import Annotated

import typer


def worker(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For /healthz, /readyz and /metrics. By default, any free one.")
    ] = 0,
    host: Annotated[str | None, typer.Option(help="The address to listen on; loopback by default.")] = None,
) -> None:
    """Run the agents alone, on Kafka. Any number of workers share the topics."""
    from nextlook.runtime import Runtime
    from nextlook.server import run_server
    from records.errors import NextlookError

    with Runtime() as runtime:
        if not runtime.settings.kafka.bootstrap_servers:
            raise NextlookError("a worker reads from Kafka: set NEXTLOOK_KAFKA__BOOTSTRAP_SERVERS, or use `serve`")
        run_server(runtime, host, port, worker=True)


def register(app: typer.Typer) -> None:
    app.command()(worker)
