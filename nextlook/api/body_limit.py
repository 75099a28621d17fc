"""Refuses a request that is too large while it is being read, and before it is parsed."""

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from records.limits import JSON_REQUEST_BYTES, REQUEST_BYTES


def too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the request is larger than the limit of {limit:,} bytes: send it in parts")


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = REQUEST_BYTES if scope["path"].startswith("/api/v1/events/") else JSON_REQUEST_BYTES
        declared = int(Headers(scope=scope).get("content-length", 0))
        read = 0

        async def limited() -> Message:
            nonlocal read
            if declared > limit:
                raise too_large(limit)
            message = await receive()
            read += len(message.get("body", b""))
            if read > limit:
                raise too_large(limit)
            return message

        return await self._app(scope, limited, send)
