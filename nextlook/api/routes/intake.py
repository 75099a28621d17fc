"""Events in."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Request
from pydantic import BaseModel, Field

from connectors.files import read_lines
from connectors.store import StoreUnavailableError
from nextlook.api.body_limit import Share, too_large
from nextlook.api.dependencies import Running, Shipper
from records import limits
from records.base import digest
from records.messages import Message
from streams.agents import BATCH_BYTES, BATCH_SIZE, batches

router = APIRouter(prefix="/api/v1", tags=["intake"])

_LISTED = BATCH_SIZE  # rejections in one answer
_BODY = {"requestBody": {"content": {"application/x-ndjson": {"schema": {"type": "string"}}}}}


class Rejection(BaseModel):
    place: str
    cause: str


class Intake(BaseModel):
    accepted: int = Field(description="Events that are now stored, including any that already were.")
    rejected: int = Field(description="Lines that became dead letters.")
    skipped: int | None = Field(None, description="Sound records that are not events of this profile.")
    errors: list[Rejection] | None = None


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
    messages = await _messages(request, idempotency_key)
    accepted = rejected = skipped = 0
    errors: list[Rejection] = []
    for batch in batches(messages):
        if cause := service.agents.pipeline.patience.waiting_for:
            raise StoreUnavailableError(f"intake is paused: {cause}")
        receipt = await service.deliver(profile, batch)
        accepted += receipt.accepted
        rejected += len(receipt.dead)
        skipped += receipt.skipped
        errors += (Rejection(place=dead.place, cause=dead.cause) for dead in receipt.dead[: _LISTED - len(errors)])
    return Intake(accepted=accepted, rejected=rejected, skipped=skipped or None, errors=errors or None)


async def _messages(request: Request, idempotency_key: str | None) -> Iterator[Message]:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, "the only Content-Encoding taken is gzip")
    share: Share = request.state.share
    buffer = io.BytesIO()
    async for chunk in request.stream():
        buffer.write(chunk)
    body = buffer.getvalue()
    buffer.close()
    if encoding == "gzip":
        size = await asyncio.to_thread(_unpacked_size, body)
        share.hold(max(len(body), size))
        body = await asyncio.to_thread(gzip.GzipFile(fileobj=io.BytesIO(body)).read, size)
    if (lines := await asyncio.to_thread(_line_ends, body)) > limits.REQUEST_EVENTS:
        raise HTTPException(413, f"the request has more than the limit of {limits.REQUEST_EVENTS:,} lines")
    share.hold(len(body) + min(len(body), BATCH_BYTES) + lines * limits.LINE_BYTES)  # a batch is cut out as a copy
    origin = await asyncio.to_thread(digest, idempotency_key.encode() if idempotency_key else body)
    return read_lines(body, f"request-{origin[:16]}")


def _unpacked_size(packed: bytes) -> int:
    """Found without keeping anything, so that a small body cannot take more room than there is."""
    try:
        size = gzip.GzipFile(fileobj=io.BytesIO(packed)).seek(limits.REQUEST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise HTTPException(400, f"the body is not whole gzip: {error}") from None
    if size > limits.REQUEST_BYTES:
        raise too_large(limits.REQUEST_BYTES)
    return size


def _line_ends(body: bytes) -> int:
    return body.count(b"\n") + body.count(b"\r") - body.count(b"\r\n")
