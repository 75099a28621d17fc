"""There is no default password: until somebody can sign in, each start prints a one-time link."""

import asyncio

from connectors.access.accounts import ensure_user, list_users
from connectors.access.sessions import sign_in_link
from nextlook.runtime import Runtime
from nextlook.service import Service
from nextlook.terminal import say
from records.access import Role

_FIRST = "admin"


async def run(service: Service) -> None:
    await asyncio.to_thread(_invite, service.runtime)


def _invite(runtime: Runtime) -> None:
    waiting = (_FIRST, "invited", False)
    anyone_else = any((user.name, user.sign_in, user.disabled) != waiting for user in list_users(runtime.store))
    if not anyone_else and not runtime.settings.oidc.admin_groups:
        ensure_user(runtime.store, _FIRST, Role.ADMIN)
        link = sign_in_link(runtime.store, runtime.settings.server.console_url, _FIRST)
        say(f"Open this link to choose a password for {_FIRST!r}. It works once:\n  {link}")
