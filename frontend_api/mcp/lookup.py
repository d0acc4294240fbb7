"""What one request's token may see, found by name."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from starlette.requests import HTTPConnection

from frontend_api.backend import Client, app_url
from frontend_api.mcp.naming import MAX_CANDIDATES, Named, Unclear, pick
from smarthome_core import clock
from smarthome_core.errors import Forbidden, NotFound, PlatformError
from smarthome_core.fields import State
from smarthome_core.messages.base import Call, Page, PageQuery
from smarthome_core.messages.devices import Device, ListDevices
from smarthome_core.messages.homes import Home, ListHomes, ListRooms, Room
from smarthome_core.messages.scenes import ListScenes, Scene

MAX_HOMES_SEARCHED = 10
WAIT_S = 4.0
# HAProxy gives a request 10 s, and then tries another replica.
LATEST_ANSWER_S = 8.0
LAST_LOOK_S = 1.0

Item = TypeVar("Item")


@dataclass(frozen=True)
class Located:
    device: Device
    home: Home
    room: str | None

    @property
    def named(self) -> Named["Located"]:
        device = self.device
        return Named(self, device.id, device.name, device.type, self.room, self.home.name)


class Lookup:
    """Each list is the answer to an ordinary call, so it holds only what the token may see."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.call = client.call
        self._started_at = time.monotonic()
        self._rooms: dict[str, list[Room]] = {}

    @property
    def app_url(self) -> str:
        return app_url(HTTPConnection(self.client.scope))

    def wait_until(self) -> float:
        """How long to wait for devices from now, in monotonic time."""
        return min(time.monotonic() + WAIT_S, self._started_at + LATEST_ANSWER_S)

    async def all_of(self, call: Callable[[PageQuery], Call[Page[Item]]]) -> list[Item]:
        return [item async for items in self.client.pages(call, 1000) for item in items]

    async def all_homes(self) -> list[Home]:
        """With the buildings, which have devices of their own."""
        homes, buildings = await asyncio.gather(
            self.all_of(lambda page: ListHomes(page=page)),
            self.all_of(lambda page: ListHomes(page=page, kind="building")),
        )
        return homes + buildings

    async def homes(self, said: str | None, most: int = MAX_HOMES_SEARCHED) -> list[Home]:
        """The one that was named, or else all."""
        homes = await self.all_homes()
        named = [Named(each, each.id, each.name) for each in homes]
        if said:
            return [pick("home", said, named)]
        if len(homes) > most:
            message = f"This token has {len(homes)} homes. Say which in `home`. Nothing was done."
            raise Unclear(message, "home_needed", named[:MAX_CANDIDATES])
        return homes

    async def home(self, said: str | None) -> Home:
        if not (homes := await self.homes(said, most=1)):
            raise NotFound("This token has no home.")
        return homes[0]

    async def rooms(self, home: Home) -> list[Room]:
        if home.id not in self._rooms:
            rooms = await self.all_of(lambda page: ListRooms(home_id=home.id, page=page))
            self._rooms[home.id] = rooms
        return self._rooms[home.id]

    async def devices(self, homes: list[Home]) -> list[Located]:
        async def of_home(home: Home) -> list[Located]:
            devices = await self.all_of(lambda page: ListDevices(home_id=home.id, page=page))
            has_rooms = any(each.room_id for each in devices)
            rooms = {each.id: each.name for each in await self.rooms(home)} if has_rooms else {}
            return [Located(each, home, rooms.get(each.room_id or "")) for each in devices]

        return await in_each(homes, of_home)

    async def device(self, said: str, home: str | None) -> Located:
        return pick_device(said, await self.devices(await self.homes(home)))

    async def states_after(self, home: Home) -> dict[str, State]:
        """By device id. Something has been done, so a look that fails must not seem to undo it."""
        with contextlib.suppress(PlatformError, TimeoutError):
            async with asyncio.timeout(LAST_LOOK_S):
                return {each.device.id: each.device.state for each in await self.devices([home])}
        return {}

    async def scenes(self, homes: list[Home]) -> list[Named[Scene]]:
        async def of_home(home: Home) -> list[Named[Scene]]:
            scenes = await self.all_of(lambda page: ListScenes(home_id=home.id, page=page))
            return [Named(each, each.id, each.name, "scene", home=home.name) for each in scenes]

        return await in_each(homes, of_home)


async def in_each(homes: list[Home], load: Callable[[Home], Awaitable[list[Item]]]) -> list[Item]:
    return [item for of_home in await asyncio.gather(*map(load, homes)) for item in of_home]


def lacking(what: str, homes: list[Home]) -> str | None:
    """Says why `what` is missing in these homes, so that nobody concludes that there is none."""
    names = ", ".join(f"“{each.name}”" for each in homes if each.view.device_ids is not None)
    return (
        f"In {names} this token is limited to some devices, so it has no {what}." if names else None
    )


def require_whole(what: str, homes: list[Home]) -> None:
    """Refuse unless the token sees all of at least one."""
    if homes and all(each.view.device_ids is not None for each in homes):
        raise Forbidden(f"{lacking(what, homes)} Nothing was done.", code="limited_access")


def pick_device(said: str, among: list[Located]) -> Located:
    return pick("device", said, [each.named for each in among])


def now_in(home: Home) -> datetime:
    return datetime.fromtimestamp(clock.now(), UTC).astimezone(ZoneInfo(home.timezone))


def local(at: datetime, home: Home) -> str:
    return at.astimezone(ZoneInfo(home.timezone)).isoformat(timespec="seconds")


def instant(given: datetime, home: Home) -> datetime:
    """A time without an offset is the home's."""
    return given if given.tzinfo else given.replace(tzinfo=ZoneInfo(home.timezone))
