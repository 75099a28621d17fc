"""A batch as its analyst sees it, with nothing that tells a known case or a second opinion from the other items."""

from collections.abc import Collection

import orjson

from connectors.store import Between, Row, Store
from connectors.tables.events import EVENTS
from connectors.triage.feedback import find_verdicts
from features.stored import NEEDED_COLUMNS, stored_features
from nextlook.exports import suggestion_json
from nextlook.labelling.batches import judged_in
from nextlook.runtime import Runtime
from policies.labelling.skill import stopping_advice
from policies.labelling.standing import standings
from policies.labelling.strategies import STRATEGIES
from records.base import iso
from records.batches import Batch
from streams.suggestions import rescored

_ADVISED_BY = 100
"""The stopping rule compares an analyst's first and latest EDIG verdicts. This many entries at each end hold them."""


def batch_json(runtime: Runtime, batch: Batch) -> bytes:
    judged = judged_in(runtime.store, batch)
    items = batch_items(runtime, batch, judged)
    return orjson.dumps(
        {
            "id": batch.id,
            "profile": batch.profile,
            "strategy": batch.strategy,
            "expires": iso(batch.expires / 1000),
            "size": len(items),
            "done": len(judged),
            "advice": _advice(runtime.store, batch),
            "items": list(map(orjson.Fragment, items)),
        }
    )


def batch_items(runtime: Runtime, of: Batch, judged: Collection[str] = (), **more: object) -> list[bytes]:
    """Suggestions that say why they were chosen. An event that has been deleted since is left out."""
    columns = ["received", "future", "model", "trimmed", "suggestion", *NEEDED_COLUMNS]
    rows = runtime.store.get(EVENTS, [item.event for item in of.items], columns)
    _by_live_model(runtime, of.profile, list(rows.values()))
    return [
        suggestion_json(
            rows[item.event],
            chosen_by=item.shown_as,
            why=STRATEGIES[item.shown_as].why,
            judged=item.event in judged,
            **more,
        )
        for item in of.items
        if item.event in rows
    ]


def _advice(store: Store, batch: Batch) -> str | None:
    where = {"profile": batch.profile, "analyst": batch.analyst, "slot": "edig"}
    verdicts = find_verdicts(store, where, "-recorded", _ADVISED_BY)[::-1]
    if len(verdicts) == _ADVISED_BY:
        earlier = where | {"recorded": Between(high=verdicts[0].recorded)}
        verdicts[:0] = find_verdicts(store, earlier, "recorded", _ADVISED_BY)
    return stopping_advice(verdict for event in standings(verdicts).values() for verdict in event.deciding)


def _by_live_model(runtime: Runtime, profile: str, rows: list[Row]) -> None:
    """A judged event keeps the suggestion that it was judged on, whose old version would give a check away."""
    model = runtime.models.get(profile)
    if model and (stale := [row for row in rows if row["model"] != model.version or row["trimmed"]]):
        scores = model.score(stored_features(runtime.feed(profile), stale))
        for row, members in zip(stale, scores.members, strict=True):
            row["suggestion"] = rescored(row["suggestion"], model.version, members)
