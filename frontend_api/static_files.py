"""Serves the browser app, and `/docs`, from what `npm run build` left in `web/dist`."""

import hashlib
import os
from pathlib import Path

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.staticfiles import NotModifiedResponse, PathLike, StaticFiles
from starlette.types import Receive, Scope, Send

BUILT_APP = Path(__file__).with_name("web") / "dist"

_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
# An asset's name holds a hash of its content.
_ASSET_HEADERS = _PAGE_HEADERS | {"Cache-Control": "public, max-age=31536000, immutable"}
_ICON_HEADERS = _PAGE_HEADERS | {"Cache-Control": "public, max-age=86400"}


def _headers_for(path: str) -> dict[str, str]:
    if path.startswith("assets"):
        return _ASSET_HEADERS
    return _ICON_HEADERS if path.endswith((".svg", ".png")) else _PAGE_HEADERS


class _App(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        if not BUILT_APP.is_dir():
            return PlainTextResponse("The browser app is not built. Run `make run`.\n", 503)
        if path == "docs":
            path = "docs.html"
        elif not Path(path).suffix:
            path = "index.html"  # A deep link: the app reads the address itself.
        response = await super().get_response(path, scope)
        response.headers.update(_headers_for(path))
        return response

    def file_response(
        self, full_path: PathLike, stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        """A file that keeps its name across releases is tagged by its content.

        Its size may not change, and its date is whatever the installer left.
        """
        file = Path(full_path)
        if file.parent.name == "assets":
            return super().file_response(full_path, stat_result, scope, status_code)
        etag = f'"{hashlib.sha256(file.read_bytes()).hexdigest()[:32]}"'
        response = FileResponse(file, status_code, {"ETag": etag}, stat_result=stat_result)
        is_known = etag in Headers(scope=scope).get("if-none-match", "")
        return NotModifiedResponse(response.headers) if is_known else response

    async def check_config(self) -> None:
        """The API works without the app, so a missing folder is no error."""


def add_static_files(api: FastAPI) -> None:
    files = GZipMiddleware(_App(directory=BUILT_APP, check_dir=False), compresslevel=6)
    no_such_socket = api.router.default

    async def unrouted(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await no_such_socket(scope, receive, send)
        elif scope["path"].startswith("/api/"):
            raise HTTPException(404, "There is no such route. /docs lists them.")
        else:
            await files(scope, receive, send)

    api.router.default = unrouted
