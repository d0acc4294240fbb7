"""Writes a firmware image to the ESP32's spare partition, and gives it one trial start."""

# MicroPython has no pathlib, and its asyncio has its own TimeoutError.
# ruff: noqa: PTH107, PTH123, UP041
import asyncio
import binascii
import hashlib
import os

import config
import esp32
import machine

BLOCK = 4096
SILENCE_S = 30
MOST_REFUSALS = 4
TRIAL_FILE = "ota_trial"  # Names the partition that has yet to prove itself.


class Failed(Exception):
    """Trying this update again cannot help."""


def running():
    return esp32.Partition(esp32.Partition.RUNNING)


class Trial:
    """New firmware that does not reach the cloud in time is reset, and the bootloader goes back."""

    def __init__(self):
        self.timer = None
        try:
            with open(TRIAL_FILE) as file:
                on_trial = file.read() == running().info()[4]
        except OSError:
            return
        if on_trial:
            # A hardware timer also fires after the program has crashed.
            self.timer = machine.Timer(0)
            self.timer.init(
                mode=machine.Timer.ONE_SHOT,
                period=config.TRIAL_S * 1000,
                callback=lambda _: machine.reset(),
            )

    def passed(self):
        if self.timer:
            try:
                esp32.Partition.mark_app_valid_cancel_rollback()
            except OSError:
                print("This bootloader cannot roll back.")
            self.timer.deinit()
            self.timer = None
            os.remove(TRIAL_FILE)


def locate(url):
    """Return the host, the port and the path."""
    if "://" not in url:
        return config.HOST, config.PORT, "/" + url.lstrip("/")
    scheme, _, address, path = url.split("/", 3)
    secure = scheme == "https:"
    if secure != bool(config.CA_FILE):
        raise Failed("The image and the gateway must both use TLS, or neither.")
    host, _, port = address.partition(":")
    return host, int(port or (443 if secure else 80)), "/" + path


class Download:
    def __init__(self, offer, connect, hang_up):
        self.offer, self.connect, self.hang_up = offer, connect, hang_up
        try:
            self.partition = running().get_next_update()
        except OSError:
            raise Failed("The board has no spare partition.") from None
        if offer["size"] > self.partition.info()[3]:
            raise Failed("The image is larger than the partition.")
        self.written = 0
        self.digest = hashlib.sha256()
        self.refusals = 0

    async def run(self):
        host, port, path = locate(self.offer["url"])
        while self.written < self.offer["size"]:
            writer = None
            try:
                reader, writer = await asyncio.wait_for(self.connect(host, port), SILENCE_S)
                await asyncio.wait_for(self.ask(reader, writer, host, port, path), SILENCE_S)
                await self.copy(reader)
            except (OSError, EOFError, asyncio.TimeoutError) as problem:
                print("The download broke off:", repr(problem))
                await asyncio.sleep(0.5 + os.urandom(1)[0] / 64)
            finally:
                if writer:
                    await self.hang_up(writer)
        if binascii.hexlify(self.digest.digest()).decode() != self.offer["sha256"]:
            raise Failed("The image does not match its SHA-256.")

    async def ask(self, reader, writer, host, port, path):
        lines = [
            f"GET {path} HTTP/1.1",
            f"Host: {host}:{port}",
            f"Authorization: Bearer {config.TOKEN}",
            f"Range: bytes={self.written}-",
            "Connection: close",
        ]
        writer.write(("\r\n".join(lines) + "\r\n\r\n").encode())
        await writer.drain()
        status = (await reader.readline())[9:12].decode()
        if status != "206" and (status != "200" or self.written):
            if "" < status < "500" and status not in ("408", "429"):
                self.refusals += 1
            if self.refusals >= MOST_REFUSALS:
                raise Failed(f"The download was refused with HTTP {status}.")
            raise OSError("HTTP " + status)
        while (await reader.readline()).strip():
            pass

    async def copy(self, reader):
        """Only whole blocks count, so a broken transfer goes on from the start of one."""
        while left := self.offer["size"] - self.written:
            block = await asyncio.wait_for(reader.readexactly(min(left, BLOCK)), SILENCE_S)
            try:
                padded = block + b"\xff" * (BLOCK - len(block))
                self.partition.writeblocks(self.written // BLOCK, padded)
            except OSError:
                raise Failed("The flash cannot be written.") from None
            self.digest.update(block)
            self.written += len(block)

    def restart(self):
        with open(TRIAL_FILE, "w") as file:
            file.write(self.partition.info()[4])
        try:
            self.partition.set_boot()
        except OSError:
            raise Failed("The image is not an application for this chip.") from None
        machine.reset()
