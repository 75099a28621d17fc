"""Serves the console's files. They hold no data, so they need no session."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parents[1] / "console"


class _Revalidated(StaticFiles):
    """A browser may keep the files, but asks each time, so that an upgrade never leaves it half old and half new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def serve_console(api: FastAPI) -> None:
    api.mount("/console", _Revalidated(directory=_FOLDER))

    @api.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_FOLDER / "index.html")
