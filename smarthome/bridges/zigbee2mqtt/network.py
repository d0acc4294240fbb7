"""A Zigbee network as a hub's children: MQTT messages in, reports out, and commands back."""

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import orjson

from smarthome.bridges.zigbee2mqtt.cache import CacheDetector
from smarthome.bridges.zigbee2mqtt.exposes import PUBLISHED, Features, in_turn
from smarthome.client import Child, HubClient, NoAnswer, Refused, State
from smarthome_core.fields import as_name
from smarthome_core.messages.sessions import MAX_CHILDREN

log = logging.getLogger(__name__)

DEVICE_LIST = "bridge/devices"
# Less than the cloud waits before it lets a newer command pass.
ECHO_TIMEOUT_S = 9.0
POLL_INTERVAL_S = 0.25  # A Zigbee network carries few messages a second.
MAX_UNMATCHED_TOPICS = 2000
MAX_UNMATCHED_BYTES = 16 * 2**10

Publish = Callable[[str, bytes], Awaitable[None]]
"""Takes a topic below the base. Raises `NoAnswer` unless the broker has the message."""


@dataclass
class _Device:
    address: str
    name: str
    exposes: Any
    features: Features
    child: Child
    disabled: bool = False
    available: bool = True  # Zigbee2MQTT does not track this unless it is told to.
    needs_poll: bool = True
    pending_command: tuple[State, asyncio.Future[State]] | None = None
    warned_keys: set[str] = field(default_factory=set)
    measured_keys: set[str] = field(default_factory=set)


class Network:
    """Devices are keyed by IEEE address, since their names can change."""

    def __init__(self, hub: HubClient) -> None:
        self._hub = hub
        self._publish: Publish | None = None
        self._running = True
        self._devices: dict[str, _Device] = {}
        self._by_name: dict[str, _Device] = {}
        self._unmatched: dict[str, bytes] = {}  # the last message of topics with no device yet
        self._presence_changed = asyncio.Event()
        self._cache = CacheDetector()

    def connected(self, publish: Publish) -> None:
        self._publish = publish
        self._update_presence()

    def disconnected(self) -> None:
        self._publish = None
        self._hub.set_online([])
        for device in self._devices.values():
            device.needs_poll = True  # What it says meanwhile is missed.

    async def receive(self, topic: str, payload: bytes, *, retained: bool) -> None:
        """`topic` is below the base. An empty payload only clears a retained message."""
        if not payload:
            self._unmatched.pop(topic, None)
        elif device := self._by_name.get(topic):
            await self._handle_state(device, payload, retained)
        elif topic == DEVICE_LIST:
            if not retained:
                self._cache.listed_devices()
            await self._handle_device_list(payload)
        elif topic == "bridge/info":
            self._cache.configure(_parsed(topic, payload, dict) or {})
        elif topic == "bridge/state":
            if (running := _is_online(topic, payload)) is not None:
                self._running = running
                if running and not retained:
                    self._cache.came_online(time.time())
                log.info("Zigbee2MQTT is %s.", "running" if running else "not running")
                self._update_presence()
        elif device := self._by_name.get(topic.removesuffix("/availability")):
            if (available := _is_online(topic, payload)) not in (None, device.available):
                device.available = bool(available)
                self._update_presence()
        elif not topic.startswith("bridge/") and len(payload) <= MAX_UNMATCHED_BYTES:
            self._unmatched[topic] = payload
            if len(self._unmatched) > MAX_UNMATCHED_TOPICS:
                del self._unmatched[next(iter(self._unmatched))]

    async def poll_unknown_states(self) -> None:
        """Request, once, the state of each lamp and relay that has not published it."""
        while True:
            await self._presence_changed.wait()
            self._presence_changed.clear()
            for device in list(self._devices.values()):
                names = device.features.pollable_names()
                if not (names and device.needs_poll and self._is_reachable(device)):
                    continue
                with contextlib.suppress(NoAnswer):
                    await self._send(device, "get", dict.fromkeys(names, ""))
                    device.needs_poll = False
                await asyncio.sleep(POLL_INTERVAL_S)

    async def _handle_device_list(self, payload: bytes) -> None:
        entries = _parsed(DEVICE_LIST, payload, list)
        if entries is None:
            return
        listed = {each["ieee_address"]: each for each in entries if _is_usable(each)}
        if len(listed) > MAX_CHILDREN:
            log.warning("Only the first %d of %d devices are bridged.", MAX_CHILDREN, len(listed))
            listed = dict(list(listed.items())[:MAX_CHILDREN])
        for address in self._devices.keys() - listed.keys():
            log.info("%r has left the network.", self._devices.pop(address).name)
            self._hub.remove_child(address)
            self._cache.forget(address)
        for address, entry in listed.items():
            self._upsert_device(address, entry)
        self._by_name = {each.name: each for each in self._devices.values()}
        log.info("Zigbee2MQTT lists %d devices.", len(listed))
        for name, device in self._by_name.items():
            if early := self._unmatched.pop(topic := f"{name}/availability", None):
                device.available = _is_online(topic, early) is not False
        self._update_presence()
        for name, device in self._by_name.items():
            if early := self._unmatched.pop(name, None):
                await self._handle_state(device, early, retained=True)

    def _upsert_device(self, address: str, entry: dict[str, Any]) -> None:
        name, exposes = entry["friendly_name"], entry["definition"].get("exposes")
        device = self._devices.get(address)
        if device is None or (device.name, device.exposes) != (name, exposes):
            features, on_set = Features(exposes), functools.partial(self._handle_set, address)
            shown = as_name(name) or address
            child = self._hub.add_child(address, shown, features.properties(), on_set=on_set)
            device = self._devices[address] = device or _Device(
                address, name, exposes, features, child
            )
            device.name, device.exposes, device.features = name, exposes, features
        device.disabled = entry.get("disabled") is True

    async def _handle_state(self, device: _Device, payload: bytes, retained: bool) -> None:
        message = _parsed(device.name, payload, dict)
        if message is None:
            return
        values, invalid_keys = device.features.read(message)
        for key in set(invalid_keys) - device.warned_keys:
            device.warned_keys.add(key)
            log.warning("Skipped a value of %r that does not fit its %s.", device.name, key)
        device.needs_poll = False
        restored = retained or self._cache.is_cached(
            device.address, message, values, time.time(), is_alarm=device.features.is_alarm(values)
        )
        self._cache.remember(device.address, message, values)
        # A value that the device has never had is `null` in each message, which is no news.
        lost = set() if restored else device.measured_keys & {*device.features.unread(message)}
        device.measured_keys = (device.measured_keys | values.keys()) - lost
        if not restored and (echo := _match_echo(device, values)) and self._hub.connected:
            # These go in the command's answer, so that the change is filed as its doing.
            values = {key: value for key, value in values.items() if key not in echo}
        if values or lost:
            await device.child.send({**values, **dict.fromkeys(lost)}, restored=restored)

    async def _handle_set(self, address: str, wanted: State) -> State:
        """A command is confirmed by the state that follows it, and not by the broker."""
        if (device := self._devices.get(address)) is None:
            raise Refused("The device has left the Zigbee network.")
        features = device.features.by_key
        if lacking := wanted.keys() - features.keys():
            raise Refused(f"The device no longer has {', '.join(lacking)}.")
        wanted = device.features.effective(wanted)
        visible = {key: value for key, value in wanted.items() if features[key].access & PUBLISHED}
        echo: asyncio.Future[State] = asyncio.get_running_loop().create_future()
        device.pending_command = (visible, echo) if visible else None
        try:
            async with asyncio.timeout(ECHO_TIMEOUT_S):
                for part in in_turn(wanted):
                    await self._send(device, "set", device.features.write(part))
                return await echo if visible else {}
        except TimeoutError:
            log.warning("%r did not report back after a command.", device.name)
            raise NoAnswer from None
        finally:
            device.pending_command = None

    async def _send(self, device: _Device, verb: str, message: dict[str, Any]) -> None:
        if self._publish is None:
            raise NoAnswer
        await self._publish(f"{device.name}/{verb}", orjson.dumps(message))

    def _is_reachable(self, device: _Device) -> bool:
        return bool(self._publish) and self._running and device.available and not device.disabled

    def _update_presence(self) -> None:
        if self._publish is None:
            return  # Whatever is known is out of date until the retained messages are all in.
        online = [key for key, device in self._devices.items() if self._is_reachable(device)]
        self._hub.set_online(online)
        self._presence_changed.set()


