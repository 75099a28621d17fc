"""The asset list, and the alert indices to poll."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from records.base import Frozen
from records.settings.elasticsearch import ClusterSettings
from records.spelling import Name, Seconds

_CLASSES = ("true_positive", "benign_positive", "false_positive")


class PollSettings(ClusterSettings):
    """An index of alerts in Elasticsearch or OpenSearch. Nextlook only reads it."""

    url: str
    index: Annotated[str, StringConstraints(min_length=1)]
    profile: Name
    time_field: str = "@timestamp"
    query: str | None = None
    """In Lucene's syntax, such as `rule.level:>=5`."""
    since: Seconds = 86_400
    """How far back the first poll reaches."""
    every: Seconds = 15
    verdicts: bool | None = None
    """Take Elastic Security's closures as verdicts. By default, if the profile reads its alerts."""
    reasons: dict[str, str] = Field(default={name: name for name in _CLASSES})
    """The class that each closing reason stands for. Any other reason gives no label."""
    tags: dict[str, str] = Field(default={name: name for name in _CLASSES} | {"duplicate": ""})
    """The same for the tags of an alert that was closed without a reason. An empty class overrules the others."""


class SiemSettings(Frozen):
    assets: Path | None = None
    """By default `assets.csv` in the home folder, if it is there."""
    poll: dict[Name, PollSettings] = {}
