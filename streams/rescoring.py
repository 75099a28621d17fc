"""Gives open events the suggestions of a newer model. What an analyst has judged, or is looking at, stays as it is."""

from collections.abc import Sequence

from connectors.store import Not, Row, Store
from connectors.tables.events import EVENTS
from connectors.triage.claims import CLAIM_COLUMNS, holder
from features.stages import Feed
from features.stored import NEEDED_COLUMNS, stored_features
from policies.model import Model
from streams.faults import TROUBLE, halves, note_fault
from streams.suggestions import rescored, scored_columns


def outdated(store: Store, profile: str, version: str) -> list[str]:
    """The open events that another model scored, or none did: the top of the queue first."""
    store.refresh(EVENTS)
    rows = store.scan(
        EVENTS, {"profile": profile, "status": "open", "model": Not(version)}, columns=["head", "priority"]
    )
    return [event for *_, event in sorted(((row["head"], row["priority"], row["id"]) for row in rows), reverse=True)]


def rescore(store: Store, feed: Feed, model: Model, ids: Sequence[str]) -> int:
    """Returns how many were rescored. Each row's state is checked in the same write that changes it."""
    found = store.get(EVENTS, ids, ["revision", "status", *CLAIM_COLUMNS, *NEEDED_COLUMNS]).values()
    if not (rows := [row for row in found if _is_free(row)]):
        return 0
    try:
        scores = model.score(stored_features(feed, rows))
    except TROUBLE:
        raise
    except Exception as error:
        if len(rows) > 1:
            return sum(rescore(store, feed, model, [rows[row]["id"] for row in half]) for half in halves(len(rows)))
        note_fault(feed.profile.name, "scoring", f"event {rows[0]['id']}", error)
        return 0
    parts = zip(rows, scored_columns(model.version, scores), scores.members, strict=True)
    fresh = {row["id"]: (row["revision"], columns, members) for row, columns, members in parts}

    def change(row: Row) -> Row | None:
        revision, columns, members = fresh[row["id"]]
        if not _is_free(row) or row["revision"] != revision:
            return None
        suggestion = rescored(row["suggestion"], model.version, members)
        return columns | {"priority": columns["risk"], "suggestion": suggestion}

    return store.amend(EVENTS, list(fresh), ["revision", "status", *CLAIM_COLUMNS, "suggestion"], change)


def _is_free(row: Row) -> bool:
    return row["status"] == "open" and holder(row) is None
