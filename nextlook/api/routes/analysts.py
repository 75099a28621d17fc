"""How well analysts label."""

from fastapi import APIRouter
from pydantic import BaseModel

from connectors.feedback import leased_batch
from nextlook.api.dependencies import Analyst, Running
from nextlook.labelling.batches import judged_in
from nextlook.labelling.standings import read_standings
from policies.skill import Agreement, Score, score_analysts, team_agreement
from records.access import Role

router = APIRouter(prefix="/api/v1", tags=["analysts"])


class Quality(BaseModel):
    analysts: list[Score]
    agreement: Agreement


@router.get("/analysts/{profile}")
def analyst_quality(profile: str, service: Running, caller: Analyst) -> Quality:
    """Accuracy, calibration, agreement and weight. An admin sees everyone's, and anyone else their own."""
    store, profile = service.runtime.store, service.runtime.feed(profile).profile.name
    events = read_standings(store, {"profile": profile})
    batch = leased_batch(store, profile, caller.name)
    if batch and len(judged_in(store, batch)) < len(batch.items):
        for item in batch.items:  # or a score that moved would point out a check, and its answer
            events.pop(item.event, None)
    scores = score_analysts(list(events.values()))
    return Quality(
        analysts=[score for score in scores if caller.role is Role.ADMIN or score.analyst == caller.name],
        agreement=team_agreement(events.values()),
    )
