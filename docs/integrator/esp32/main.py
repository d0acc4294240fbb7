"""A relay and a DHT22 on an ESP32, in MicroPython 1.23 or later. It needs no other library.

Add a device of the type `generic`, put its token in config.py, and copy the .py files to the board.
"""

import asyncio
import binascii
import json
import os
import struct

import config
import dht
import machine
import network
import ota

trial = ota.Trial()  # First, so that it covers whatever goes wrong below.

VERSION = "1.0.0"
PROPERTIES = [
    {"key": "on", "kind": "boolean", "name": "Relay", "writable": True},
    {"key": "temperature", "kind": "number", "unit": "°C"},
    {"key": "humidity", "kind": "number", "unit": "%"},
]
MAX_UNANSWERED = 100
SILENCE_S = 40  # The gateway pings a quiet device long before this.
TEXT, CLOSE, PING, PONG = 1, 8, 9, 10
FINAL_CLOSE_CODES = (4001, 4003)


class Unwelcome(Exception):
    """Connecting again cannot help."""


class WebSocket:
    """Enough of RFC 6455 for the gateway, which never splits a message."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.writing = asyncio.Lock()

    async def shake_hands(self):
        key = binascii.b2a_base64(os.urandom(16)).decode().strip()
        lines = [
            "GET /device HTTP/1.1",
            f"Host: {config.HOST}:{config.PORT}",
            f"Authorization: Bearer {config.TOKEN}",
            "Connection: Upgrade",
            "Upgrade: websocket",
            "Sec-WebSocket-Version: 13",
            f"Sec-WebSocket-Key: {key}",
        ]
        await self.write(("\r\n".join(lines) + "\r\n\r\n").encode())
        status = await self.reader.readline()
        if b" 401 " in status:
            raise Unwelcome("The token is unknown.")
        if b" 101 " not in status:
            raise OSError(status)
        while (await self.reader.readline()).strip():
            pass

    async def write(self, data):
        async with self.writing:
            self.writer.write(data)
            await self.writer.drain()

    async def send(self, payload, kind=TEXT):
        size, mask = len(payload), os.urandom(4)
        length = bytes([128 | size]) if size < 126 else struct.pack(">BH", 128 | 126, size)
        masked = bytes(byte ^ mask[at % 4] for at, byte in enumerate(payload))
        await self.write(bytes([128 | kind]) + length + mask + masked)

    async def receive(self):
        """Return the next message, or None if the frame was only a ping."""
        first, size = await self.reader.readexactly(2)
        if size == 126:
            size = struct.unpack(">H", await self.reader.readexactly(2))[0]
        payload = await self.reader.readexactly(size) if size else b""
        if first & 15 == PING:
            await self.send(payload, PONG)
        elif first & 15 == CLOSE:
            if payload and struct.unpack(">H", payload[:2])[0] in FINAL_CLOSE_CODES:
                raise Unwelcome("The token was replaced, or another device uses it.")
            raise OSError("The gateway is restarting.")
        return json.loads(payload.decode()) if first & 15 == TEXT else None


class Device:
    def __init__(self):
        self.relay = machine.Pin(config.RELAY_PIN, machine.Pin.OUT, value=0)
        self.sensor = dht.DHT22(machine.Pin(config.SENSOR_PIN))
        self.boot = binascii.hexlify(os.urandom(8)).decode()
        self.seq = 0
        self.unanswered = []  # the params of reports, oldest first
        self.news = asyncio.Event()
        self.command_seq = 0
        self.last_answer = {"id": None}
        self.device_id = None
        self.firmware = None  # the params that say what runs and how an update is going
        self.firmware_seq = 0
        self.firmware_answered = asyncio.Event()
        self.firmware_error = None
        self.update_id = self.updating = None
        self.tell_firmware()

    def greeted(self, hello):
        if self.device_id not in (None, hello["device_id"]):
            # Claimed or released. What was measured for the last owner is not for the next.
            self.unanswered, self.command_seq = [], 0
            self.report_relay()
            self.measure()
        self.device_id = hello["device_id"]

    def report(self, state):
        # No `ts`: the board's 32-bit floats cannot hold Unix time to the minute.
        self.seq += 1
        self.unanswered.append({"state": state, "boot": self.boot, "seq": self.seq})
        self.unanswered = self.unanswered[-MAX_UNANSWERED:]
        self.news.set()

    def report_relay(self):
        self.report({"on": bool(self.relay.value())})

    def measure(self):
        try:
            self.sensor.measure()
            temperature, humidity = self.sensor.temperature(), self.sensor.humidity()
            self.report({"temperature": round(temperature, 1), "humidity": round(humidity, 1)})
        except Exception as error:  # The driver raises a bare Exception for a bad checksum.
            print("The sensor failed:", error)

    async def keep_measuring(self):
        self.report_relay()
        while True:
            self.measure()
            await asyncio.sleep(config.REPORT_EVERY_S)

    def tell_firmware(self, **update):
        self.firmware = {"version": VERSION, "boot": self.boot}
        if update:
            self.firmware["update"] = dict(update, id=self.update_id)
        self.firmware_seq += 1
        self.firmware_answered.clear()
        self.news.set()

    def offered(self, offer):
        """An offer is repeated until it is taken, so one at a bad time can be ignored."""
        if not self.updating and offer["version"] != VERSION:
            self.update_id = offer["id"]
            self.updating = asyncio.create_task(self.update(offer))

    async def update(self, offer):
        try:
            download = ota.Download(offer, connect, hang_up)
            self.tell_firmware(state="downloading")
            await download.run()
            # Without this on record, the cloud could not tell a roll-back from a power cut.
            self.tell_firmware(state="installing")
            await self.firmware_answered.wait()
            if not self.firmware_error:
                download.restart()
        except Exception as reason:
            self.tell_firmware(state="failed", message=str(reason)[:200] or "The update failed.")
            await self.firmware_answered.wait()
        self.tell_firmware()
        self.updating = None

    def obey(self, command):
        """Return the answer. A repeat gets it again; a command older than the last gets none."""
        params = command["params"]
        if command["id"] != self.last_answer["id"]:
            if params["seq"] <= self.command_seq:
                return None
            self.command_seq = params["seq"]
            self.relay.value(params["state"]["on"])
            state = {"on": bool(self.relay.value())}
            self.last_answer = {"id": command["id"], "result": {"state": state}}
        return self.last_answer

    async def keep_sending(self, socket):
        sent = told = 0  # On a new connection all that is unanswered goes again, in order.
        while True:
            self.news.clear()
            if told != self.firmware_seq:
                told = self.firmware_seq
                await socket.send(frame(id=f"f{told}", method="firmware", params=self.firmware))
            for params in [each for each in self.unanswered if each["seq"] > sent]:
                sent = params["seq"]
                await socket.send(frame(id=sent, method="report", params=params))
            await self.news.wait()

    async def converse(self, socket):
        await asyncio.wait_for(socket.shake_hands(), SILENCE_S)
        while not (hello := await asyncio.wait_for(socket.receive(), SILENCE_S)):
            pass
        self.greeted(hello["params"])
        await socket.send(frame(id="self", method="describe", params={"properties": PROPERTIES}))
        sender = asyncio.create_task(self.keep_sending(socket))
        try:
            while True:
                message = await asyncio.wait_for(socket.receive(), SILENCE_S) or {}
                if message.get("method") == "set":
                    if answer := self.obey(message):
                        await socket.send(frame(**answer))
                elif message.get("method") == "update":
                    self.offered(message["params"])
                elif "method" not in message and "id" in message:
                    self.settle(message)
        finally:
            sender.cancel()

    def settle(self, response):
        if error := response.get("error"):
            if error["data"]["retry"]:
                raise OSError(error["message"])
            print("Refused:", error["message"])
        if response["id"] == f"f{self.firmware_seq}":
            # Firmware whose version is refused could never be updated again.
            if not error or error["data"]["code"] == "unknown_method":
                trial.passed()
            self.firmware_error = error
            self.firmware_answered.set()
        self.unanswered = [each for each in self.unanswered if each["seq"] != response["id"]]


def frame(**fields):
    return json.dumps(dict(fields, jsonrpc="2.0")).encode()


async def connect(host, port):
    wifi = network.WLAN(network.STA_IF)
    wifi.active(True)
    if not wifi.isconnected():
        wifi.disconnect()
        wifi.connect(config.WIFI_NAME, config.WIFI_PASSWORD)
        while not wifi.isconnected():
            await asyncio.sleep(0.2)
    tls = None
    if config.CA_FILE:
        import ssl

        import ntptime

        ntptime.settime()  # Certificates have dates.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_verify_locations(cafile=config.CA_FILE)
    return await asyncio.open_connection(host, port, ssl=tls)


async def main():
    device = Device()
    measuring = asyncio.create_task(device.keep_measuring())
    while True:
        socket = None
        try:
            socket = WebSocket(
                *await asyncio.wait_for(connect(config.HOST, config.PORT), SILENCE_S)
            )
            await device.converse(socket)
        except Unwelcome as reason:
            measuring.cancel()
            print(reason)
            return
        except Exception as problem:  # Nobody is there to restart the board.
            print("No connection:", repr(problem))
        if socket:
            await hang_up(socket.writer)
        # At random, so that the devices of a gateway that died do not all return at once.
        await asyncio.sleep(0.2 + os.urandom(1)[0] / 128)


async def hang_up(writer):
    try:
        writer.close()
        await writer.wait_closed()
    except OSError as problem:
        print("Closed badly:", repr(problem))


asyncio.run(main())
