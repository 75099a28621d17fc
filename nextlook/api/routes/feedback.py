"""Verdicts and traces in."""

from typing import Annotated

from fastapi import APIRouter, Header, Query
from pydantic import BaseModel, FailFast, Field

from nextlook.api.dependencies import Analyst, Running
from nextlook.labelling.verdicts import record_traces, record_verdicts
from records.feedback import Submission, TraceSubmission

router = APIRouter(prefix="/api/v1", tags=["feedback"])

_Key = Annotated[str | None, Header(max_length=256)]
_ONE_ERROR = FailFast()  # an error takes a thousand times the room of an empty item


class Stored(BaseModel):
    stored: int = Field(description="Those that are now stored, including any that already were.")


@router.post("/verdicts")
def send_verdicts(
    verdicts: Annotated[list[Submission], _ONE_ERROR],
    service: Running,
    caller: Analyst,
    idempotency_key: _Key = None,
    unless_taken: Annotated[
        bool, Query(description="Refuse with 409 if a colleague holds an event, or has judged it since its `opened`.")
    ] = False,
) -> Stored:
    """Gives, corrects, withdraws or escalates verdicts. If one is wrong, none is stored."""
    entries = record_verdicts(service.runtime, caller, verdicts, key=idempotency_key, unless_taken=unless_taken)
    return Stored(stored=len(entries))


@router.post("/traces")
def send_traces(
    traces: Annotated[list[TraceSubmission], _ONE_ERROR],
    service: Running,
    caller: Analyst,
    idempotency_key: _Key = None,
) -> Stored:
    """Records which context groups were opened, in which order and by whom. If one trace is wrong, none is stored."""
    return Stored(stored=len(record_traces(service.runtime, caller, traces, key=idempotency_key)))
