"""Cron expressions in settings."""

from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator


def _comes_round(cron: str) -> str:
    try:
        next(CronSim(cron, datetime.now(UTC), reverse=True))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"{str(error) or 'it never comes round'}: write it like '0 9 * * 1-5'") from None
    return cron


Cron = Annotated[str, AfterValidator(_comes_round)]


def last_due(cron: str, timezone: ZoneInfo, now: int) -> int:
    """The latest scheduled time before `now`. Both are in milliseconds since 1970."""
    moment = datetime.fromtimestamp(now / 1000, timezone)
    return int(next(CronSim(cron, moment, reverse=True)).timestamp() * 1000)
