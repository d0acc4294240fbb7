"""Carries devices' firmware reports to the workers, and offers back.

A report follows its connection's earlier messages, but holds up no later one: it may wait for its
maker's fleet, or during an upgrade for a worker that knows it.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from smarthome_core.errors import Failure, PlatformError, overloaded
from smarthome_core.messages.firmware_reports import (
    FirmwareReport,
    Offer,
    OfferUpdate,
    StoreFirmwareReport,
)
from smarthome_core.messages.sessions import DeviceIdentity
from smarthome_core.node import Node
from smarthome_core.tasks import Tasks

MAX_WAITING_PER_CONNECTION = 20
MAX_IN_FLIGHT = 500
# A device repeats what was not answered, so its next connection loses nothing by this.
DRAIN_S = 5.0

Done = Callable[[Failure | None], None]


@dataclass(slots=True)
class Reporter:
    device: DeviceIdentity
    share: asyncio.Semaphore
    """Its account's part of what may be in flight."""
    send_offer: Callable[[Offer], None]
    stored: int = 0
    waiting: list[tuple[FirmwareReport, Done]] = field(default_factory=list)
    sending: asyncio.Task[None] | None = None


class FirmwareRelay:
    def __init__(self, node: Node, tasks: Tasks) -> None:
        self._node, self._tasks = node, tasks
        self._reporters: dict[str, Reporter] = {}
        self._places = asyncio.Semaphore(MAX_IN_FLIGHT)
        node.bus.on(OfferUpdate, self._on_offer)

    def put(self, session_id: str, new: Reporter, report: FirmwareReport, done: Done) -> None:
        """`new` is kept from a session's first report on, so other devices cost no memory here."""
        reporter = self._reporters.setdefault(session_id, new)
        if len(reporter.waiting) >= MAX_WAITING_PER_CONNECTION:
            done(overloaded().as_failure())
            return
        reporter.waiting.append((report, done))
        reporter.sending = reporter.sending or self._tasks.spawn(self._send(session_id, reporter))

    async def drain(self, session_id: str) -> None:
        if (reporter := self._reporters.get(session_id)) and reporter.sending:
            await asyncio.wait([reporter.sending], timeout=DRAIN_S)

    def close(self, session_id: str) -> None:
        if (reporter := self._reporters.pop(session_id, None)) and reporter.sending:
            reporter.sending.cancel()

    async def _send(self, session_id: str, reporter: Reporter) -> None:
        try:
            while reporter.waiting:
                report, done = reporter.waiting.pop(0)
                async with reporter.share, self._places:
                    done(await self._store(session_id, reporter, report))
        finally:
            reporter.sending = None

    async def _store(
        self, session_id: str, reporter: Reporter, report: FirmwareReport
    ) -> Failure | None:
        call = StoreFirmwareReport(
            device=reporter.device,
            session_id=session_id,
            number=reporter.stored + 1,
            report=report,
        )
        try:
            refusal = await self._node.bus.caller.call_with_retry(call)
        except PlatformError as error:
            return error.as_failure()
        reporter.stored = call.number
        return refusal

    def _on_offer(self, notice: OfferUpdate) -> None:
        if reporter := self._reporters.get(notice.session_id):
            reporter.send_offer(notice.offer)
