"""Runs the service behind an HTTP server."""

import asyncio
import logging
import signal
import socket
from collections.abc import Sequence

import uvicorn

from nextlook.api.app import build_api, build_health_api
from nextlook.runtime import Runtime
from nextlook.sending import ADDRESS_FILE
from nextlook.service import Job, running
from records.errors import NextlookError
from records.limits import HEAD_BYTES

log = logging.getLogger(__name__)

_GRACE_SECONDS = 5
_IDLE_SECONDS = 100  # longer than proxies and shippers keep a connection, so that none sends into one that is closing


def run_server(
    runtime: Runtime, host: str | None, port: int | None, extra: Sequence[Job] = (), *, worker: bool = False
) -> None:
    """A worker answers only health checks and Prometheus, and any number of them may share a home."""
    configured = runtime.settings.server
    host, port = host or configured.host, configured.port if port is None else port
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise NextlookError(f"cannot listen on {host}, port {port}: {error.strerror}; try another --port") from None
    server = configured.model_copy(update={"host": host, "port": listener.getsockname()[1]})
    runtime.settings = runtime.settings.model_copy(update={"server": server})
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    if worker:
        return asyncio.run(_serve(runtime, listener, extra, worker))
    address = runtime.home / ADDRESS_FILE
    address.write_text(server.url)
    try:
        asyncio.run(_serve(runtime, listener, extra, worker))
    finally:
        address.unlink(missing_ok=True)


async def _serve(runtime: Runtime, listener: socket.socket, extra: Sequence[Job], worker: bool) -> None:
    async with running(runtime, worker=worker, extra=extra) as service:
        config = uvicorn.Config(
            build_health_api(service) if worker else build_api(service),
            http="h11",  # httptools buffers headers without end
            h11_max_incomplete_event_size=HEAD_BYTES,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        # Uvicorn raises the signal again when it has stopped, which must not end the process before the agents stop.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
        log.info("listening on %s", runtime.settings.server.url)
        await server.serve([listener])
