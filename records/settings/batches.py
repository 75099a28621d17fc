"""How batches are chosen, how long they are held, and when they are prepared."""

from zoneinfo import ZoneInfo

from pydantic import Field

from records import limits
from records.base import Frozen
from records.settings.cron import Cron, last_due
from records.settings.kafka import Topic
from records.spelling import Name


class BatchSchedule(Frozen):
    profile: Name
    cron: Cron
    timezone: ZoneInfo = ZoneInfo("UTC")
    size: int = Field(default=20, ge=1, le=limits.BATCH_ITEMS)
    strategy: str | None = None
    analysts: tuple[str, ...] = ()
    """Each gets a batch. With none named, one batch waits for whoever asks first."""

    def last_due(self, now: int) -> int:
        return last_due(self.cron, self.timezone, now)


class BatchSettings(Frozen):
    strategy: str = "default"
    lease_minutes: float = Field(default=120, gt=0, le=7 * 24 * 60)
    """A batch that is left alone for this long returns to the pool."""
    topic: Topic | None = None
    """Where scheduled batches are published. By default `<prefix>.batches`."""
    schedule: tuple[BatchSchedule, ...] = ()
