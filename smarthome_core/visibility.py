"""Leaves out of devices, snapshots and events what a person's `View` of a home hides."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from smarthome_core.messages.devices import Device, DeviceRemoved
from smarthome_core.messages.homes import View

Document = dict[str, Any]


def redacted(device: Device, view: View) -> Device:
    if not view.is_partial:
        return device
    if view.device_ids is not None and device.hub_id not in view.device_ids:
        device = device.model_copy(update={"hub_id": None})
    if not view.health_only:
        return device
    properties = [each for each in device.properties if each.tells_health]
    shown = {
        "properties": properties,
        "hidden_properties": [each for each in device.properties if not each.tells_health],
        "state": {
            each.key: device.state[each.key] for each in properties if each.key in device.state
        },
        # A door sensor was last heard from when the door last moved.
        "last_seen": None,
    }
    return device.model_copy(update=shown)


def redacted_cause(cause: Document, user_id: str) -> Document:
    """A limited guest learns no other person's name, and no rule's."""
    return cause if cause["id"] == user_id else {"kind": cause["kind"], "id": None, "name": None}


class EventFilter:
    """One person's share of a home's events, as JSON. A type that it does not know is withheld.

    It starts from the home as it was before the first event, and follows it from there.
    """

    def __init__(
        self, view: View, user_id: str, rooms: Iterable[Document], devices: Iterable[Document]
    ) -> None:
        self._view, self._user_id = view, user_id
        self._rooms = {room["id"]: room for room in rooms}
        self._devices: dict[str, Device] = {}
        for device in devices:
            self._keep(device)

    def snapshot(self, snapshot: Document) -> Document:
        """For the one that it was made from."""
        return snapshot | {
            "rooms": [room for key, room in self._rooms.items() if self._shows_room(key)],
            "devices": [each.model_dump(mode="json") for each in self._devices.values()],
            "commands": [shown for each in snapshot["commands"] if (shown := self._command(each))],
        }

    def events(self, events: Iterable[Document]) -> list[Document]:
        return [shown for event in events for shown in self._shown(event)]

    def _shown(self, event: Document) -> Iterator[Document]:
        view, kind = self._view, event["type"]
        is_limited = view.device_ids is not None
        if kind == "alert":
            alert = event["alert"]
            is_theirs = not is_limited or alert["device_id"] in self._devices
            if is_theirs and self._hears(alert):
                who = alert["acknowledged_by"]
                who = redacted_cause(who, self._user_id) if who and is_limited else who
                yield event | {"alert": alert | {"acknowledged_by": who}}
        elif kind == "notification":
            if not view.is_partial and self._hears(event["notification"]):
                yield event
        elif event.get("household_guest") and not view.household:
            return
        elif not view.is_partial or kind == "home":
            yield event
        elif kind in ("member", "member_removed"):
            if not is_limited or event["user_id"] == self._user_id:
                yield event
        elif kind in ("room", "room_removed"):
            room_id = event["room"]["id"] if kind == "room" else event["room_id"]
            self._rooms[room_id] = event.get("room", {})
            if self._shows_room(room_id):
                yield event
        elif kind == "device":
            room_id = event["device"]["room_id"]
            is_new_room = room_id in self._rooms and not self._shows_room(room_id)
            if device := self._keep(event["device"]):
                if is_new_room:
                    yield {"type": "room", "room": self._rooms[room_id]}
                yield event | {"device": device.model_dump(mode="json")}
        elif kind == "command":
            if command := self._command(event["command"]):
                yield event | {"command": command}
        elif kind == "device_removed":
            # A queue's filter is made after the deletion, and so has never seen the device.
            if view.shows(DeviceRemoved.model_validate(event)):
                yield event
        elif kind == "presence" and event["device_id"] in self._devices:
            yield event
        elif kind == "state" and event["device_id"] in self._devices:
            yield from self._state(event)

    def _hears(self, message: Document) -> bool:
        return message.get("audience", "all") in ("all", self._view.side)

    def _keep(self, document: Document) -> Device | None:
        device = Device.model_validate(document)
        if not self._view.shows(device):
            self._devices.pop(device.id, None)
            return None
        self._devices[device.id] = redacted(device, self._view)
        return self._devices[device.id]

    def _shows_room(self, room_id: str) -> bool:
        is_limited = self._view.device_ids is not None
        return not is_limited or any(each.room_id == room_id for each in self._devices.values())

    def _command(self, command: Document) -> Document | None:
        if self._view.health_only or command["device_id"] not in self._devices:
            return None
        if datetime.fromisoformat(command["created_at"]).timestamp() < self._view.since_s:
            return None
        return command | {"cause": redacted_cause(command["cause"], self._user_id)}

    def _state(self, event: Document) -> Iterator[Document]:
        if not self._view.health_only:
            yield event | {
                "cause": event["cause"] and redacted_cause(event["cause"], self._user_id)
            }
            return
        # A door sensor reports its battery each time that the door moves, so only changes pass.
        device = self._devices[event["device_id"]]
        keys = (each.key for each in device.properties if each.key in event["state"])
        news = {k: event["state"][k] for k in keys if event["state"][k] != device.state.get(k)}
        if news:
            device.state.update(news)
            yield event | {"state": news, "cause": None, "command_id": None}
