"""Scored events as JSON, and as rows for the store."""

from dataclasses import dataclass

import orjson

from connectors.store import Row
from features.events import Events
from policies.model import Model, Scores
from policies.priority import priority, reservation
from records.base import iso
from records.messages import json_text
from records.profile import Profile

_NO_MODEL = b'"plan":null,"opened_by":null,"risk":null,"probabilities":null,"shown":null'

ANALYST_COLUMNS = ("status", "verdict", "claimed_by", "claim_expires")


@dataclass(frozen=True)
class Suggestions:
    profile: Profile
    events: Events
    version: str | None
    scores: Scores | None
    documents: list[bytes]
    """Each event's suggestion, as JSON."""

    def rows(self) -> list[Row]:
        name, derived = self.profile.name, self.events.table.rows(self.profile.derived)
        rows: list[Row] = [
            {
                "id": event.id,
                "profile": name,
                "source_id": event.source_id,
                "time": event.received if event.time is None else int(event.time * 1000),
                "received": event.received,
                "future": event.future,
                "revision": event.revision,
                "title": event.title,
                "rule": event.rule,
                "severity": event.severity,
                "entities": [f"{role}:{value}" for role, value in event.entities.items()],
                "stack": event.stack or event.id,
                "head": event.stack in (None, event.id),
                "stack_key": event.stack_key,
                "run": event.stack_key and event.stack,
                "reserved": reservation(event),
                "novelty": event.novelty,
                "draw": int(event.id[:12], 16) / 16**12,
                "status": "open" if event.queued else "context",
                "derived": features or None,
                "raw": json_text(event.raw),
                "suggestion": document,
                "state": event.state,
            }
            for event, features, document in zip(self.events.items, derived, self.documents, strict=True)
        ]
        if scores := self.scores:
            for row, columns in zip(rows, scored_columns(self.version, scores), strict=True):
                row.update(columns)
        for row, event in zip(rows, self.events.items, strict=True):
            row["priority"] = priority(event, row.get("risk"))
        return rows


def scored_columns(version: str | None, scores: Scores) -> list[Row]:
    parts = zip(scores.risk.tolist(), scores.uncertainty.tolist(), scores.plans, scores.top_evidence, strict=True)
    return [
        {"model": version, "risk": risk, "uncertainty": uncertainty, "plan": list(plan), "top_evidence": top}
        for risk, uncertainty, plan, top in parts
    ]


def rescored(suggestion: bytes, version: str, members: bytes) -> bytes:
    """The suggestion of the same event and stack, as another model makes it."""
    header = orjson.loads(suggestion[: suggestion.index(b',"plan":')] + b"}") | {"model": version}
    return b"%b,%b}" % (orjson.dumps(header)[:-1], members)


def suggest(profile: Profile, model: Model | None, events: Events) -> Suggestions:
    version = model.version if model else None
    scores = model.score(events.table) if model and len(events) else None
    documents = []
    for event, members in zip(events.items, scores.members if scores else [_NO_MODEL] * len(events), strict=True):
        header = {
            "id": event.id,
            "source_id": event.source_id,
            "profile": profile.name,
            "time": None if event.time is None else iso(event.time),
            "model": version,
            "stack": event.stack or event.id,
        }
        documents.append(b"%b,%b}" % (orjson.dumps(header)[:-1], members))
    return Suggestions(profile, events, version, scores, documents)
