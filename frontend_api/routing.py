"""Cheaper routing for the whole API, through two extension points of FastAPI.

FastAPI tries each route in turn, and works out an endpoint's arguments anew for every request.
Together that costs more than the call on the bus. Both shortcuts here serve only valid requests
and leave the rest to FastAPI, so every refusal is its own.
"""

import inspect
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, get_args

from fastapi import params
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Match
from starlette.types import Receive, Scope, Send

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
Reader = Callable[[Request], Coroutine[Any, Any, Any]]


class RouteIndex(BaseRoute):
    """Goes first in a router's list, and finds a route by the fixed segments of its path."""

    def __init__(self, routes: Iterable[BaseRoute]) -> None:
        self._routes: dict[tuple[str, ...], APIRoute] = {}
        masks: set[tuple[bool, ...]] = set()
        for route in routes:
            if isinstance(route, APIRoute):
                segments = route.path.split("/")
                masks.add(mask := tuple(each.startswith("{") for each in segments))
                for method in route.methods or ():
                    self._routes.setdefault(_key(method, segments, mask), route)
        self._masks: dict[int, list[tuple[bool, ...]]] = {}
        """By the length of a path: the ways in which routes place parameters in it."""
        for mask in sorted(masks):
            self._masks.setdefault(len(mask), []).append(mask)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        segments = scope["path"].split("/")
        for mask in self._masks.get(len(segments), ()):
            if route := self._routes.get(_key(scope.get("method", ""), segments, mask)):
                return route.matches(scope)
        return Match.NONE, {}

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        await scope["route"].handle(scope, receive, send)


def _key(method: str, segments: list[str], mask: tuple[bool, ...]) -> tuple[str, ...]:
    return method, *["{}" if free else each for each, free in zip(segments, mask, strict=True)]


class PrecompiledRoute(APIRoute):
    """Decides once how to read each argument of its endpoint.

    It knows path parameters, a query model, a JSON `body`, and dependencies that take only the
    connection. An endpoint with any other argument is served by FastAPI's own handler.
    """

    def get_route_handler(self) -> Handler:
        general = super().get_route_handler()
        readers: dict[str, Reader] = {}
        dependencies: dict[str, Reader] = {}
        for name, parameter in inspect.signature(self.endpoint).parameters.items():
            marker = next(reversed(get_args(parameter.annotation)), None)
            if name in self.param_convertors:
                readers[name] = _path_reader(name, TypeAdapter(parameter.annotation))
            elif isinstance(marker, params.Query):
                readers[name] = _query_reader(TypeAdapter(get_args(parameter.annotation)[0]))
            elif isinstance(marker, params.Depends) and (take := _of_connection(marker)):
                dependencies[name] = take
            elif name == "body":
                readers[name] = _body_reader(TypeAdapter(parameter.annotation))
            else:
                return general
        result_type = TypeAdapter(self.response_model)
        status = self.status_code or 200

        async def handle(request: Request) -> Response:
            try:
                arguments = {name: await read(request) for name, read in readers.items()}
            except ValueError:
                return await general(request)
            for name, dependency in dependencies.items():
                arguments[name] = await dependency(request)
            result = await self.endpoint(**arguments)
            if isinstance(result, Response):
                return result
            content = b"" if status == 204 else result_type.dump_json(result, by_alias=True)
            return Response(content, status, media_type="application/json")

        return handle


def _of_connection(depends: params.Depends) -> Reader | None:
    take = depends.dependency
    if not inspect.iscoroutinefunction(take):
        return None
    return take if [*inspect.signature(take).parameters] == ["connection"] else None


def _path_reader(name: str, adapter: TypeAdapter[Any]) -> Reader:
    async def read(request: Request) -> Any:
        return adapter.validate_python(request.path_params[name])

    return read


def _query_reader(adapter: TypeAdapter[Any]) -> Reader:
    async def read(request: Request) -> Any:
        return adapter.validate_python(dict(request.query_params))

    return read


def _body_reader(adapter: TypeAdapter[Any]) -> Reader:
    async def read(request: Request) -> Any:
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            raise ValueError("FastAPI knows the other media types.")
        try:
            return adapter.validate_python(await request.json())
        except ClientDisconnect:
            raise HTTPException(400, "body: ended early") from None

    return read
