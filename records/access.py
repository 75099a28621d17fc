"""Roles, and who is calling."""

from dataclasses import dataclass
from enum import StrEnum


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
