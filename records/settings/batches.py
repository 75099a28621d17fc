"""How batches are chosen, how long they are held, and when they are prepared."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator

from records import limits
from records.base import Frozen
from records.profile import Name
from records.settings.kafka import Topic


class BatchSchedule(Frozen):
    profile: Name
    cron: str
    timezone: ZoneInfo = ZoneInfo("UTC")
    size: int = Field(default=20, ge=1, le=limits.BATCH_ITEMS)
    strategy: str | None = None
    analysts: tuple[str, ...] = ()
    """Each gets a batch. With none named, one batch waits for whoever asks first."""

    def last_due(self, now: int) -> int:
        """The latest scheduled time before `now`. Both are in milliseconds since 1970."""
        moment = datetime.fromtimestamp(now / 1000, self.timezone)
        return int(next(CronSim(self.cron, moment, reverse=True)).timestamp() * 1000)

    @field_validator("cron")
    @classmethod
    def _comes_round(cls, cron: str) -> str:
        try:
            next(CronSim(cron, datetime.now(UTC), reverse=True))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"{str(error) or 'it never comes round'}: write it like '0 9 * * 1-5'") from None
        return cron


class BatchSettings(Frozen):
    strategy: str = "default"
    lease_minutes: float = Field(default=120, gt=0, le=7 * 24 * 60)
    """A batch that is left alone for this long returns to the pool."""
    topic: Topic | None = None
    """Where scheduled batches are published. By default `<prefix>.batches`."""
    schedule: tuple[BatchSchedule, ...] = ()
