"""Refuses a request that is too large, or one too many, while it is being read and before it is parsed."""

from dataclasses import dataclass

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from records import limits


def too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the request is larger than the limit of {limit:,} bytes: send it in parts")


@dataclass
class _Pool:
    """The room that all requests of one kind share. Each may take `exempt` bytes even when none is `free`."""

    largest: int
    free: int
    exempt: int = 0


class Share:
    """One request's part of a pool, until it is answered. A route finds it at `request.state.share`."""

    def __init__(self, pool: _Pool) -> None:
        self._pool, self._held = pool, 0

    def hold(self, size: int) -> None:
        """Make the share this many bytes."""
        more = max(size - self._pool.exempt, 0) - self._held
        if more > self._pool.free:
            raise HTTPException(429, "too much is waiting to be stored: send this again soon", {"Retry-After": "1"})
        self._pool.free -= more
        self._held += more


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        small = limits.SMALL_REQUEST_BYTES
        self._pools = {
            ("/api/v1/events/",): _Pool(limits.REQUEST_BYTES, limits.WAITING_BYTES),
            # JSON is parsed before its sender is known. Filling this pool does not shut the console's small calls out.
            ("/api/v1/verdicts", "/api/v1/traces"): _Pool(limits.JSON_REQUEST_BYTES, limits.WAITING_JSON_BYTES, small),
            ("",): _Pool(small, 0, small),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        pool = next(pool for start, pool in self._pools.items() if scope["path"].startswith(start))
        share = scope.setdefault("state", {})["share"] = Share(pool)
        declared = int(Headers(scope=scope).get("content-length", 0))
        read = 0

        async def limited() -> Message:
            nonlocal read
            if declared > pool.largest:
                raise too_large(pool.largest)
            message = await receive()
            read += len(message.get("body", b""))
            if read > pool.largest:
                raise too_large(pool.largest)
            share.hold(read)
            return message

        try:
            await self._app(scope, limited, send)
        finally:
            share.hold(0)
