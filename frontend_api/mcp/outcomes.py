"""Says what came of a command, in words that claim no more than is known."""

from frontend_api.mcp.lookup import Located, local
from frontend_api.mcp.tools import Answer, present
from smarthome_core.fields import State
from smarthome_core.messages.commands import Command, CommandStatus

FAILED: tuple[CommandStatus, ...] = ("refused", "expired", "superseded", "cancelled")

_MEANINGS: dict[CommandStatus, str] = {
    "confirmed": "The device did it.",
    "refused": "The device refused.",
    "queued": "Not done yet: the device is asleep or busy. The command waits until `expires_at`.",
    "sent": "The device has not answered yet, so it may or may not have done it.",
    "unconfirmed": "The device never answered, so it may or may not have done it.",
    "expired": "Not done: it could not be sent in time.",
    "superseded": "Not done: a newer command took its place.",
    "cancelled": "Not done: it was withdrawn.",
}
_OFFLINE = "Not done yet: the device is offline. It gets the command if it is back by `expires_at`."
_DIFFERS = "The device took the command, but reports other values than were set. Tell its `state`."


def outcome_of(command: Command, target: Located, state: State | None) -> Answer:
    """`state` is as read after the command: a device may round a value, or limit it."""
    meaning = _MEANINGS[command.status]
    held = {key: value for key, value in (state or {}).items() if key in command.set}
    if command.status == "queued" and not target.device.online:
        meaning = _OFFLINE
    elif command.status == "confirmed" and not held.items() <= command.set.items():
        meaning = _DIFFERS
    return present(
        device=target.device.name,
        room=target.room,
        set=command.set,
        status=command.status,
        state=held if held and command.status == "confirmed" else None,
        meaning=meaning,
        reason=command.reason,
        expires_at=None if command.finished_at else local(command.expires_at, target.home),
    )
