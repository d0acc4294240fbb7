"""One Shelly's side of a connection, without I/O: frames, commands and time in, actions out.

Readings get the time of receipt. A Shelly buffers nothing, and until its clock is set it counts
from its last boot.
"""

import itertools
from dataclasses import dataclass, field
from typing import Any

import orjson
import pydantic_core

from netty_gateway.shelly.components import (
    BUTTON_EVENTS,
    COLOR_MODE,
    EVENT,
    Component,
    Document,
    RpcCall,
    calls_for,
    locate,
)
from netty_gateway.shelly.energy import UsedEnergy
from netty_gateway.shelly.properties import DeviceProperties
from smarthome_core.errors import Invalid, printable
from smarthome_core.fields import State
from smarthome_core.ids import new_id
from smarthome_core.messages.commands import DeliverCommand
from smarthome_core.messages.sessions import Answer, Description, Report, SessionOpened

RPC_SOURCE = "smarthome"
GET_STATUS, GET_CONFIG = "Shelly.GetStatus", "Shelly.GetConfig"
FIRST_CALL_ID = 1
RETRY_AFTER_S = 5.0
MAX_EVENTS_PER_FRAME = 100

_RECONFIGURED = ("config_changed", "component_added", "component_removed")


@dataclass(frozen=True, slots=True)
class Send:
    text: str


@dataclass(frozen=True, slots=True)
class Skip:
    reason: str


Action = Send | Skip | Report | Answer | Description


def request(call_id: int, method: str, params: Document | None = None) -> Send:
    frame = {"id": call_id, "src": RPC_SOURCE, "method": method}
    return Send(orjson.dumps(frame | {"params": params} if params else frame).decode())


FIRST_REQUEST = request(FIRST_CALL_ID, GET_CONFIG)
"""Sent before anything is known, because a battery device is gone again in seconds."""


def parse(message: bytes | str) -> Document | Skip:
    try:
        frame = pydantic_core.from_json(message, allow_inf_nan=True)
    except ValueError as error:
        return Skip(f"This is not JSON: {error}.")
    return frame if isinstance(frame, dict) else Skip("This is not a JSON object.")


def hardware_id(frame: Document) -> str | None:
    source = frame.get("src")
    return printable(source.lower()) or None if isinstance(source, str) else None


@dataclass
class _PendingCommand:
    """A command under way. Its calls go one at a time: a Shelly has little memory for them."""

    command_id: str
    calls: list[RpcCall]
    applied: State = field(default_factory=dict)
    call_ids: list[int] = field(default_factory=list)  # of each sending of the first call
    sent_at: float = 0.0

    def drop_superseded(self, readings: State, previous: State) -> None:
        """The answer comes later than these, and must not overwrite them with what was asked."""
        outcome = self.calls[0].outcome
        for key, value in readings.items():
            if self.applied.get(key, value) != value:
                del self.applied[key]
            # The previous value may only mean that the call has not arrived yet.
            if key in outcome and value not in (outcome[key], previous.get(key)):
                del outcome[key]


