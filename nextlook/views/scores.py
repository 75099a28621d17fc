"""How well analysts label, as far as the caller may know it."""

from typing import Any

from pydantic import BaseModel, Field

from connectors.store import OneOf, Store
from connectors.tables.feedback import VERDICTS
from connectors.triage.feedback import leased_batch
from nextlook.labelling.batches import judged_in
from nextlook.labelling.standings import read_standings
from policies.labelling.skill import Agreement, Score, score_analysts, team_agreement
from records.access import Caller, Role
from records.batches import CHECKS

LATEST = 10_000
_CHECKED: tuple[dict[str, Any], ...] = ({"slot": OneOf(CHECKS)}, {"ground_truth": True})


class Quality(BaseModel):
    analysts: list[Score]
    agreement: Agreement
    sampled: bool = Field(description="They rest on the latest 10,000 verdicts, checks and ground truths alone.")


def quality(store: Store, caller: Caller, profile: str) -> Quality:
    def latest(where: dict[str, Any]) -> list[str]:
        rows = store.find(VERDICTS, {"profile": profile} | where, ["-recorded"], LATEST, ["event"])
        return [row["event"] for row in rows]

    recent = latest({})
    sampled = len(recent) == LATEST
    judged = set(recent).union(*(map(latest, _CHECKED) if sampled else ()))
    batch = leased_batch(store, profile, caller.name)
    if batch and len(judged_in(store, batch)) < len(batch.items):
        judged -= {item.event for item in batch.items}  # or a score that moved would point out a check, and its answer
    events = list(read_standings(store, {"event": OneOf(list(judged))}).values())
    scores = [score for score in score_analysts(events) if caller.role is Role.ADMIN or score.analyst == caller.name]
    return Quality(analysts=scores, agreement=team_agreement(events), sampled=sampled)
