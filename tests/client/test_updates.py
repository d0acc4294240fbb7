"""Firmware updates in the device client, against a scripted gateway and image server."""

import asyncio
import hashlib
import io
import random

import pytest
from support.waiting import eventually

from smarthome.client import DeviceClient, DownloadFailed, HubClient, Refused, Rejected
from smarthome.client.download import image_address

IMAGE = random.Random(1).randbytes(200_000)


class ImageServer:
    """Follows its `script`, a step for each request, and then behaves."""

    def __init__(self):
        self.script, self.starts, self.url = [], [], ""

    async def answer(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        assert "authorization: bearer secret" in head
        start = int(head.partition("range: bytes=")[2].partition("-")[0] or 0)
        self.starts.append(start)
        step = self.script.pop(0) if self.script else None
        if step == "hang":
            await reader.read()
        elif isinstance(step, int):
            writer.write(f"HTTP/1.1 {step} No\r\nConnection: close\r\n\r\n".encode())
        else:
            status, body = (206, IMAGE[start:]) if start and step != "whole" else (200, IMAGE)
            writer.write(f"HTTP/1.1 {status} OK\r\nContent-Length: {len(body)}\r\n\r\n".encode())
            writer.write(body[:70_000] if step == "break" else body)
        writer.close()

    def offer(self, update_id="u1", **other):
        sha256 = hashlib.sha256(IMAGE).hexdigest()
        image = {"size": len(IMAGE), "sha256": sha256, "signature": "c2ln", "url": self.url}
        return {"method": "update", "params": {"id": update_id, "version": "2", **image, **other}}


@pytest.fixture
async def images():
    images = ImageServer()
    async with await asyncio.start_server(images.answer, "127.0.0.1", 0) as server:
        images.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/image"
        yield images


class Installer:
    def __init__(self, error=None):
        self.error = error
        self.installed = asyncio.Queue()

    async def __call__(self, update):
        await update.download(file := io.BytesIO())
        if self.error:
            raise self.error
        self.installed.put_nowait((update.id, update.signature, file.getvalue()))


async def until(session, state):
    """Acknowledge firmware reports up to the one with this state, and return that unanswered."""
    while True:
        message = await session.read()
        assert (message["method"], message["params"]["version"]) == ("firmware", "1")
        if message["params"].get("update", {}).get("state") == state:
            return message
        await session.write(id=message["id"], result={})


@pytest.mark.parametrize("kind", [DeviceClient, HubClient])
async def test_an_update_outlasts_faults_and_is_installed_once_on_record(gateway, images, kind):
    images.script = ["break", 503, 404, "break", "whole"]
    async with kind(gateway.url, "secret") as device:
        device.report_firmware("1", installer := Installer())
        first = await gateway.accept()
        await first.write(method="update", params={"id": "unreadable"})
        await first.write(**images.offer())
        await first.write(**images.offer())
        unanswered = await until(first, "installing")
        await first.socket.close(1012)
        second = await gateway.accept()
        assert await second.read() == unanswered
        assert installer.installed.empty()
        await second.write(id=unanswered["id"], result={})
        assert await installer.installed.get() == ("u1", "c2ln", IMAGE)
    assert images.starts == [0, 70_000, 70_000, 70_000, 140_000]


@pytest.mark.parametrize(
    ("offer", "script", "installer", "told"),
    [
        ({"sha256": "0" * 64}, [], Installer(), "does not match its SHA-256"),
        ({"size": 10}, [], Installer(), "larger than announced"),
        ({"size": len(IMAGE) + 1}, [], Installer(), "smaller than announced"),
        ({"url": "ftp://127.0.0.1/image"}, [], Installer(), "address"),
        ({}, [404] * 4, Installer(), "HTTP 404"),
        ({}, [], Installer(Refused("Badly signed.")), "Badly signed."),
        ({}, [], Installer(OSError("/home/private")), "while updating (OSError)."),
        ({}, [], None, "takes no updates"),
    ],
)
async def test_a_failure_is_told_with_its_reason(gateway, images, offer, script, installer, told):
    images.script = list(script)
    async with DeviceClient(gateway.url, "secret") as device:
        device.report_firmware("1", installer)
        session = await gateway.accept()
        await session.write(**images.offer(**offer))
        failure = await until(session, "failed")
        assert told in failure["params"]["update"]["message"]
        await session.write(id=failure["id"], result={})
        assert "update" not in (await session.read())["params"]


async def test_an_overtaken_or_withdrawn_update_is_not_installed_and_is_no_failure(gateway, images):
    images.script = ["hang"]
    async with DeviceClient(gateway.url, "secret") as device:
        device.report_firmware("1", installer := Installer())
        session = await gateway.accept()
        await session.write(**images.offer("u1"))
        await eventually(lambda: images.starts)
        await session.write(**images.offer("u2"))
        asked = await until(session, "installing")
        await session.write(id=asked["id"], error={"message": "Paused.", "data": {"retry": False}})
        assert "update" not in (await session.read())["params"]
        assert installer.installed.empty()
        await session.write(**images.offer("u2"))
        await session.write(id=(await until(session, "installing"))["id"], result={})
        assert (await installer.installed.get())[0] == "u2"


async def test_it_carries_on_at_a_gateway_that_knows_no_firmware_and_leaves_politely(gateway):
    async with DeviceClient(gateway.url, "secret") as device:
        told = device.report_firmware("1", Installer())
        old = await gateway.accept()
        asked = await old.read()
        unknown = {"message": "Not known.", "data": {"code": "unknown_method", "retry": False}}
        await old.write(id=asked["id"], error=unknown)
        with pytest.raises(Rejected):
            await told
        await device.send({"on": True})
        await old.write(id=(await old.read())["id"], result={})
        await device.flush()
        await old.socket.close(1012)
        upgraded = await gateway.accept()
        assert await upgraded.read() == asked
    await upgraded.socket.wait_closed()
    assert upgraded.socket.close_code == 1000


def test_an_image_is_found_from_the_gateways_address_and_never_with_less_protection():
    assert image_address("ws://example.com:8081/device", "/a?b") == "http://example.com:8081/a?b"
    assert image_address("wss://example.com/gw/device", "a") == "https://example.com/gw/a"
    with pytest.raises(DownloadFailed):
        image_address("wss://example.com/device", "http://example.com/a")
