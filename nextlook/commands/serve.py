from typing import Annotated

import typer

PortOption = Annotated[int | None, typer.Option(min=0, max=65535, help="8780 by default; 0 picks a free one.")]


def serve(
    port: PortOption = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on; loopback by default.")] = None,
) -> None:
    """Run the agents, the API, the console and the retraining schedule."""
    from nextlook.runtime import Runtime
    from nextlook.server import run_server

    with Runtime() as runtime:
        run_server(runtime, host, port)


def register(app: typer.Typer) -> None:
    app.command()(serve)
