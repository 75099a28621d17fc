"""The state of each poll, and which process has its turn."""

from dataclasses import dataclass

from connectors.store import Row, Store
from connectors.tables.polling import POLLS
from records.base import DAY_MS, now_ms
from records.settings.siem import PollSettings

_GRACE_MS = 60_000
_LATEST_ARRIVAL_MS = 30 * DAY_MS


def poll_states(store: Store) -> list[Row]:
    return list(store.scan(POLLS, {}, ["id"], ["profile", "cursor", "polled", "error"]))


@dataclass(frozen=True)
class Turn:
    """One process polls at a time. Should two overlap, they only read some alerts twice."""

    store: Store
    name: str
    settings: PollSettings
    holder: str

    def take(self) -> Row | None:
        """The poll's state, if the turn is free or is this holder's already."""

        def hold(row: Row | None) -> Row | None:
            now = now_ms()
            if row and row["holder"] not in (None, self.holder) and row["held_until"] > now:
                return None
            return {
                "profile": self.settings.profile,
                "start": self._start(row, now),
                "holder": self.holder,
                "held_until": now + int(self.settings.every * 1000) + _GRACE_MS,
            }

        row = self.store.modify(POLLS, self.name, hold)
        return row if row and row["holder"] == self.holder else None

    def _start(self, row: Row | None, now: int) -> int:
        """It moves by whole days, and only behind polls that got through, so no outage leaves a gap."""
        since = int(self.settings.since * 1000)
        if row is None:
            return now - since
        settled = ((row["polled"] or 0) - max(since, _LATEST_ARRIVAL_MS)) // DAY_MS * DAY_MS
        return int(max(settled, min(row["start"], now - since)))

    def note(self, **state: object) -> None:
        self.store.modify(POLLS, self.name, lambda row: state if row and row["holder"] == self.holder else None)
