"""How well analysts label."""

from fastapi import APIRouter

from nextlook.api.dependencies import Analyst, Running
from nextlook.views.scores import Quality, quality

router = APIRouter(prefix="/api/v1", tags=["analysts"])


@router.get("/analysts/{profile}")
def analyst_quality(profile: str, service: Running, caller: Analyst) -> Quality:
    """Accuracy, calibration, agreement and weight. An admin sees everyone's, and anyone else their own."""
    return quality(service.runtime.store, caller, service.runtime.feed(profile).profile.name)
