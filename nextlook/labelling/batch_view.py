"""A batch as its analyst sees it, with nothing that tells a known case or a second opinion from the other items."""

import orjson

from connectors.store import Row
from connectors.tables.events import EVENTS
from features.stored import NEEDED_COLUMNS, stored_features
from nextlook.exports import suggestion_json
from nextlook.labelling.batches import judged_in
from nextlook.runtime import Runtime
from policies.skill import stopping_advice
from policies.strategies import STRATEGIES
from records.base import iso
from records.batches import Batch
from retrain.labels import read_standings


def batch_json(runtime: Runtime, batch: Batch) -> bytes:
    items = batch_items(runtime, batch)
    ranked = read_standings(runtime.store, {"profile": batch.profile, "analyst": batch.analyst, "slot": "edig"})
    return orjson.dumps(
        {
            "id": batch.id,
            "profile": batch.profile,
            "strategy": batch.strategy,
            "expires": iso(batch.expires / 1000),
            "size": len(items),
            "done": len(judged_in(runtime.store, batch)),
            "advice": stopping_advice(verdict for event in ranked.values() for verdict in event.deciding),
            "items": list(map(orjson.Fragment, items)),
        }
    )


def batch_items(runtime: Runtime, of: Batch, **more: object) -> list[bytes]:
    """Suggestions that say why they were chosen. An event that has been deleted since is left out."""
    columns = ["received", "future", "model", "trimmed", "suggestion", *NEEDED_COLUMNS]
    rows = runtime.store.get(EVENTS, [item.event for item in of.items], columns)
    _by_live_model(runtime, of.profile, list(rows.values()))
    judged = judged_in(runtime.store, of)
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


def _by_live_model(runtime: Runtime, profile: str, rows: list[Row]) -> None:
    """A judged event keeps the suggestion that it was judged on, whose old version would give a check away."""
    model = runtime.models.get(profile)
    if model and (stale := [row for row in rows if row["model"] != model.version or row["trimmed"]]):
        scores = model.score(stored_features(runtime.feed(profile), stale))
        for row, members in zip(stale, scores.members, strict=True):
            scored = {"model": model.version} | orjson.loads(b"{%b}" % members)
            row["suggestion"] = orjson.dumps(orjson.loads(row["suggestion"]) | scored)
