"""The queue, and the feeds behind it."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from connectors.access.audit import audit
from nextlook.api.dependencies import Analyst, Investigator, Running
from nextlook.labelling.classes import known_classes
from nextlook.views.feeds import FeedState, feed_states
from nextlook.views.queue import Counts, Filters, Queue, count_queue, queue_csv, read_queue

router = APIRouter(prefix="/api/v1", tags=["queue"])


class Page(Filters):
    limit: int = Field(50, ge=1, le=500)


@router.get("/queue")
def list_queue(page: Annotated[Page, Query()], service: Running, caller: Analyst) -> Queue:
    """One row to a stack: open ones by risk, escalated ones oldest first, judged ones latest first."""
    return read_queue(service.runtime, caller, page, page.limit)


@router.get("/queue/counts")
def queue_counts(filters: Annotated[Filters, Query()], service: Running, _: Analyst) -> Counts:
    """How many rows match, and how many more the age window hides."""
    return count_queue(service.runtime, filters)


@router.get("/queue/export", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def export_queue(filters: Annotated[Filters, Query()], service: Running, caller: Investigator) -> StreamingResponse:
    """Every matching row as CSV. A cell that a spreadsheet would take for a formula starts with an apostrophe."""
    audit(service.runtime.store, caller.name, "queue.export", f"{filters.status} of {filters.profile or 'all feeds'}")
    headers = {"Content-Disposition": f'attachment; filename="nextlook-{filters.status}.csv"'}
    return StreamingResponse(queue_csv(service.runtime, caller, filters), media_type="text/csv", headers=headers)


@router.get("/feeds")
def list_feeds(service: Running, _: Analyst) -> list[FeedState]:
    """Each profile that has events, and whether it is flowing, silent or lagging."""
    return feed_states(service.runtime)


@router.get("/profiles/{profile}/classes")
def list_classes(profile: str, service: Running, _: Analyst) -> list[str]:
    """The labels that a verdict may give."""
    return known_classes(service.runtime, profile)
