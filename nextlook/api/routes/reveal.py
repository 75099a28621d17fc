"""The names behind an email's pseudonyms."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from connectors.access.audit import audit
from connectors.tables.events import EVENTS
from features.email.case import Case
from features.email.masking import header_fields
from nextlook.api.dependencies import Investigator, Running
from records.base import Frozen
from records.errors import NotFoundError

router = APIRouter(prefix="/api/v1", tags=["privacy"])


class Grounds(Frozen):
    reason: str = Field("", max_length=500, description="Kept in the audit log, such as a case number.")


class Revealed(BaseModel):
    """The email's header fields as they were sent. One that the source lacks is left out."""

    time: str
    sender: str
    sender_name: str | None = None
    to: list[str] | None = None
    cc: list[str] | None = None
    bcc: list[str] | None = None
    subject: str | None = None
    size: int | None = None
    attachment_count: int | None = None
    attachment_names: list[str] | None = None


@router.post("/reveal/{event}", response_model_exclude_none=True)
def reveal(
    event: str, service: Running, caller: Investigator, response: Response, grounds: Grounds | None = None
) -> Revealed:
    """Shows who sent an email, and what is masked in it. Each call is recorded in the audit log first."""
    runtime = service.runtime
    row = runtime.store.get(EVENTS, [event], ["state"]).get(event)
    if row is None or not row["state"]:
        raise NotFoundError(f"no email {event!r}")
    audit(runtime.store, caller.name, "email.reveal", f"{event} {grounds.reason if grounds else ''}".rstrip())
    mail = Case.open(runtime.privacy.vault, row["state"]).mail
    response.headers["Cache-Control"] = "no-store"
    name = mail.sender_name or (mail.employee and mail.employee.name)
    return Revealed(**header_fields(mail), sender_name=name)
