"""What the `email` profile needs to know about the organisation."""

import re
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from records.base import Frozen

SENSITIVE_TERMS = (
    "account number", "acquisition", "api key", "backup", "bank details", "blueprint", "board", "budget", "classified",
    "client list", "compensation", "confidential", "contact list", "contract", "credential", "credit card",
    "customer list", "database", "do not distribute", "do not forward", "dump", "export", "forecast", "internal only",
    "internal use", "merger", "nda", "passport", "password", "patent", "patient", "payroll", "pipeline", "price list",
    "pricing", "private", "privileged", "proprietary", "restricted", "roadmap", "salaries", "salary", "schematic",
    "secret", "sensitive", "social security", "source code", "ssn", "strategy", "unreleased",
)  # fmt: skip

NONE_OUTBOUND = "none goes from an internal domain to an outside address: check NEXTLOOK_EMAIL__INTERNAL_DOMAINS"

_DOMAIN = re.compile(r"[\w-]+(\.[\w-]+)*")


def _listed(value: Any) -> Any:
    return [part for part in map(str.strip, value.split(",")) if part] if isinstance(value, str) else value


def _domain(text: str) -> str:
    domain = text.strip().lower().lstrip("@*").strip(".")
    if not _DOMAIN.fullmatch(domain):
        raise ValueError(f"{text!r} is not a domain: list them as in example.com,example.org")
    return domain


_Domains = Annotated[tuple[Annotated[str, AfterValidator(_domain)], ...], NoDecode, BeforeValidator(_listed)]


class EmailSettings(Frozen):
    internal_domains: _Domains = ()
    """Each includes its subdomains. Email is refused until there is one."""
    free_mail_domains: _Domains = ()
    """Beside the well-known ones."""
    sensitive_terms: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)] = SENSITIVE_TERMS
    timezone: ZoneInfo = ZoneInfo("UTC")
    """The zone of the organisation's working day."""
    directory: Path | None = None
    """A table of employees. A relative path starts at the home folder."""
    key: SecretStr | None = Field(default=None, min_length=32)
    """Makes the pseudonyms and encrypts the originals. By default, a random one in a file in the home."""