def _match_echo(device: _Device, values: State) -> State | None:
    """The values that answer the command under way, if these are they."""
    if device.pending_command is None:
        return None
    (wanted, echo), features = device.pending_command, device.features.by_key
    shown = {key: values[key] for key in wanted if key in values}
    if echo.done() or len(shown) < len(wanted):
        return None
    if not all(features[key].confirms(wanted[key], value) for key, value in shown.items()):
        return None
    # A lamp's change between colour and white is the command's doing too.
    modes = (f"color_mode{features[key].suffix}" for key in wanted if key.startswith("color"))
    shown |= {key: values[key] for key in modes if key in values}
    echo.set_result(shown)
    return shown


def _is_usable(entry: Any) -> bool:
    if isinstance(entry, dict) and entry.get("definition") is None:
        return False  # The coordinator, or a device that is still being interviewed.
    usable = (
        isinstance(entry, dict)
        and isinstance(entry["definition"], dict)
        and isinstance(address := entry.get("ieee_address"), str)
        and isinstance(name := entry.get("friendly_name"), str)
        and 0 < len(address) <= 100
        and address.isprintable()
        and name
        and not set(name) & set("+#\0")
    )
    if not usable:
        log.warning("Skipped an entry of the device list without a usable address and name.")
    return bool(usable)


def _parsed(topic: str, payload: bytes, shape: type) -> Any:
    with contextlib.suppress(orjson.JSONDecodeError):
        if isinstance(message := orjson.loads(payload), shape):
            return message
    log.warning("Skipped a malformed message on %r.", topic)
    return None


def _is_online(topic: str, payload: bytes) -> bool | None:
    """Older versions send the bare word."""
    if payload in (b"online", b"offline"):
        return payload == b"online"
    state = (_parsed(topic, payload, dict) or {}).get("state")
    return state == "online" if state in ("online", "offline") else None
