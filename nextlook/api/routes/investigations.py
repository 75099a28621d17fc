"""One event, and what an analyst needs around it."""

from typing import Annotated

from fastapi import APIRouter, Query

from nextlook.api.dependencies import Analyst, Running
from nextlook.views.investigation import Evidence, Investigation, evidence, investigation
from nextlook.views.similar import Case, similar_cases
from nextlook.views.summaries import Summary
from nextlook.views.timeline import stack_members, timeline
from records import limits

router = APIRouter(prefix="/api/v1/investigations/{event}", tags=["investigations"])


@router.get("")
def open_event(event: str, service: Running, caller: Analyst) -> Investigation:
    """The event, every feature with its history, and the plan and evidence of the model that scored it."""
    return investigation(service.runtime, caller, event)


@router.get("/evidence")
def weigh_groups(
    event: str,
    service: Running,
    _: Analyst,
    groups: Annotated[list[str], Query(alias="open", default_factory=list, max_length=limits.GROUPS)],
    model: Annotated[str | None, Query(max_length=200, description="As in the investigation.")] = None,
) -> Evidence:
    """The evidence from exactly the open groups, and the group to open next."""
    return evidence(service.runtime, event, groups, model)


@router.get("/similar")
def list_similar_cases(event: str, service: Running, caller: Analyst) -> list[Case]:
    """The five most alike of the profile's latest 2,000 judged events."""
    return similar_cases(service.runtime, caller, event)


@router.get("/timeline")
def read_timeline(event: str, service: Running, caller: Analyst) -> list[Summary]:
    """The nearest other alerts on the same entities, within a week either way."""
    return timeline(service.runtime.store, caller, event)


@router.get("/stack")
def list_stack(event: str, service: Running, caller: Analyst) -> list[Summary]:
    """The latest 100 alerts of the event's stack."""
    return stack_members(service.runtime.store, caller, event)
