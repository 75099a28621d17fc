"""Roles, and who is calling."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from records.base import Frozen
from records.errors import NextlookError

COMMAND_LINE = "command line"
"""The actor in the audit log for what a command does."""


class Role(StrEnum):
    INGEST = "ingest"
    ANALYST = "analyst"
    INVESTIGATOR = "investigator"
    ADMIN = "admin"

    def covers(self, needed: "Role") -> bool:
        """An admin may do everything, and an investigator all that an analyst may. A shipper only sends events."""
        return self in (needed, Role.ADMIN) or (self, needed) == (Role.INVESTIGATOR, Role.ANALYST)


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role


@dataclass(frozen=True)
class Session:
    """A browser that is signed in."""

    caller: Caller
    sets_password: bool
    """It came from a one-time link, and may choose a password without knowing the old one."""
    has_password: bool


class User(Frozen):
    name: str
    role: Role
    sign_in: Literal["password", "oidc", "invited"]
    disabled: bool
    created: int
    signed_in: int | None


class Token(Frozen):
    id: str
    """The start of its hash."""
    name: str
    role: Role
    created: int
    expires: int | None


def account_name(text: str) -> str:
    """The form in which a person's name is stored, so that letter case never makes two accounts."""
    name = unicodedata.normalize("NFKC", text).strip().casefold()
    if not re.fullmatch(r"\w[\w .@+'-]{0,99}", name):
        raise NextlookError("a name starts with a letter or digit, and has up to 100 of them, spaces or . @ + ' - _")
    if name == COMMAND_LINE:
        raise NextlookError(f"the audit log uses the name {name!r} for commands: choose another")
    return name
