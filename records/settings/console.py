"""How the console behaves, and how people sign in to it."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from records.access import Role
from records.base import Frozen

Groups = Annotated[
    str | tuple[str, ...],  # with `str` here, a variable may hold plain text as well as JSON
    BeforeValidator(lambda value: tuple(map(str.strip, value.split(","))) if isinstance(value, str) else value),
]


class ConsoleSettings(Frozen):
    notice: str = Field(default="", max_length=200)
    """Shown on every page, the sign-in page too: a classification, or the name of the environment."""
    session_hours: float = Field(default=12, gt=0, le=24 * 30)
    queue_hours: int = Field(default=72, ge=1)
    """The queue's default age window, counted from receipt."""
    claim_minutes: float = Field(default=10, ge=2)
    """How long a claim outlasts the analyst's last key or click."""
    unassisted_share: float = Field(default=0.05, ge=0, le=1)
    """The share of events that open without a plan or evidence."""
    silent_minutes: float = Field(default=30, gt=0)
    """A feed is silent after this long without an event, or longer if such gaps are usual for it."""
    lag_minutes: float = Field(default=15, gt=0)
    """A feed lags when its latest events were this old on arrival."""


class OidcSettings(Frozen):
    """An OpenID Connect provider. Someone in none of the groups below is turned away."""

    issuer: str | None = None
    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    label: str = "single sign-on"
    """For the button: "Sign in with …"."""
    scope: str = "openid profile email"
    name_claim: str = "preferred_username"
    groups_claim: str = "groups"
    admin_groups: Groups = ()
    investigator_groups: Groups = ()
    analyst_groups: Groups = ()

    def role_of(self, groups: list[str]) -> Role | None:
        """The highest role that the groups grant."""
        granting = {
            Role.ADMIN: self.admin_groups,
            Role.INVESTIGATOR: self.investigator_groups,
            Role.ANALYST: self.analyst_groups,
        }
        return next((role for role, names in granting.items() if any(name in groups for name in names)), None)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.issuer is None:
            return self
        url = urlsplit(self.issuer)
        if url.scheme != "https" and (url.scheme != "http" or url.hostname not in ("localhost", "127.0.0.1", "::1")):
            raise ValueError("issuer must start with https://")
        if not (self.client_id and self.client_secret.get_secret_value()):
            raise ValueError("give client_id and client_secret as well as issuer")
        if not (self.admin_groups or self.investigator_groups or self.analyst_groups):
            raise ValueError("nobody could sign in: set analyst_groups, investigator_groups or admin_groups")
        return self
