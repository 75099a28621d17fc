"""Whether events are still arriving, and on time. It reads the store, so it holds whichever worker took them in."""

from itertools import pairwise
from statistics import median
from typing import Literal

from pydantic import BaseModel, Field

from connectors.bundles import live_versions
from connectors.store import Between, Row, Store
from connectors.tables.events import EVENTS
from nextlook.runtime import Runtime
from records.base import HOUR_MS, now_ms
from records.settings.console import ConsoleSettings

_LATEST = 100
_LATEST_FIRST = ("-received", "-time")
_REACHES_MS = (60_000, HOUR_MS, 0)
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
    for name, rows in _latest(runtime.store, runtime.profile_names()).items():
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


def _latest(store: Store, names: list[str]) -> dict[str, list[Row]]:
    """Each profile's latest events. It looks only as far back as it must, since a cluster sorts all that match."""
    found: dict[str, list[Row]] = {name: [] for name in names}
    for reach in _REACHES_MS:
        wanting = [name for name, rows in found.items() if len(rows) < _LATEST]
        span = Between(reach and now_ms() - reach)
        searches = [({"profile": name, "received": span}, _LATEST_FIRST) for name in wanting]
        found.update(zip(wanting, store.find_each(EVENTS, searches, _LATEST, ["received", "time"]), strict=True))
    return {name: rows for name, rows in found.items() if rows}


def _state(settings: ConsoleSettings, rows: list[Row], delay: float) -> Literal["flowing", "silent", "lagging"]:
    """A feed that sends three alerts a day is not silent after an hour. One long outage does not make gaps usual."""
    gaps = sorted((later["received"] - earlier["received"] for later, earlier in pairwise(rows)), reverse=True)
    usual = gaps[1] if len(gaps) > 1 else 0
    if now_ms() - rows[0]["received"] > max(settings.silent_minutes * 60_000, _USUAL_GAPS * usual):
        return "silent"
    return "lagging" if delay > settings.lag_minutes * 60 else "flowing"
