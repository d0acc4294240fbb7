"""An MQTT client that sends just what a test says, and shows each packet that comes."""

import asyncio
import json
import secrets
from dataclasses import dataclass

from support.waiting import TIMEOUT_S, eventually

CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP = 2, 3, 4, 5, 6, 7
SUBACK, UNSUBACK, PINGRESP, DISCONNECT = 9, 11, 13, 14


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(value):
    data = value.encode() if isinstance(value, str) else value
    return len(data).to_bytes(2) + data


def packet(header, body=b""):
    return bytes([header]) + varint(len(body)) + body


def _properties(version, encoded):
    return varint(len(encoded)) + encoded if version == 5 else b""


def connect_packet(
    password, client_id="", *, version=5, clean=True, keep_alive=0, properties=b"", will=None
):
    """A will is its topic, payload, QoS, retain flag and properties."""
    flags, payload = 0xC0 | clean << 1, field(client_id)
    if will:
        flags |= 4 | will[2] << 3 | will[3] << 5
        payload += _properties(version, will[4]) + field(will[0]) + field(will[1])
    head = field("MQTT") + bytes([version, flags]) + keep_alive.to_bytes(2)
    return packet(
        0x10, head + _properties(version, properties) + payload + field("u") + field(password)
    )


def publish_packet(topic, payload, qos=0, packet_id=1, *, version=5, retain=False, properties=b""):
    if not isinstance(payload, bytes):
        payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    head = field(topic) + (packet_id.to_bytes(2) if qos else b"") + _properties(version, properties)
    return packet(0x30 | qos << 1 | retain, head + payload)


def subscribe_packet(filters, options=0, *, version=5, properties=b""):
    body = b"".join(field(each) + bytes([options]) for each in filters)
    return packet(0x82, b"\0\1" + _properties(version, properties) + body)


def seconds(code, value):
    return bytes([code]) + value.to_bytes(4)


@dataclass
class Received:
    topic: str
    payload: bytes
    qos: int
    retain: bool
    dup: bool
    packet_id: int
    properties: bytes


class Client:
    def __init__(self, reader, writer, version):
        self.reader, self.writer, self.version = reader, writer, version
        self._unread = []
        self._packet_id = 0

    def send(self, data):
        self.writer.write(data)

    async def read(self):
        """The next packet's header and body, or `None` once it is closed."""
        try:
            async with asyncio.timeout(TIMEOUT_S):
                header, size = (await self.reader.readexactly(1))[0], 0
                for shift in range(0, 28, 7):
                    byte = (await self.reader.readexactly(1))[0]
                    size |= (byte & 127) << shift
                    if byte < 128:
                        return header, await self.reader.readexactly(size)
        except (asyncio.IncompleteReadError, ConnectionError):
            return None

    async def expect(self, kind):
        """The body of the next packet of this kind. Others are kept for later."""
        while not (found := [each for each in self._unread if each[0] >> 4 == kind]):
            self._unread.append(await self.read())
            assert self._unread[-1], f"closed before a packet of type {kind}: {self._unread}"
        self._unread.remove(found[0])
        self.header = found[0][0]
        return found[0][1]

    async def closed(self):
        """The reason of its DISCONNECT, if it got one."""
        while each := await self.read():
            self._unread.append(each)
        return next((body[0] for header, body in self._unread if header >> 4 == DISCONNECT), None)

    async def publish(self, topic, payload, qos=1, **more):
        """Return the reason in the answer."""
        self._packet_id += 1
        self.send(
            publish_packet(topic, payload, qos, self._packet_id, version=self.version, **more)
        )
        answer = await self.expect(PUBACK if qos == 1 else PUBREC) if qos else b""
        if qos == 2 and not answer[2:]:
            self.send(packet(0x62, answer[:2]))
            await self.expect(PUBCOMP)
        return answer[2] if answer[2:] else 0

    async def subscribe(self, *filters, options=0, properties=b""):
        self.send(subscribe_packet(filters, options, version=self.version, properties=properties))
        return list((await self.expect(SUBACK))[-len(filters) :])

    async def receive(self, *, acknowledges=True):
        body = await self.expect(PUBLISH)
        flags, at = self.header, 2 + int.from_bytes(body[:2])
        topic, qos, rest = body[2:at].decode(), flags >> 1 & 3, body[at:]
        packet_id, rest = (rest[:2], rest[2:]) if qos else (b"", rest)
        properties, rest = (
            (rest[1 : 1 + rest[0]], rest[1 + rest[0] :]) if self.version == 5 else (b"", rest)
        )
        if qos and acknowledges:
            self.send(packet(0x40 if qos == 1 else 0x50, packet_id))
            if qos == 2:
                self.send(packet(0x70, await self.expect(PUBREL)))
        flagged = (bool(flags & 1), bool(flags & 8))
        return Received(topic, rest, qos, *flagged, int.from_bytes(packet_id), properties)

    async def drain(self):
        """All that has come so far. A message of its own marks the end."""
        marker = f"$marker/{secrets.token_hex(4)}"
        await self.subscribe(marker, options=1)
        await self.publish(marker, b"")
        found = []
        while (each := await self.receive()).topic != marker:
            found.append(each)
        return found

    async def leave(self):
        self.send(packet(0xE0))
        await self.closed()

    def drop(self):
        self.writer.transport.abort()


async def open_socket(world, version=5, **options):
    streams = await asyncio.open_connection(*world.deployment.mqtt_address, **options)
    client = Client(*streams, version)
    world.cleanup.callback(client.drop)
    return client


async def connect(world, device, client_id="", *, version=5, **options):
    client = await open_socket(world, version)
    client.send(connect_packet(device["token"], client_id, version=version, **options))
    client.connack = await client.expect(CONNACK)
    assert client.connack[1] == 0, client.connack
    client.is_present = bool(client.connack[0])
    return client


async def announce_switch(client, name):
    """As ESPHome would."""
    config = {
        "name": name,
        "stat_t": f"{name}/state",
        "cmd_t": f"{name}/command",
        "avty_t": f"{name}/status",
        "dev": {"ids": name, "name": name},
    }
    await client.publish(f"homeassistant/switch/{name}/relay/config", config, retain=True)


async def child_of(person, device, **fields):
    async def found():
        devices = await person.items(f"/homes/{device['home_id']}/devices")
        wanted = {"hub_id": device["id"], **fields}
        return next((each for each in devices if wanted.items() <= each.items()), None)

    return await eventually(found)
