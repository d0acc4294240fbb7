"""A cheaper way into every route of the API.

FastAPI passes each request through four layers of middleware, tries each route in turn, and works
out the endpoint's arguments anew. Together that costs more than the call on the bus. This serves
only valid requests and leaves the rest to FastAPI, so every refusal of bad input is its own.
"""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_args
from urllib.parse import parse_qsl

import pydantic_core
from fastapi import FastAPI, params
from fastapi.datastructures import DefaultPlaceholder
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

RESPONSE_MODEL = "response_model"
"""In the scope of a precompiled route. Its endpoint may return JSON of this type, as `bytes`."""

Dependency = Callable[[Request], Awaitable[Any]]


class Unsupported(Exception):
    """The route uses something that only FastAPI knows."""


class PrecompiledRoute:
    """Knows path parameters, a query model, a JSON `body`, and dependencies on the connection."""

    def __init__(self, route: APIRoute) -> None:
        if not _is_plain(route):
            raise Unsupported
        self.route = route
        self._status = route.status_code or 200
        self._dump = TypeAdapter(route.response_model).serializer.to_json
        self._path: list[tuple[str, int, Callable[[str], Any]]] = []
        self._query: tuple[str, type[BaseModel]] | None = None
        self._body: Callable[[Any], Any] | None = None
        self._dependencies: dict[str, Dependency] = {}
        segments = route.path.split("/")
        for name, parameter in inspect.signature(route.endpoint).parameters.items():
            kind, *markers = get_args(parameter.annotation) or (None,)
            marker = next(reversed(markers), None)
            if f"{{{name}}}" in segments:
                validate = TypeAdapter(parameter.annotation).validator.validate_python
                self._path.append((name, segments.index(f"{{{name}}}"), validate))
            elif isinstance(marker, params.Query) and _is_flat_model(kind):
                self._query = (name, kind)
            elif isinstance(marker, params.Depends) and (take := _of_connection(marker)):
                self._dependencies[name] = take
            elif name == "body":
                self._body = TypeAdapter(parameter.annotation).validator.validate_python
            else:
                raise Unsupported

    async def read_arguments(self, request: Request, segments: list[str]) -> dict[str, Any] | None:
        """`None` if any of them is not valid."""
        body = await _read_body(request) if self._body else b""
        try:
            arguments = {name: validate(segments[at]) for name, at, validate in self._path}
            if self._query:
                name, model = self._query
                query = request.scope["query_string"].decode("latin-1")
                pairs = parse_qsl(query, keep_blank_values=True) if query else ()
                arguments[name] = model.model_validate(dict(pairs))
            if self._body:
                if request.headers.get("content-type", "").partition(";")[0] != "application/json":
                    return None
                arguments["body"] = self._body(pydantic_core.from_json(body))
        except ValueError:
            return None
        return arguments

    async def respond(self, request: Request, arguments: dict[str, Any]) -> Response:
        request.scope[RESPONSE_MODEL] = self.route.response_model
        for name, dependency in self._dependencies.items():
            arguments[name] = await dependency(request)
        result = await self.route.endpoint(**arguments)
        if isinstance(result, Response):
            return result
        if self._status == 204:
            result = b""
        elif not isinstance(result, bytes):
            result = self._dump(result, by_alias=True)
        return Response(result, self._status, media_type="application/json")


class Router:
    """Wraps an application, and finds a route by the fixed segments of its path."""

    def __init__(self, api: FastAPI) -> None:
        self._api = api
        self._routes: dict[tuple[str, ...], PrecompiledRoute | None] = {}
        masks: set[tuple[bool, ...]] = set()
        for route in api.routes:
            if isinstance(route, APIRoute):
                segments = route.path.split("/")
                masks.add(mask := tuple(each.startswith("{") for each in segments))
                for method in route.methods or ():
                    self._routes.setdefault(_key(method, segments, mask), _precompiled(route))
        self._masks: dict[int, list[tuple[bool, ...]]] = {}
        """By the length of a path: the ways in which routes place parameters in it."""
        for mask in sorted(masks):
            self._masks.setdefault(len(mask), []).append(mask)

    def find(self, method: str, segments: list[str]) -> PrecompiledRoute | None:
        for mask in self._masks.get(len(segments), ()):
            if (key := _key(method, segments, mask)) in self._routes:
                return self._routes[key]
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        segments = scope["path"].split("/")
        if "" in segments[1:] or not (found := self.find(scope.get("method", ""), segments)):
            return await self._api(scope, receive, send)
        scope["app"], scope["route"] = self._api, found.route
        request = Request(scope, receive)
        try:
            arguments = await found.read_arguments(request, segments)
            response = None if arguments is None else await found.respond(request, arguments)
        except Exception as error:
            handlers: dict[Any, Any] = self._api.exception_handlers
            kind = next(each for each in type(error).__mro__ if each in handlers)
            await (await handlers[kind](request, error))(scope, receive, send)
            if kind is Exception:
                raise  # The server logs it.
            return None
        if response is None:
            return await self._api(scope, with_body_of(request), send)
        return await response(scope, receive, send)


def _precompiled(route: APIRoute) -> PrecompiledRoute | None:
    try:
        return PrecompiledRoute(route)
    except Unsupported:
        return None


def _is_plain(route: APIRoute) -> bool:
    filters = (
        route.response_model_include,
        route.response_model_exclude,
        route.response_model_exclude_unset,
        route.response_model_exclude_defaults,
        route.response_model_exclude_none,
        not route.response_model_by_alias,
    )
    return (
        inspect.iscoroutinefunction(route.endpoint)
        and isinstance(route.response_class, DefaultPlaceholder)
        and not route.dependencies
        and not any(filters)
    )


def _is_flat_model(kind: Any) -> bool:
    """A list in a query is a repeated parameter, which a dictionary would lose."""
    is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
    return is_model and "'array'" not in str(kind.model_json_schema())


def _of_connection(depends: params.Depends) -> Dependency | None:
    take = depends.dependency
    if not inspect.iscoroutinefunction(take):
        return None
    return take if [*inspect.signature(take).parameters] == ["connection"] else None


def _key(method: str, segments: list[str], mask: tuple[bool, ...]) -> tuple[str, ...]:
    return method, *["{}" if free else each for each, free in zip(segments, mask, strict=True)]


async def _read_body(request: Request) -> bytes:
    try:
        return await request.body()
    except ClientDisconnect:
        raise HTTPException(400, "The body ended early.") from None


def with_body_of(request: Request) -> Receive:
    """A `receive` that starts again, since the body may have been read."""
    has_replayed = False

    async def receive() -> Message:
        nonlocal has_replayed
        if has_replayed:
            return await request.receive()
        has_replayed = True
        return {"type": "http.request", "body": await request.body()}

    return receive
