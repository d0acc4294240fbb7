"""Serves the browser app, and `/docs`, from what `npm run build` left in `web/dist`."""

from pathlib import Path

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

BUILT_APP = Path(__file__).with_name("web") / "dist"

_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
# An asset's name holds a hash of its content.
_ASSET_HEADERS = {"Cache-Control": "public, max-age=31536000, immutable"}


class _App(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        if not BUILT_APP.is_dir():
            return PlainTextResponse("The browser app is not built. Run `make run`.\n", 503)
        if path == "docs":
            path = "docs.html"
        elif not Path(path).suffix:
            path = "index.html"  # A deep link: the app reads the address itself.
        response = await super().get_response(path, scope)
        response.headers.update(_ASSET_HEADERS if path.startswith("assets") else _PAGE_HEADERS)
        return response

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
