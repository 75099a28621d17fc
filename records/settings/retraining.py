"""When the service retrains, on what, and how long the store keeps things."""

from zoneinfo import ZoneInfo

from pydantic import Field

from records.base import Frozen
from records.bundles import Device
from records.settings.cron import Cron


class RetrainingSettings(Frozen):
    automatic: bool = True
    """Whether `serve` starts any retraining. Switch it off to leave that to cron or Kubernetes."""
    cron: Cron = "0 2 * * *"
    timezone: ZoneInfo = ZoneInfo("UTC")
    after_verdicts: int = Field(default=200, ge=1)
    """New verdicts that start a retraining. A model that has seen few needs only a quarter as many again."""
    after_traces: int = Field(default=200, ge=1)
    on_drift: bool = True
    rest_minutes: float = Field(default=10, ge=0, le=525_600)
    """The least time between a profile's attempts."""
    device: Device = "auto"
    half_life_days: float = Field(default=180, gt=0)
    excluded_analysts: tuple[str, ...] = ()
    """Their verdicts and traces stay on record, and teach nothing."""


class RetentionSettings(Frozen):
    events_days: float = Field(default=30, gt=0, le=36_500)
    """For events with no verdict of their own, dead letters, and the evidence of judged events."""
    judged_days: float = Field(default=730, gt=0, le=36_500)
    audit_days: float = Field(default=730, gt=0, le=36_500)
    bundles: int = Field(default=5, ge=2, le=20)
    """How many of a profile's live and earlier live bundles are kept, and how many others."""
    min_free_megabytes: int = Field(default=512, ge=0)
    """With less free disk than this, intake and training pause."""
