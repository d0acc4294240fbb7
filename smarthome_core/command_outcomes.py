"""Waiting for a command's outcome. The front end waits, so that no worker has to."""

import asyncio
import contextlib
import time
from collections import OrderedDict

from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.wire import Context
from smarthome_core.errors import PlatformError
from smarthome_core.messages.commands import OPEN_STATUSES, Command, CommandFinished, GetCommand

POLL_EVERY_S = 1.0
MAX_EARLY_OUTCOMES = 1000


class CommandOutcomes:
    def __init__(self, bus: Bus) -> None:
        self._caller = bus.caller
        self._waiters: dict[str, list[asyncio.Future[Command]]] = {}
        # One worker's outcome can overtake the other's answer to the command itself.
        self._early: OrderedDict[str, Command] = OrderedDict()
        bus.on(CommandFinished, self._on_finished)

    async def wait(self, command: Command, context: Context, *, until: float) -> Command:
        """Return the command once it has ended, or as last seen at `until` (monotonic time)."""
        command = self._early.pop(command.id, command)
        finished: asyncio.Future[Command] = asyncio.get_running_loop().create_future()
        waiters = self._waiters.setdefault(command.id, [])
        waiters.append(finished)
        try:
            while command.status in OPEN_STATUSES and (left := until - time.monotonic()) > 0:
                # Under load the outcome takes longer, and asking for it would add to the load.
                poll_in_s = POLL_EVERY_S + 3 * self._caller.limit.latency_s
                await asyncio.wait([finished], timeout=min(left, poll_in_s))
                if finished.done():
                    return finished.result()
                # The notice may be lost, or have gone to the replica that took a first attempt.
                with contextlib.suppress(PlatformError, TimeoutError):
                    async with asyncio.timeout(until - time.monotonic()):
                        poll = GetCommand(command_id=command.id)
                        command = await self._caller.call(poll, context)
            return finished.result() if finished.done() else command
        finally:
            waiters.remove(finished)
            if not waiters:
                del self._waiters[command.id]

    def _on_finished(self, notice: CommandFinished) -> None:
        command = notice.command
        if command.id not in self._waiters:
            self._early[command.id] = command
            if len(self._early) > MAX_EARLY_OUTCOMES:
                self._early.popitem(last=False)
        for waiter in self._waiters.get(command.id, ()):
            if not waiter.done():
                waiter.set_result(command)
