"""Fanout: tells every process a new log level, and collects who applied it."""

import asyncio
import contextlib

from smarthome_core.bus import topology
from smarthome_core.bus.endpoint import Bus
from smarthome_core.ids import new_id
from smarthome_core.messages.admin import ApplyLogLevel, LevelOutcome, LogLevelApplied, StoredLevel

TIMEOUT_S = 2.0


class LevelBroadcasts:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._answers: dict[str, asyncio.Queue[str]] = {}
        bus.on(LogLevelApplied, self._on_applied)

    async def send(self, stored: StoredLevel) -> LevelOutcome:
        broadcast = ApplyLogLevel(
            broadcast_id=new_id(),
            setting=stored.setting,
            roles=stored.roles,
            reply_to=self._bus.inbox.route.key,
        )
        answers = self._answers[broadcast.broadcast_id] = asyncio.Queue()
        applied: set[str] = set()
        try:
            if "gateway" in stored.roles:
                self._bus.notify(topology.GATEWAY_CONTROL, broadcast)
            if stored.roles != ["gateway"]:
                self._bus.notify(topology.CONTROL, broadcast)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(TIMEOUT_S):
                    while not applied.issuperset(stored.expected):
                        applied.add(await answers.get())
        finally:
            del self._answers[broadcast.broadcast_id]
        missing = sorted(set(stored.expected) - applied)
        absent = sorted(set(stored.absent) - applied)
        return LevelOutcome(
            level=stored.setting.level, nodes=sorted(applied), missing=missing, absent=absent
        )

    def _on_applied(self, notice: LogLevelApplied) -> None:
        if answers := self._answers.get(notice.broadcast_id):
            answers.put_nowait(notice.node)
