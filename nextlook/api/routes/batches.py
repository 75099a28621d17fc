"""Batches to label."""

from fastapi import APIRouter, Response
from pydantic import Field

from nextlook.api.dependencies import Analyst, Running
from nextlook.labelling.batch_view import batch_json
from nextlook.labelling.batches import abandon_batch, current_batch, lease_batch
from records import limits
from records.base import Frozen
from records.feedback import Short

router = APIRouter(prefix="/api/v1/batches", tags=["batches"])


class BatchRequest(Frozen):
    profile: Short
    size: int = Field(20, ge=1, le=limits.BATCH_ITEMS)
    strategy: Short | None = Field(None, description="A strategy, a mix, or shares as in `riskiest=14,edig=6`.")


@router.post("")
def ask_for_batch(request: BatchRequest, service: Running, caller: Analyst) -> Response:
    """Leases `size` events to the caller, starting with any left of their last batch. Items are suggestions."""
    batch = lease_batch(service.runtime, caller, request.profile, request.size, request.strategy)
    return Response(batch_json(service.runtime, batch), media_type="application/json")


@router.get("/{profile}")
def read_batch(profile: str, service: Running, caller: Analyst) -> Response:
    """The caller's batch, with their progress. Renews the lease."""
    batch = current_batch(service.runtime, caller, profile)
    return Response(batch_json(service.runtime, batch), media_type="application/json")


@router.delete("/{profile}", status_code=204)
def give_batch_back(profile: str, service: Running, caller: Analyst) -> None:
    """Returns the unjudged items to the pool."""
    abandon_batch(service.runtime.store, profile, caller.name)
