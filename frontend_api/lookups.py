"""A short way to the routes that get one thing by its id, which are the commonest requests.

FastAPI tries each route in turn and then works out the endpoint's arguments, which for these costs
more than the call on the bus. This runs the same endpoint, and leaves all else to FastAPI.
"""

import inspect
import re
from collections.abc import Iterable
from typing import Any

from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from frontend_api.backend import Backend, signed_in
from frontend_api.problems import problem_response
from smarthome_core.errors import PlatformError
from smarthome_core.fields import Id

_MADE_ID = re.compile("[0-9a-f]{25}")  # No fixed part of a path looks like one.


class Lookups:
    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._by_collection = {
            route.path.rpartition("/")[0]: route
            for route in routes
            if isinstance(route, APIRoute) and is_lookup(route)
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        collection, _, wanted = scope["path"].rpartition("/")
        route = self._by_collection.get(collection)
        if route is None or scope.get("method") != "GET" or not _MADE_ID.fullmatch(wanted):
            await self._app(scope, receive, send)
            return
        scope["route"] = route
        try:
            found: BaseModel = await route.endpoint(wanted, await signed_in(HTTPConnection(scope)))
            response = Response(found.model_dump_json(by_alias=True), media_type="application/json")
        except PlatformError as refusal:
            response = problem_response(refusal)
        await response(scope, receive, send)


def is_lookup(route: APIRoute) -> bool:
    takes: list[Any] = [
        each.annotation for each in inspect.signature(route.endpoint).parameters.values()
    ]
    return route.methods == {"GET"} and route.path.endswith("}") and takes == [Id, Backend]
