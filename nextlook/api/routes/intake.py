"""Events in."""

import asyncio
import gzip
import io
import zlib
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Request
from pydantic import BaseModel, Field

from connectors.files import read_lines
from connectors.store import StoreUnavailableError
from nextlook.api.body_limit import too_large
from nextlook.api.dependencies import Running, Shipper
from records import limits
from records.base import digest
from records.messages import Message
from streams.agents import BATCH_SIZE, Receipt

router = APIRouter(prefix="/api/v1", tags=["intake"])

_LISTED_ERRORS = BATCH_SIZE
_BODY = {"requestBody": {"content": {"application/x-ndjson": {"schema": {"type": "string"}}}}}


class Rejection(BaseModel):
    place: str
    cause: str


class Intake(BaseModel):
    accepted: int = Field(description="Events that are now stored, including any that already were.")
    rejected: int = Field(description="Lines that became dead letters.")
    skipped: int | None = Field(None, description="Sound records that are not events of this profile.")
    errors: list[Rejection] | None = None


class _Waiting:
    """The bytes of the requests that are not yet stored, which bound the service's memory."""

    def __init__(self) -> None:
        self.bytes = 0

    def take(self, size: int) -> None:
        if self.bytes + size > limits.WAITING_BYTES:
            raise HTTPException(429, "too much is waiting to be stored: send this again soon", {"Retry-After": "1"})
        self.bytes += size


_waiting = _Waiting()


@router.post("/events/{profile}", openapi_extra=_BODY, response_model_exclude_none=True)
async def send_events(
    profile: str,
    request: Request,
    service: Running,
    _: Shipper,
    idempotency_key: Annotated[str | None, Header(max_length=256)] = None,
) -> Intake:
    """Takes JSON lines, plain or gzipped, and answers once each is on disk as an event or as a dead letter."""
    await asyncio.to_thread(service.runtime.feed, profile)
    held = 0
    try:
        chunks = []
        async for chunk in request.stream():
            _waiting.take(len(chunk))
            held += len(chunk)
            chunks.append(chunk)
        body = await asyncio.to_thread(_decompress, b"".join(chunks), request.headers.get("content-encoding"))
        chunks.clear()
        _waiting.take(len(body) - held)
        held = len(body)
        messages = await asyncio.to_thread(_messages, body, idempotency_key)
        receipt = Receipt()
        for start in range(0, len(messages), BATCH_SIZE):
            if cause := service.agents.pipeline.patience.waiting_for:
                raise StoreUnavailableError(f"intake is paused: {cause}")
            receipt += await service.deliver(profile, messages[start : start + BATCH_SIZE])
    finally:
        _waiting.bytes -= held
    errors = [Rejection(place=letter.place, cause=letter.cause) for letter in receipt.dead[:_LISTED_ERRORS]]
    return Intake(
        accepted=receipt.accepted, rejected=len(receipt.dead), skipped=receipt.skipped or None, errors=errors or None
    )


def _decompress(body: bytes, encoding: str | None) -> bytes:
    if encoding is None or encoding.lower() == "identity":
        return body
    if encoding.lower() != "gzip":
        raise HTTPException(415, "the only Content-Encoding taken is gzip")
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limits.REQUEST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise HTTPException(400, f"the body is not whole gzip: {error}") from None
    if len(body) > limits.REQUEST_BYTES:
        raise too_large(limits.REQUEST_BYTES)
    return body


def _messages(body: bytes, idempotency_key: str | None) -> list[Message]:
    if body.count(b"\n") > limits.REQUEST_EVENTS:
        raise HTTPException(413, f"the request has more than the limit of {limits.REQUEST_EVENTS:,} lines")
    return read_lines(body, f"request-{digest(idempotency_key.encode() if idempotency_key else body)[:16]}")
