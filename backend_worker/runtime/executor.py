"""Runs calls until each is answered or past its deadline, and keeps one's failure from the rest."""

import asyncio
import logging
import time
from dataclasses import dataclass, field
from typing import Any

from backend_worker.db.dialects import TryAgain, is_transient, summary
from backend_worker.runtime.dead_letters import MAX_ATTEMPTS, dead_letter
from backend_worker.runtime.idempotency import IdempotencyStore
from backend_worker.runtime.principal import Authenticate
from backend_worker.runtime.registry import Operation, Request
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker
from smarthome_core.bus import wire
from smarthome_core.bus.caller import DEADLINE_S
from smarthome_core.errors import SEND_IN_PARTS, PlatformError
from smarthome_core.logs import get_logger
from smarthome_core.messages.base import Call
from smarthome_core.node import Meter

log = get_logger(__name__)

RETRY_AFTER_S = 0.1
WARN_EVERY_S = 5
# Sooner than any caller resends.
DUPLICATES_LIKELY_AFTER_S = 0.5
MAX_MARGIN_S = DEADLINE_S / 2
# By then every call that waited behind the slow transaction is gone.
MARGIN_LASTS_S = DEADLINE_S


class _DeadlineExceeded(Exception):
    """A call ran out its deadline during the transaction, which is rolled back."""


@dataclass(eq=False, slots=True)
class Pending:
    request: wire.Request
    call: Call[Any]
    received_at: float = field(default_factory=time.monotonic)
    tried: bool = False

    @property
    def may_be_duplicate(self) -> bool:
        """Whether to look for its result first. Any other repeat is caught when it commits."""
        age_s = time.time() - (self.request.deadline - DEADLINE_S)
        return (
            self.tried or self.request.context.key_is_clients or age_s > DUPLICATES_LIKELY_AFTER_S
        )


@dataclass(slots=True)
class _Margin:
    """How much of its deadline a call must have left to join a batch."""

    seconds: float
    measured_at: float = field(default_factory=time.monotonic)


Outcomes = dict[Pending, Any]
"""Each call's result, or the `PlatformError` that refuses it."""


