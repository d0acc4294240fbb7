"""The bridge's link to MQTT, against a scripted broker that answers at a chosen moment."""

import asyncio
import logging

import pytest

from smarthome.bridges.zigbee2mqtt.broker import Broker, stay_subscribed
from smarthome_core.tasks import cancel_all

CONNACK = b"\x20\x02\x00\x00"


async def read_packet(reader):
    """Return what follows the header. These packets are short, so their length is one byte."""
    _, length = await reader.readexactly(2)
    return await reader.readexactly(length)


@pytest.fixture
async def subscribing():
    """A link that waits for its SUBACK, and a function that sends it."""
    accepted = asyncio.Queue()
    async with await asyncio.start_server(
        lambda *ends: accepted.put_nowait(ends), "127.0.0.1", 0
    ) as server:
        url = f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        broker = Broker.at(url, "zigbee2mqtt", None, None, None)
        link = asyncio.create_task(stay_subscribed(broker, network=None))
        reader, writer = await accepted.get()
        await read_packet(reader)
        writer.write(CONNACK)
        packet_id = (await read_packet(reader))[:2]
        yield link, lambda: writer.write(b"\x90\x03" + packet_id + b"\x01")
        await cancel_all([link])
        writer.close()


@pytest.mark.parametrize("loop_turns", range(8))
async def test_stopping_just_before_the_suback_logs_no_error(subscribing, loop_turns, caplog):
    link, send_suback = subscribing
    link.cancel()
    for _ in range(loop_turns):
        await asyncio.sleep(0)
    send_suback()
    with pytest.raises(asyncio.CancelledError):
        await link
    assert [each.message for each in caplog.records if each.levelno >= logging.WARNING] == []


async def test_a_silent_broker_does_not_hold_up_the_stop(subscribing):
    link, _ = subscribing
    async with asyncio.timeout(5):
        await cancel_all([link])
    assert link.cancelled()
