from typing import Annotated

import typer

from records.access import COMMAND_LINE, Role

tokens = typer.Typer(help="Bearer tokens for the HTTP API.", no_args_is_help=True)


@tokens.command()
def create(
    role: Annotated[Role, typer.Option(case_sensitive=False, show_default=False)],
    name: Annotated[str | None, typer.Option(help="Who uses it. Verdicts are recorded under this name.")] = None,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="Until it expires. By default it does not.")] = None,
) -> None:
    """Print a new bearer token. Only its hash is stored, so it cannot be shown again."""
    from connectors.access.audit import audit
    from connectors.access.tokens import create_token, expiry, shown_id
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        token = create_token(runtime.store, role, name, expiry(days))
        audit(runtime.store, COMMAND_LINE, "token.create", f"{shown_id(token)} for {name or 'no name'} as {role}")
        print(token)


@tokens.command("list")
def list_all() -> None:
    """Print each token's id, name, role and dates, as JSON lines."""
    from connectors.access.tokens import list_tokens
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        for token in list_tokens(runtime.store):
            print(token.model_dump_json())


@tokens.command()
def revoke(token: Annotated[str, typer.Argument(help="An id from `token list`, or a name.")]) -> None:
    """Revoke a token, or all that have a name. A running service refuses them from its next request."""
    from connectors.access.audit import audit
    from connectors.access.tokens import revoke_tokens
    from nextlook.runtime import Runtime
    from nextlook.terminal import say

    with Runtime() as runtime:
        count = revoke_tokens(runtime.store, token)
        audit(runtime.store, COMMAND_LINE, "token.revoke", token)
        say(f"revoked: {count}")


def register(app: typer.Typer) -> None:
    app.add_typer(tokens, name="token")
