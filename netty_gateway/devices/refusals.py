"""Tells the workers of the messages that a connection was refused, for its device's log.

The workers log a report's bad values themselves. These are the rest: what could not be read, and
what a device may not declare.
"""

import asyncio
import contextlib
from collections import Counter

from smarthome_core.errors import Failure, PlatformError
from smarthome_core.ids import new_id
from smarthome_core.messages.sessions import MAX_REFUSALS, Complaint, DeviceIdentity, LogRefusals
from smarthome_core.node import Node
from smarthome_core.tasks import Tasks

# However much nonsense a device sends, it costs the workers one call in this time.
SEND_EVERY_S = 2.0


class Refusals:
    def __init__(self, node: Node, tasks: Tasks) -> None:
        self._caller = node.bus.caller
        self._tasks = tasks
        self._unsent: dict[str, Counter[Complaint]] = {}

    def note(self, device: DeviceIdentity, failure: Failure) -> None:
        if failure.kept is not None or failure.kind in ("unavailable", "internal"):
            return
        if (unsent := self._unsent.get(device.device_id)) is None:
            unsent = self._unsent[device.device_id] = Counter()
            self._tasks.spawn(self._send(device, unsent))
        for complaint in Complaint.all_in(failure):
            if complaint in unsent or len(unsent) < MAX_REFUSALS:
                unsent[complaint] += 1

    async def _send(self, device: DeviceIdentity, unsent: Counter[Complaint]) -> None:
        try:
            while unsent:
                call = LogRefusals(device=device, batch_id=new_id(), counts=[*unsent.items()])
                unsent.clear()
                with contextlib.suppress(PlatformError):  # Not worth adding to an overload.
                    await self._caller.attempt(call)
                await asyncio.sleep(SEND_EVERY_S)
        finally:
            del self._unsent[device.device_id]