class Executor:
    def __init__(self, worker: Worker, meter: Meter, authenticate: Authenticate) -> None:
        self._authenticate = authenticate
        self._worker = worker
        self._meter = meter
        self._idempotency = IdempotencyStore(worker.settings.secret("secret_key"))
        self._warned_at = 0.0
        self._margins: dict[Operation, _Margin] = {}

    async def run(self, operation: Operation, batch: list[Pending]) -> None:
        crashes = 0
        while batch := self._in_time(operation, batch):
            try:
                outcomes = await self._timed_attempt(operation, batch)
            except _DeadlineExceeded:
                continue
            except Exception as error:
                # A batch that loses a race twice may hold a call and its duplicate.
                stuck = isinstance(error, TryAgain) and batch[1:] and batch[0].tried
                for pending in batch:
                    pending.tried = True
                if is_transient(error) and not stuck:
                    await self._back_off(error)
                    continue
                if batch[1:]:
                    # Halving finds the call at fault, and lets its neighbours commit.
                    await self.run(operation, batch[: len(batch) // 2])
                    await self.run(operation, batch[len(batch) // 2 :])
                    return
                crashes += 1
                if crashes < MAX_ATTEMPTS:
                    continue
                try:
                    outcomes = {batch[0]: await self._give_up(batch[0], error)}
                except Exception as storing_error:
                    await self._back_off(storing_error)
                    continue
            for pending, outcome in outcomes.items():
                self.answer(pending.request, outcome)
                self._meter.record(time.monotonic() - pending.received_at)
            return

    def answer(self, request: wire.Request, outcome: Any) -> None:
        if isinstance(outcome, PlatformError):
            reply = wire.Reply(request.id, failure=outcome.as_failure())
        else:
            reply = wire.Reply(request.id, result=outcome)
        self._worker.bus.reply(request, reply)
        if log.isEnabledFor(logging.DEBUG):
            code = reply.failure.code if reply.failure else "ok"
            log.debug("answered", op=request.op, request_id=request.context.request_id, code=code)

    def _in_time(self, operation: Operation, batch: list[Pending]) -> list[Pending]:
        """The others are dropped: at their deadline, their callers are told "unknown"."""
        done_by = time.time() + self._margin_s(operation)
        return [each for each in batch if each.request.deadline > done_by]

    def _margin_s(self, operation: Operation) -> float:
        margin = self._margins.get(operation)
        if margin and time.monotonic() < margin.measured_at + MARGIN_LASTS_S:
            return margin.seconds
        return 0

    async def _timed_attempt(self, operation: Operation, batch: list[Pending]) -> Outcomes:
        """In a backlog some call is always about to expire, and would roll back every batch.

        So once that has happened, calls need a margin, until the transactions are quick again.
        """
        started_at = time.monotonic()
        try:
            return await self._attempt(operation, batch)
        except _DeadlineExceeded:
            if operation.batched:
                self._margins[operation] = _Margin(MAX_MARGIN_S)
            raise
        finally:
            if margin_s := self._margin_s(operation):
                took_s = time.monotonic() - started_at
                self._margins[operation] = _Margin(min(margin_s, 2 * took_s))

    async def _attempt(self, operation: Operation, batch: list[Pending]) -> Outcomes:
        deduplicated = operation.call.deduplicated and not self._worker.settings.unsafe_no_dedup
        outcomes: Outcomes = {}
        try:
            async with self._worker.work() as work:
                if deduplicated:
                    outcomes = await self._stored_outcomes(
                        work, [p for p in batch if p.may_be_duplicate]
                    )
                fresh = await self._handle(work, operation, [p for p in batch if p not in outcomes])
                if deduplicated:
                    results = {p: r for p, r in fresh.items() if not isinstance(r, PlatformError)}
                    await self._idempotency.save(
                        work, [(p.request, p.call, results[p]) for p in results]
                    )
                # A write whose sender has given up must not commit beside its neighbours.
                late = [pending.request.deadline < time.time() for pending in batch]
                if any(late) if deduplicated else all(late):
                    raise _DeadlineExceeded
        except PlatformError as refusal:
            fresh = {pending: refusal for pending in batch if pending not in outcomes}
        outcomes |= fresh
        refused = [pending for pending in fresh if isinstance(fresh[pending], PlatformError)]
        if deduplicated and refused:
            # "No such room" may only mean that a duplicate of this request has just deleted it.
            async with self._worker.work() as work:
                outcomes |= await self._stored_outcomes(work, refused)
        return outcomes

    async def _stored_outcomes(self, work: UnitOfWork, batch: list[Pending]) -> Outcomes:
        if not batch:
            return {}
        found = await self._idempotency.lookup(work, [(each.request, each.call) for each in batch])
        return {batch[position]: outcome for position, outcome in found.items()}

    async def _handle(
        self, work: UnitOfWork, operation: Operation, batch: list[Pending]
    ) -> Outcomes:
        outcomes: Outcomes = {}
        requests = {
            each: Request(
                each.call, each.request.context, each.request.reply_to, each.request.deadline
            )
            for each in batch
        }
        if operation.call.scope and requests:
            tokens = [request.context.token for request in requests.values()]
            results = await self._authenticate(work, tokens, operation.call)
            for pending, result in zip(batch, results, strict=True):
                if isinstance(result, PlatformError):
                    outcomes[pending] = result
                    del requests[pending]
                else:
                    requests[pending].principal = result
        if requests:
            outcomes |= zip(
                requests, await operation.run(work, list(requests.values())), strict=True
            )
        return outcomes

    async def _give_up(self, pending: Pending, error: Exception) -> PlatformError:
        if pending.call.weight > 1:
            return PlatformError("One of its entries cannot be handled.", code=SEND_IN_PARTS)
        request_id = pending.request.context.request_id
        log.error("call crashed", op=pending.request.op, request_id=request_id, exc_info=error)
        async with self._worker.work() as work:
            await dead_letter(
                work, pending.call, error, source=pending.request.id, request_id=request_id
            )
        return PlatformError("Something went wrong on our side. The operator can see what.")

    async def _back_off(self, error: Exception) -> None:
        if isinstance(error, TryAgain):
            return
        if time.monotonic() > self._warned_at + WARN_EVERY_S:
            self._warned_at = time.monotonic()
            log.warning("database fault; retrying", reason=summary(error))
        await asyncio.sleep(RETRY_AFTER_S)
