from typing import TYPE_CHECKING, Annotated

import typer

from records.access import COMMAND_LINE, Role

if TYPE_CHECKING:
    from nextlook.runtime import Runtime

users = typer.Typer(help="Accounts for the console.", no_args_is_help=True)

RoleOption = Annotated[Role, typer.Option(case_sensitive=False, show_default=False)]


@users.command()
def add(name: str, role: RoleOption) -> None:
    """Make an account, and print a one-time link at which its owner chooses a password."""
    from connectors.access.accounts import create_user
    from connectors.access.audit import audit
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        user = create_user(runtime.store, name, role)
        audit(runtime.store, COMMAND_LINE, "user.create", f"{user.name} as {role}")
        print(_link(runtime, name))


@users.command()
def link(name: str) -> None:
    """Print a new one-time link, for someone who has lost their password."""
    from connectors.access.audit import audit
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        address = _link(runtime, name)
        audit(runtime.store, COMMAND_LINE, "user.link", name)
        print(address)


@users.command()
def change(
    name: str,
    role: Annotated[Role | None, typer.Option(case_sensitive=False)] = None,
    disabled: Annotated[
        bool | None, typer.Option("--disable/--enable", help="Disabling also revokes the tokens in this name.")
    ] = None,
) -> None:
    """Change an account's role, or disable or enable it."""
    from connectors.access.accounts import change_user
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        print(change_user(runtime.store, COMMAND_LINE, name, role, disabled).model_dump_json())


@users.command("list")
def list_all() -> None:
    """Print the accounts, as JSON lines."""
    from connectors.access.accounts import list_users
    from nextlook.runtime import Runtime

    with Runtime() as runtime:
        for user in list_users(runtime.store):
            print(user.model_dump_json())


def _link(runtime: "Runtime", name: str) -> str:
    """To the public address if there is one, else to wherever the service is listening now."""
    from connectors.access.sessions import sign_in_link
    from nextlook.sending import ADDRESS_FILE

    server, address = runtime.settings.server, runtime.home / ADDRESS_FILE
    url = address.read_text() if address.exists() and not server.public_url else server.console_url
    return sign_in_link(runtime.store, url, name)


def register(app: typer.Typer) -> None:
    app.add_typer(users, name="user")
