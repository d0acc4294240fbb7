"""The HTTP side of `/mcp`: who may ask, before the SDK sees a request."""

import asyncio
import importlib
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from frontend_api.backend import Client, signed_in
from frontend_api.middleware import MCP_PATH
from frontend_api.problems import problem_response
from frontend_api.routing import with_body_of
from smarthome_core.errors import Forbidden, NotFound, PlatformError, Unauthenticated
from smarthome_core.messages.assistants import AdmitAssistant

_SERVER_ERROR = -32000
_NEEDS_TOKEN = (
    "The token is missing, unknown, expired or revoked. Make one on the account page, "
    "and send it as `Authorization: Bearer TOKEN`."
)


class _Endpoint:
    def __init__(self) -> None:
        self._server: Any = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            await request.body()  # Here, so that one past the limits gets the API's usual refusal.
        except ClientDisconnect:
            return
        try:
            client = await _admit(request)
        except PlatformError as error:
            await _refusal(error)(scope, receive, send)
            return
        if self._server is None:
            # The SDK takes most of a second to import, which no start and no other request awaits.
            name = "frontend_api.mcp.server"
            self._server = await asyncio.to_thread(importlib.import_module, name)
        await self._server.serve(client, with_body_of(request), send)


async def _admit(request: Request) -> Client:
    if "authorization" not in request.headers:  # A cookie would do for `signed_in`.
        raise Unauthenticated(_NEEDS_TOKEN)
    client = await signed_in(request)
    origin = request.headers.get("origin", "")
    scheme, _, site = origin.partition("://")
    public_site = urlsplit(client.replica.node.settings.public_url or "").netloc
    if scheme in ("http", "https") and site not in (request.headers.get("host"), public_site):
        raise Forbidden("Pages of other sites may not use this endpoint.", code="foreign_origin")
    await client.call(AdmitAssistant())
    return client


def _refusal(error: PlatformError) -> Response:
    """With the API's status and headers, but as JSON-RPC: clients show no other body to anyone."""
    usual = problem_response(error)
    headers = {key: text for key, text in usual.headers.items() if not key.startswith("content-")}
    message = _NEEDS_TOKEN if error.code == Unauthenticated.code else error.explanation
    told = {"code": _SERVER_ERROR, "message": message, "data": {"code": error.code}}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": told}, usual.status_code, headers)


async def _no_oauth(request: Request) -> Response:
    """A client that gets 401 looks here, and would take the app's page for a broken answer."""
    raise NotFound("This server has no OAuth. Send an API token as the bearer token.")


def add_mcp(api: FastAPI) -> None:
    api.router.routes += [
        Route(MCP_PATH, _Endpoint(), methods=["POST"], name="mcp"),
        Route("/.well-known/oauth-{rest:path}", _no_oauth),
    ]
