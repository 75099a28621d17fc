"""Finds what is new in somebody else's index.

A cursor that is one timestamp misses alerts that are indexed late, and stumbles over equal and future times. This one
is a ledger: how many documents have been read in each minute. A poll counts them again, by day and then by minute,
and reads the minutes that differ. So an alert is found even if it comes weeks late, and a quiet poll is one request.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from connectors.elastic.cluster import Cluster
from connectors.elastic.scrolling import scroll, shortfall
from connectors.store import Between, Store
from connectors.tables.polling import POLLED_DAYS
from records.base import DAY_MS, digest, now_ms
from records.errors import NextlookError
from records.limits import EVENT_DEPTH
from records.messages import Message
from records.settings.siem import PollSettings

Reader = Callable[[Sequence[Message]], bool]
"""Takes a page of documents, and says whether it is done with them. If not, they come again at the next poll."""

Mark = list[int]
"""A span of time as counted: its documents, their latest time, and the values of the watched field."""

_MINUTE = 60_000
_PAGE = 1000
_READ_AT_ONCE = 20_000
"""About as many documents are read between two writes of the ledger."""


class AlertIndex:
    """The documents of an index by one date field. A change in the number of values of `watched` counts as news too."""

    def __init__(
        self, cluster: Cluster, store: Store, settings: PollSettings, field: str, watched: str | None = None
    ) -> None:
        self._cluster, self._store, self._settings = cluster, store, settings
        self._field, self._watched = field, watched
        self._path = f"/{quote(settings.index, safe='*,:')}"
        self._key = digest(repr((settings.url, settings.index, settings.profile, settings.query, field)).encode())
        self.unread: str | None = None
        """Why a part of the index did not answer. The rest is read, and that part once its counts are back."""

    def check(self) -> None:
        """A wrong name would otherwise look like an index in which nothing happens."""
        answer = self._cluster.request("GET", f"{self._path}/_field_caps", fields=self._field)
        if not answer["indices"]:
            raise NextlookError(f"{self._cluster.url} has no index {self._settings.index} that this user may read")
        if not {"date", "date_nanos"}.intersection(answer["fields"].get(self._field, ())):
            raise NextlookError(f"{self._settings.index} has no date field {self._field}: set time_field")

    def poll(self, start: int, read: Reader) -> int | None:
        """Hand over, oldest first, all from `start` on that may be new. Returns the latest time that is not future."""
        days = self._count(start, None, DAY_MS)
        known = self._store.get(POLLED_DAYS, [f"{self._key}-{day}" for day in days], ["whole"])
        for day, mark in days.items():
            if known.get(f"{self._key}-{day}", {}).get("whole") != mark:
                self._poll_day(day, start, read)
        if len(known) < len(days):  # a new day
            self._store.delete(POLLED_DAYS, {"search": self._key, "day": Between(high=start - DAY_MS)})
        now = now_ms()
        return max((mark[1] for mark in days.values() if mark[1] <= now), default=None)

    def _poll_day(self, day: int, start: int, read: Reader) -> None:
        key = f"{self._key}-{day}"
        minutes = self._count(max(day, start), day + DAY_MS, _MINUTE)
        noted = self._store.get(POLLED_DAYS, [key]).get(key, {}).get("minutes") or {}
        ledger = {minute: mark for minute, mark in minutes.items() if noted.get(str(minute)) == mark}
        for group in _groups({minute: mark for minute, mark in minutes.items() if minute not in ledger}):
            # What counts is what was read, since the counts may have come from a fresher replica.
            if (found := self._read([(max(minute, start), minute + _MINUTE) for minute in group], read)) is not None:
                ledger |= {minute: [found[minute], *minutes[minute][1:]] for minute in group}
            self._note(day, ledger)
        if noted.keys() - map(str, minutes):  # documents have left a minute
            self._note(day, ledger)

    def _note(self, day: int, ledger: dict[int, Mark]) -> None:
        documents, latest, values = zip(*ledger.values() or [[0, 0, 0]], strict=True)
        minutes = {str(minute): mark for minute, mark in ledger.items()}
        whole = [sum(documents), max(latest), sum(values)]
        row = {"id": f"{self._key}-{day}", "search": self._key, "day": day, "whole": whole, "minutes": minutes}
        self._store.put(POLLED_DAYS, [row])

    def _count(self, low: int, high: int | None, step: int) -> dict[int, Mark]:
        inner = {"latest": {"max": {"field": self._field}}}
        if self._watched:
            inner["values"] = {"value_count": {"field": self._watched}}
        spans = {"date_histogram": {"field": self._field, "fixed_interval": f"{step}ms", "min_doc_count": 1}}
        search = {"size": 0, "query": self._query([(low, high)]), "aggs": {"spans": spans | {"aggs": inner}}}
        answer = self._noting_shortfall(self._cluster.request("POST", f"{self._path}/_search", search))
        return {
            span["key"]: [span["doc_count"], int(span["latest"]["value"]), span.get("values", {}).get("value", 0)]
            for span in answer.get("aggregations", {}).get("spans", {}).get("buckets", ())
        }

    def _read(self, spans: Sequence[tuple[int, int]], read: Reader) -> Counter[int] | None:
        """How many documents each minute had."""
        order = [{self._field: {"order": "asc", "unmapped_type": "date", "numeric_type": "date"}}]
        found: Counter[int] = Counter()
        done = True
        for answer in scroll(self._cluster, self._path, {"size": _PAGE, "query": self._query(spans), "sort": order}):
            if hits := self._noting_shortfall(answer)["hits"]["hits"]:
                done &= read([_message(hit) for hit in hits])
                found.update(hit["sort"][0] // _MINUTE * _MINUTE for hit in hits)
        return found if done else None

    def _query(self, spans: Sequence[tuple[int, int | None]]) -> dict[str, Any]:
        ranges = [{"range": {self._field: {"gte": low, "lt": high, "format": "epoch_millis"}}} for low, high in spans]
        wanted = [{"query_string": {"query": self._settings.query}}] if self._settings.query else []
        return {"bool": {"filter": wanted, "should": ranges, "minimum_should_match": 1}}

    def _noting_shortfall(self, answer: Any) -> Any:
        if cause := shortfall(answer):
            self.unread = f"part of {self._settings.index} is not being read: {cause}"
        return answer


def _groups(minutes: dict[int, Mark]) -> list[list[int]]:
    """Few enough minutes for one query, and few enough documents to read again after a crash."""
    groups: list[list[int]] = []
    documents = _READ_AT_ONCE
    for minute, mark in minutes.items():
        if documents >= _READ_AT_ONCE or len(groups[-1]) == 200:
            groups.append([])
            documents = 0
        groups[-1].append(minute)
        documents += mark[0]
    return groups


def _message(hit: dict[str, Any]) -> Message:
    """The standard library writes what a faster one refuses, such as half a character."""
    place = f"{hit['_index']}/{hit['_id']}"
    try:
        return Message(json.dumps(hit.get("_source", {}), separators=(",", ":")).encode(), place, place)
    except RecursionError:
        return Message(b"", place, place, f"the event is nested deeper than the limit of {EVENT_DEPTH} levels")
