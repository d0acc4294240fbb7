"""A hub: many children over one connection."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from smarthome.client.device import DeviceClient
from smarthome.client.orders import Orders, SetHandler
from smarthome.client.values import Properties, Value, as_json

_Sender = Callable[
    [Mapping[str, Value | None], float | None, Mapping[str, Any]], Awaitable[asyncio.Future[Any]]
]


@dataclass(frozen=True)
class Child:
    """Made by `HubClient.add_child`. Its reports share the hub's buffer."""

    key: str
    described: asyncio.Future[Any]
    """The cloud's answer to its description. You may ignore it."""
    _send: _Sender

    async def report(self, state: Mapping[str, Value | None], ts: float | None = None) -> None:
        await (await self.send(state, ts))

    async def send(
        self, state: Mapping[str, Value | None], ts: float | None = None, *, restored: bool = False
    ) -> asyncio.Future[Any]:
        """`restored` marks last known values: they enter no history and trigger nothing."""
        more = {"child": self.key, "restored": True} if restored else {"child": self.key}
        return await self._send(state, ts, more)


class HubClient(DeviceClient):
    """The connection of a device of the type `hub`. Each child takes its commands independently."""

    def __init__(self, url: str, token: str, **options: Any) -> None:
        """Takes the options of a `DeviceClient`."""
        super().__init__(url, token, **options)
        self._children: dict[str, Orders] = {}
        self._online: set[str] = set()

    def add_child(
        self, key: str, name: str, properties: Properties, *, on_set: SetHandler | None = None
    ) -> Child:
        """Create the child in the cloud, or bring the one with this `key` up to date.

        A new child is online. The key must never change, or its history stays with the old one.
        """
        self._running()
        params = as_json({"child": key, "name": name, "properties": properties})
        described = self._link.outbox.declare(f"child {key}", "describe", params)
        if key not in self._children:
            self._children[key] = Orders(on_set, self._link.clock)
            self._online.add(key)
        self._children[key].on_set = on_set
        self._declare_presence()
        return Child(key, described, self._send)

    def remove_child(self, key: str) -> None:
        """It goes offline, and keeps its history until a user deletes it."""
        self._children.pop(key, None)
        self._link.outbox.retract(f"child {key}")
        self._online.discard(key)
        self._declare_presence()

    def set_online(self, keys: Iterable[str]) -> None:
        """Name all the children that can be reached now. Commands for the others wait."""
        self._running()
        self._online = self._children.keys() & keys
        self._declare_presence()

    def _declare_presence(self) -> None:
        self._link.outbox.declare("presence", "presence", {"online": sorted(self._online)})

    async def _handle_set(self, params: dict[str, Any]) -> dict[str, Any] | None:
        if (key := params.get("child")) is None:
            return await super()._handle_set(params)
        # The cloud may not have heard yet. It sends the command again once the child is back.
        return await self._children[key].carry_out(params) if key in self._online else None
