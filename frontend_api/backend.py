"""How a route reaches the workers."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, cast

import orjson
from fastapi import Depends, Query
from starlette.requests import HTTPConnection
from starlette.types import Scope

from frontend_api.broadcasts import LevelBroadcasts
from frontend_api.credentials import token_of
from frontend_api.firmware.downloads import Downloads
from frontend_api.firmware.places import Places
from frontend_api.middleware import ETAG
from frontend_api.rate_limiter import MAX_WAIT_S, RateLimiter
from frontend_api.routing import RESPONSE_MODEL
from smarthome_core.addresses import origin_of
from smarthome_core.bus import wire
from smarthome_core.bus.wire import Context
from smarthome_core.command_outcomes import CommandOutcomes
from smarthome_core.editing import Editable
from smarthome_core.errors import Invalid, overloaded
from smarthome_core.live import LiveViews
from smarthome_core.messages.base import Call, Page, PageQuery, Result
from smarthome_core.node import Node

MAX_IDEMPOTENCY_KEY_LENGTH = 255
MAX_USER_AGENT_LENGTH = 300

Item = TypeVar("Item")


class Replica:
    """What this process's requests share. None of it is needed by the next request."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.rate_limiter = RateLimiter(node.settings.requests_per_s)
        node.bus.caller.on_account = lambda context, account: self.rate_limiter.set_account(
            _client_of(context), account
        )
        self.live_views = LiveViews(node.bus)
        self.outcomes = CommandOutcomes(node.bus)
        self.level_broadcasts = LevelBroadcasts(node.bus)
        self.downloads = Downloads(node)
        self.uploads = Places("uploads", in_all=100, per_maker=8, per_token=4)


@dataclass(slots=True)
class Client:
    """The bus, on behalf of one request."""

    replica: Replica
    context: Context
    scope: Scope

    async def call(self, call: Call[Result]) -> Result:
        return wire.result_of(call, await self._call_for_json(call))

    async def forward(self, call: Call[Result]) -> Result:
        """For a result that the route returns untouched: it may still be the worker's JSON."""
        json = await self._call_for_json(call)
        kind = call.result_type()
        if isinstance(kind, type) and issubclass(kind, Editable):
            self.scope[ETAG] = kind.etag_of(orjson.loads(json))
        if kind is not None and self.scope.get(RESPONSE_MODEL) == kind:
            return cast(Result, json)
        return wire.result_of(call, json)

    async def pages(
        self, listing: Callable[[PageQuery], Call[Page[Item]]], size: int
    ) -> AsyncIterator[list[Item]]:
        """The items of each page that has any."""
        cursor = None
        while True:
            page = await self.call(listing(PageQuery(limit=size, cursor=cursor)))
            if page.items:
                yield page.items
            if (cursor := page.next) is None:
                return

    async def call_through(self, gate: asyncio.Semaphore, call: Call[Result]) -> Result:
        """For a call that many clients make together. One that floods waits outside the gate."""
        async with self.replica.rate_limiter.admit(_client_of(self.context)) as waited_s:
            asked_at = time.monotonic() - waited_s
            try:
                async with asyncio.timeout(MAX_WAIT_S - waited_s):
                    await gate.acquire()
            except TimeoutError:
                raise overloaded() from None
            try:
                caller, waited_s = self.replica.node.bus.caller, time.monotonic() - asked_at
                json = await caller.call_for_client(call, self.context, waited_s)
            finally:
                gate.release()
        return wire.result_of(call, json)

    async def _call_for_json(self, call: Call[Any]) -> bytes:
        async with self.replica.rate_limiter.admit(_client_of(self.context)) as waited_s:
            return await self.replica.node.bus.caller.call_for_client(call, self.context, waited_s)


def app_url(connection: HTTPConnection) -> str:
    """For links. It ends in no slash."""
    replica: Replica = connection.app.state.replica
    return (replica.node.settings.public_url or str(connection.base_url)).rstrip("/")


def _client_of(context: Context) -> str:
    return f"token {context.token}" if context.token else f"address {origin_of(context.client_ip)}"


def _client_for(connection: HTTPConnection) -> Client:
    scope = connection.scope
    key = connection.headers.get("idempotency-key")
    if key is not None and not 0 < len(key) <= MAX_IDEMPOTENCY_KEY_LENGTH:
        raise Invalid(
            f"must be 1 to {MAX_IDEMPOTENCY_KEY_LENGTH} characters", field="Idempotency-Key"
        )
    context = Context(
        request_id=scope["request_id"],
        key=f"{scope['path']} {key}" if key else scope["request_id"],
        key_is_clients=key is not None,
        client_ip=scope["client"][0] if scope.get("client") else None,
        if_match=connection.headers.get("if-match"),
        expected_user=connection.headers.get("x-expected-user"),
    )
    return Client(scope["app"].state.replica, context, scope)


async def anonymous(connection: HTTPConnection) -> Client:
    client = _client_for(connection)
    client.context.user_agent = connection.headers.get("user-agent", "")[:MAX_USER_AGENT_LENGTH]
    return client


async def signed_in(connection: HTTPConnection) -> Client:
    """Only finds the token. The worker checks it, in the round trip that also answers."""
    client = _client_for(connection)
    client.context.token = token_of(connection, client.replica.node.settings)
    return client


Backend = Annotated[Client, Depends(signed_in)]
OpenBackend = Annotated[Client, Depends(anonymous)]
Paging = Annotated[PageQuery, Query()]
