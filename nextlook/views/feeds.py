"""Whether events are still arriving, and on time. It reads the store, so it holds whichever worker took them in."""

from itertools import pairwise
from statistics import median
from typing import Literal

from pydantic import BaseModel, Field

from connectors.bundles import live_versions
from connectors.store import Row
from connectors.tables.events import EVENTS
from nextlook.runtime import Runtime
from records.base import now_ms
from records.settings.console import ConsoleSettings

_LATEST = 100
_LATEST_FIRST = ("-received", "-time")
_USUAL_GAPS = 2


class FeedState(BaseModel):
    profile: str
    description: str
    kind: Literal["alert", "email"]
    model: str | None
    last_received: int
    delay_seconds: float = Field(description="The median age of its latest events when they arrived.")
    state: Literal["flowing", "silent", "lagging"]


def feed_states(runtime: Runtime) -> list[FeedState]:
    """Of every profile that has events."""
    states = []
    for name in runtime.profile_names():
        if rows := runtime.store.find(EVENTS, {"profile": name}, _LATEST_FIRST, _LATEST, ["received", "time"]):
            profile = runtime.profile(name)
            delay = max(median(row["received"] - row["time"] for row in rows[:10]), 0) / 1000
            states.append(
                FeedState(
                    profile=name,
                    description=profile.description,
                    kind=profile.kind,
                    model=next(iter(live_versions(runtime.store, name)), None),
                    last_received=rows[0]["received"],
                    delay_seconds=delay,
                    state=_state(runtime.settings.console, rows, delay),
                )
            )
    return states


def _state(settings: ConsoleSettings, rows: list[Row], delay: float) -> Literal["flowing", "silent", "lagging"]:
    """A feed that sends three alerts a day is not silent after an hour. One long outage does not make gaps usual."""
    gaps = sorted((later["received"] - earlier["received"] for later, earlier in pairwise(rows)), reverse=True)
    usual = gaps[1] if len(gaps) > 1 else 0
    if now_ms() - rows[0]["received"] > max(settings.silent_minutes * 60_000, _USUAL_GAPS * usual):
        return "silent"
    return "lagging" if delay > settings.lag_minutes * 60 else "flowing"