class ShellyProtocol:
    """Begins after `FIRST_REQUEST` has been sent."""

    def __init__(self, stored: SessionOpened) -> None:
        self._properties = DeviceProperties(stored)
        self._used_energy = UsedEnergy(stored.state)
        self._call_ids = itertools.count(FIRST_CALL_ID + 1)
        self._request_ids = {GET_CONFIG: FIRST_CALL_ID}
        self._status_due_at: float | None = 0.0  # None once a full status has come
        self._reported: State = {}
        self._pending: _PendingCommand | None = None
        self._answered_id: str | None = None

    def receive(self, frame: Document, now: float) -> list[Action]:
        actions = (
            self._on_notification(frame, now) if "method" in frame else self._on_reply(frame, now)
        )
        # Some models open with a partial status.
        if self._status_due_at is not None and now >= self._status_due_at:
            self._status_due_at = now + RETRY_AFTER_S
            actions.append(self._request(GET_STATUS))
        return [*self._properties.pending_description(), *actions]

    def command(self, command: DeliverCommand, now: float) -> list[Action]:
        """The cloud repeats a command until its answer is committed."""
        if command.command_id == self._answered_id:
            return []
        if self._pending and self._pending.command_id == command.command_id:
            overdue = now - self._pending.sent_at >= RETRY_AFTER_S
            return [self._call(self._pending, now)] if overdue else []
        try:
            calls = calls_for(command.state)
        except Invalid as error:
            return [self._finish(_PendingCommand(command.command_id, []), now, error.message)]
        if self._status_due_at is not None and any(each.needs_output for each in calls):
            return []  # A guess could switch the light. The command will come again.
        for call in calls:  # Not every firmware reports a colour mode.
            for key in call.outcome.keys() - command.state.keys():
                if not self._properties.has(key):
                    del call.outcome[key]
        self._pending = _PendingCommand(command.command_id, calls)
        return [self._call(self._pending, now)]

    def _on_notification(self, frame: Document, now: float) -> list[Action]:
        method, params = frame["method"], frame.get("params")
        if method not in ("NotifyFullStatus", "NotifyStatus", "NotifyEvent"):
            return []
        if not isinstance(params, dict):
            return [Skip(f"{method} has no params.")]
        if method == "NotifyEvent":
            return self._events(params.get("events"), now)
        return self._status(params, now, full=method == "NotifyFullStatus")

    def _on_reply(self, frame: Document, now: float) -> list[Action]:
        # Success can be a null result.
        if "result" not in frame and "error" not in frame:
            return [Skip("This is neither a notification nor a reply.")]
        call_id, result = frame.get("id"), frame.get("result")
        if (pending := self._pending) and call_id in pending.call_ids:
            if frame.get("error") is not None or "result" not in frame:
                return [self._finish(pending, now, _reason(frame["error"]))]
            return [self._advance(pending, now)]
        method = next((name for name, sent in self._request_ids.items() if sent == call_id), None)
        if method is None:
            return []
        del self._request_ids[method]
        if not isinstance(result, dict):
            return [Skip(f"{method} failed: {_reason(frame.get('error'))}")]
        if method == GET_STATUS:
            return self._status(result, now, full=True)
        self._properties.configure(result)
        return []

    def _status(self, status: Document, now: float, *, full: bool) -> list[Action]:
        if full and not status.keys() - {"ts"}:
            return [Skip("A full status is empty.")]
        values, invalid = self._properties.read(status, full=full)
        values = self._used_energy.separate(values, full=full)
        actions: list[Action] = [Skip(f"{key} has an impossible value.") for key in invalid]
        if self._pending and not full:
            self._pending.drop_superseded(values, self._reported)
        # Repeats are not reported: two full statuses at the start, or the echo of a command.
        values = {
            key: value
            for key, value in values.items()
            if self._reported.get(key) != value or not (full or _is_control(key))
        }
        if full:
            self._status_due_at = None
            self._reported = {k: v for k, v in self._reported.items() if self._properties.has(k)}
        elif (pending := self._pending) and self._is_echo(pending, values):
            # It has overtaken the reply. The change is the command's doing, and is stored as such.
            values = {k: v for k, v in values.items() if k not in pending.calls[0].outcome}
            actions.append(self._advance(pending, now))
        self._reported |= values
        unread = self._properties.unread(status)
        for key in unread:
            self._reported.pop(key, None)  # The same value again is news after a gap.
        return [*actions, _report(values, now, unread)] if values or unread else actions

    def _is_echo(self, pending: _PendingCommand, changes: State) -> bool:
        outcome = pending.calls[0].outcome
        completes = outcome.items() <= (self._reported | changes).items()
        return len(pending.calls) == 1 and completes and not outcome.keys().isdisjoint(changes)

    def _events(self, events: Any, now: float) -> list[Action]:
        if not isinstance(events, list) or not all(isinstance(each, dict) for each in events):
            return [Skip("NotifyEvent has no list of events.")]
        actions: list[Action] = []
        for event in events[:MAX_EVENTS_PER_FRAME]:
            source, name = Component.named(event.get("component")), event.get("event")
            pressed = source and source.kind == "input" and name in BUTTON_EVENTS
            if source and pressed and self._properties.add(source, EVENT):
                actions.append(_report({source.key_of(EVENT): name}, now))
        if any(each.get("event") in _RECONFIGURED for each in events):
            actions += [self._request(GET_CONFIG), self._request(GET_STATUS)]
        return actions

    def _request(self, method: str) -> Send:
        self._request_ids[method] = next(self._call_ids)
        return request(self._request_ids[method], method)

    def _call(self, pending: _PendingCommand, now: float) -> Send:
        pending.call_ids = [*pending.call_ids[-3:], next(self._call_ids)]
        pending.sent_at = now
        call = pending.calls[0]
        output = self._reported.get(call.needs_output or "")
        params = call.params if output is None else call.params | {"on": output}
        return request(pending.call_ids[-1], call.method, params)

    def _advance(self, pending: _PendingCommand, now: float) -> Send | Answer:
        pending.applied |= pending.calls.pop(0).outcome
        pending.call_ids = []
        return self._call(pending, now) if pending.calls else self._finish(pending, now, None)

    def _finish(self, pending: _PendingCommand, now: float, refusal: str | None) -> Answer:
        self._pending, self._answered_id = None, pending.command_id
        self._reported |= pending.applied
        state = pending.applied or None
        return Answer(command_id=pending.command_id, ts=now, state=state, refusal=refusal)


def _is_control(key: str) -> bool:
    found = locate(key)
    return found is not None and (found[1].setter is not None or found[1] is COLOR_MODE)


def _report(values: State, now: float, unread: tuple[str, ...] = ()) -> Report:
    return Report(identity=new_id(), ts=now, state=values, unread=unread)


def _reason(error: Any) -> str:
    message = error.get("message") if isinstance(error, dict) else None
    return (
        printable(message, 200) if message and isinstance(message, str) else "The Shelly refused."
    )
