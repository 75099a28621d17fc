"""Taking an event, giving it up, and splitting a stack."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from connectors.access.audit import audit
from connectors.triage import stacks
from connectors.triage.claims import CLAIM_COLUMNS, claim, holder, release
from connectors.triage.feedback import leased_batch
from nextlook.api.dependencies import Analyst, Running
from nextlook.views.summaries import read_event
from records import limits
from records.base import Frozen, now_ms
from records.errors import ConflictError
from records.feedback import Short

router = APIRouter(prefix="/api/v1", tags=["investigations"])


class Claim(BaseModel):
    expires: int = Field(description="Unless it is renewed before then.")


class Parting(Frozen):
    events: list[Short] = Field(max_length=limits.FEEDBACK_AT_ONCE)


class NewStack(BaseModel):
    stack: str


@router.put("/claims/{event}", responses={409: {"description": "Someone else holds it."}})
def claim_event(
    event: str,
    service: Running,
    caller: Analyst,
    take_over: Annotated[bool, Query(description="Take it from whoever holds it. This is audited.")] = False,
) -> Claim:
    """Claims an event, or renews the claim. It keeps others off the event, and its suggestion from being rescored."""
    store, until = service.runtime.store, now_ms() + round(service.runtime.settings.console.claim_minutes * 60_000)
    name = holder(read_event(store, event, CLAIM_COLUMNS))
    if overruling := name if take_over and name != caller.name else None:
        audit(store, caller.name, "claim.take_over", f"{event} from {name}")
    if not claim(store, event, caller.name, until, overruling=overruling):
        raise ConflictError(f"this event is held by {holder(read_event(store, event, CLAIM_COLUMNS)) or 'a colleague'}")
    return Claim(expires=until)


@router.delete("/claims/{event}", status_code=204)
def release_event(event: str, service: Running, caller: Analyst) -> None:
    """Gives an event up. One that is in the caller's batch stays theirs."""
    store = service.runtime.store
    batch = leased_batch(store, read_event(store, event, ["profile"])["profile"], caller.name)
    if not (batch and any(item.event == event for item in batch.items)):
        release(store, [event], caller.name)


@router.post("/stacks/{stack}/split")
def split_stack(stack: str, parting: Parting, service: Running, caller: Analyst) -> NewStack:
    """Parts some alerts from the rest of their stack, so that they get a verdict of their own."""
    new = stacks.split(service.runtime.store, stack, parting.events)
    audit(service.runtime.store, caller.name, "stack.split", f"{new} from {stack}")
    return NewStack(stack=new)
