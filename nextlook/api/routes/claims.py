"""Taking an event, giving it up, and splitting a stack."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from connectors import stacks
from connectors.audit import audit
from connectors.claims import claim, release
from connectors.feedback import last_batch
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
def claim_event(event: str, service: Running, caller: Analyst) -> Claim:
    """Claims an event, or renews the claim. It keeps others off the event, and its suggestion from being rescored."""
    store, until = service.runtime.store, now_ms() + round(service.runtime.settings.console.claim_minutes * 60_000)
    read_event(store, event, [])
    if not claim(store, event, caller.name, until):
        name = read_event(store, event, ["claimed_by"])["claimed_by"]
        raise ConflictError(f"this event is held by {name or 'a colleague'}")
    return Claim(expires=until)


@router.delete("/claims/{event}", status_code=204)
def release_event(event: str, service: Running, caller: Analyst) -> None:
    """Gives an event up. One that is in the caller's batch stays theirs."""
    store = service.runtime.store
    batch = last_batch(store, read_event(store, event, ["profile"])["profile"], caller.name)
    if not (batch and batch.expires > now_ms() and any(item.event == event for item in batch.items)):
        release(store, event, caller.name)


@router.post("/stacks/{stack}/split")
def split_stack(stack: str, parting: Parting, service: Running, caller: Analyst) -> NewStack:
    """Parts some alerts from the rest of their stack, so that they get a verdict of their own."""
    new = stacks.split(service.runtime.store, stack, parting.events)
    audit(service.runtime.store, caller.name, "stack.split", f"{new} from {stack}")
    return NewStack(stack=new)
