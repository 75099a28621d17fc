from typing import Annotated

import typer

from records.access import Role

tokens = typer.Typer(help="Bearer tokens for the HTTP API.", no_args_is_help=True)


@tokens.command()
def create(
    role: Annotated[Role, typer.Option(case_sensitive=False, show_default=False)],
    name: Annotated[str | None, typer.Option(help="Who uses it. Verdicts are recorded under this name.")] = None,
) -> None:
    """Print a new bearer token. Only its hash is stored, so it cannot be shown again."""
    from connectors.tokens import create_token
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        print(create_token(runtime.store, role, name))


def register(app: typer.Typer) -> None:
    app.add_typer(tokens, name="token")
