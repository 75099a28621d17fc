"""What every record has in common."""

import hashlib
import time
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, ConfigDict

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


class Frozen(BaseModel):
    """A record that cannot change and refuses keys that it does not know, so that a typing mistake is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)


def now_ms() -> int:
    """Milliseconds since 1970, the unit of every stored time."""
    return time.time_ns() // 1_000_000


def iso(seconds: float) -> str:
    """Seconds since 1970 as RFC 3339 text in UTC."""
    return (EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def digest(content: bytes) -> str:
    """An id for `content`. The hash is cryptographic: an attacker who could collide ids could hide an alert."""
    return hashlib.blake2b(content, digest_size=16).hexdigest()
