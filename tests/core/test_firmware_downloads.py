"""How a web replica shares itself among downloads."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from frontend_api.firmware.downloads import SLICE_BYTES, Downloads
from frontend_api.firmware.places import Places
from smarthome_core.errors import NotFound, TooMany, Unavailable
from smarthome_core.messages.firmware import CHUNK_BYTES, Chunk, Image
from smarthome_core.settings import Settings


def image_of(maker):
    return Image(id=maker, fleet_id=maker, type="plug", version="1", size=CHUNK_BYTES, sha256="")


def node_with(call):
    bus = SimpleNamespace(caller=SimpleNamespace(call=call))
    return SimpleNamespace(bus=bus, settings=Settings(), draining=False)


async def test_a_crowd_fetches_a_chunk_once_and_another_maker_does_not_wait_behind_it():
    fetched, served = [], []

    async def fetch(call):
        fetched.append(call.firmware_id)
        return Chunk(content=bytes(CHUNK_BYTES))

    async def read(maker):
        assert len(await downloads.read(image_of(maker), 0, CHUNK_BYTES)) == SLICE_BYTES
        served.append(maker)

    downloads = Downloads(node_with(fetch))
    await asyncio.gather(*map(read, ["large"] * 50 + ["small"]))
    assert fetched == ["large", "small"]
    assert served.index("small") < 5


async def test_a_fetch_outlasts_an_outage_and_a_failure_is_not_remembered():
    failures = [Unavailable("A failover."), NotFound("Gone.")]

    async def fetch(_call):
        if failures:
            raise failures.pop(0)
        return Chunk(content=b"abc")

    downloads = Downloads(node := node_with(fetch))
    with pytest.raises(NotFound):
        await downloads.read(image_of("a"), 0, 3)
    assert await downloads.read(image_of("a"), 1, 3) == b"bc"
    node.draining = True
    with pytest.raises(Unavailable, match="stopping"):
        await downloads.read(image_of("a"), 0, 3)


def test_places_are_bounded_for_a_token_a_maker_and_all_and_come_back():
    places = Places("downloads", in_all=3, per_maker=2, per_token=1)
    for _ in range(2):
        with contextlib.ExitStack() as held:
            for taken, refused, error in (
                (("a", "1"), ("a", "1"), TooMany),
                (("a", "2"), ("a", "3"), Unavailable),
                (("b", "3"), ("c", "4"), Unavailable),
            ):
                held.enter_context(places.take(*taken))
                with pytest.raises(error):
                    held.enter_context(places.take(*refused))
