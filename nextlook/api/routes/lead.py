"""Figures for whoever leads the team."""

from typing import Annotated

from fastapi import APIRouter, Query

from nextlook.api.dependencies import Admin, Running
from nextlook.views.overview import Overview, overview
from nextlook.views.pipeline import Health, health

router = APIRouter(prefix="/api/v1", tags=["lead"])


@router.get("/overview")
def read_overview(
    service: Running, _: Admin, profile: str | None = None, days: Annotated[int, Query(ge=1, le=366)] = 7
) -> Overview:
    """Volume, time to verdict, the noisiest rules, and the three modes compared."""
    return overview(service.runtime, profile, days)


@router.get("/pipeline")
def read_pipeline(service: Running, _: Admin) -> Health:
    """Troubles, Kafka's lag and losses, and the latest dead letters."""
    return health(service)
