"""The commands of a run, whether of a scene or an automation, and what became of them."""

from collections.abc import Collection, Iterable
from typing import Self, TypedDict

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.commands import commands
from backend_worker.devices.command_queue import CommandQueue
from backend_worker.devices.commands import present_command
from backend_worker.devices.records import load_devices
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import PlatformError
from smarthome_core.messages.base import Cause
from smarthome_core.messages.commands import NewCommand
from smarthome_core.messages.scenes import Outcome

DEVICE_GONE = "The device was deleted."

_COMMANDS = sa.select(commands).where(among(commands.c.id))


class IssuedCommand(TypedDict):
    device_id: str
    command_id: str | None
    error: str | None


class RunCommands:
    """Commands to some devices of one locked home. One that cannot be given stops no other."""

    def __init__(self, devices: dict[str, Row], queue: CommandQueue) -> None:
        self.devices = devices
        self._queue = queue

    @classmethod
    async def open(cls, work: UnitOfWork, home_id: str, device_ids: Collection[str]) -> Self:
        found = await load_devices(work, device_ids) if device_ids else {}
        devices = {key: device for key, device in found.items() if device.home_id == home_id}
        return cls(devices, await CommandQueue.open(work, devices.values()))

    def issue(self, device_id: str, wanted: NewCommand, cause: Cause, run_id: str) -> IssuedCommand:
        if device_id not in self.devices:
            return IssuedCommand(device_id=device_id, command_id=None, error=DEVICE_GONE)
        try:
            command = self._queue.issue(device_id, wanted, cause, request_id=run_id)
        except PlatformError as refusal:
            return IssuedCommand(device_id=device_id, command_id=None, error=refusal.message)
        return IssuedCommand(device_id=device_id, command_id=command.id, error=None)

    def issue_scene(self, scene: Row, cause: Cause, run_id: str) -> list[IssuedCommand]:
        return [
            self.issue(each["device_id"], NewCommand(set=each["set"]), cause, run_id)
            for each in scene.devices
        ]

    async def flush(self) -> None:
        await self._queue.flush()


async def outcomes_of(work: UnitOfWork, runs: Iterable[Row]) -> dict[str, list[Outcome]]:
    """Return each run's outcomes, by its id."""
    orders: dict[str, list[IssuedCommand]] = {run.id: run.orders for run in runs}
    ids = [each["command_id"] for given in orders.values() for each in given if each["command_id"]]
    rows = await work.rows(_COMMANDS, ids=ids) if ids else []
    found = {row.id: present_command(row) for row in rows}

    def outcome(issued: IssuedCommand) -> Outcome:
        command = found.get(issued["command_id"])
        error = None if command else issued["error"] or "Its command is no longer on record."
        return Outcome(device_id=issued["device_id"], command=command, error=error)

    return {run_id: [outcome(each) for each in given] for run_id, given in orders.items()}
