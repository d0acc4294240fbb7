"""Delivers what is due, at least once. No transaction is open while a receiver is waited for."""

import asyncio
import contextlib
import functools
import time
from collections import Counter
from email.utils import parsedate_to_datetime

import httpx
import sqlalchemy as sa

from backend_worker.db.dialects import among, is_transient
from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens
from backend_worker.db.tables.notifications import deliveries, destinations
from backend_worker.db.tables.push import push_subscriptions
from backend_worker.notifications import sending
from backend_worker.notifications.push import attempts as push
from backend_worker.notifications.sending import Outcome
from backend_worker.notifications.ssrf_guard import Policy
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import background_task, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker
from smarthome_core.errors import PlatformError
from smarthome_core.logs import get_logger
from smarthome_core.messages.live import Outdated
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

POLL_EVERY_S = 1.0
CLAIM_S = sending.RESPONSE_TIMEOUT_S + 5
RETRY_AFTER_S = (1, 5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
LONGEST_ASKED_WAIT_S = 3600
# For each worker, with one at a time to a destination: slow receivers hold up only their owner.
MAX_CONCURRENT = 256
MAX_CONCURRENT_PER_ACCOUNT = 16
MAX_CONCURRENT_PER_HOME = 4
KEEP_DELIVERIES_S = 30 * 86400
FAILING_AFTER_ATTEMPTS = 5
# Of one delivery, or five messages in one bad second would be enough.
FAILING_AFTER_RETRIES = 2

_IS_DUE = sa.and_(deliveries.c.due_at.is_not(None), deliveries.c.due_at <= sa.bindparam("now"))
_ACCOUNT = sa.func.coalesce(destinations.c.user_id, tokens.c.user_id, "")
_RECEIVER = sa.func.coalesce(deliveries.c.destination_id, deliveries.c.subscription_id)
# Not the delivery's own `home_id`: a building's destination gets those of many homes. A person's
# phone counts as a home of its own, so it never waits for a home's webhooks.
_HOME = sa.func.coalesce(destinations.c.home_id, deliveries.c.subscription_id)
_DUE = (
    sa.select(_ACCOUNT.label("user_id"), _RECEIVER.label("receiver_id"), _HOME.label("home_id"))
    .add_columns(*deliveries.c["id", "destination_id", "subscription_id", "created_at"])
    .add_columns(*deliveries.c["body", "test", "attempts", "claim"])
    .add_columns(deliveries.c.home_id.label("source_id"), *destinations.c["kind", "url", "secret"])
    .add_columns(push_subscriptions.c.address_hash)
    .outerjoin_from(deliveries, destinations)
    .outerjoin(push_subscriptions, push_subscriptions.c.id == deliveries.c.subscription_id)
    .outerjoin(tokens, tokens.c.id == push_subscriptions.c.token_id)
    .where(
        _IS_DUE,
        sa.not_(among(_RECEIVER, "busy_receivers")),
        sa.not_(among(_HOME, "busy_homes")),
        sa.not_(among(_ACCOUNT, "busy_accounts")),
    )
    .order_by(deliveries.c.due_at, deliveries.c.id)
    .limit(MAX_CONCURRENT_PER_ACCOUNT)
)
_IF_UNCHANGED = (
    deliveries.update()
    .where(deliveries.c.id == sa.bindparam("delivery"), deliveries.c.claim == sa.bindparam("held"))
    .values(claim=deliveries.c.claim + 1)
    .returning(deliveries.c.claim)
)


_IS_TRIED = sa.and_(
    destinations.c.id == sa.bindparam("destination"), destinations.c.url == sa.bindparam("tried")
)
_HEALTH = sa.select(*destinations.c["last_error", "failures"]).where(_IS_TRIED)
_SET_LAST_ERROR = destinations.update().where(_IS_TRIED)


class DeliveryWorker:
    def __init__(self, worker: Worker, tasks: Tasks) -> None:
        self._worker = worker
        self._tasks = tasks
        self._cipher = ColumnCipher.of(worker.settings)
        self._busy: dict[str, Row] = {}
        """The attempt that is under way to each destination or subscription."""
        self._one_ended = asyncio.Event()

    @functools.cached_property
    def _transport(self) -> httpx.AsyncBaseTransport:
        """Made at the first delivery, because loading the root certificates takes a while."""
        return sending.guarded_transport(Policy(self._worker.settings.outbound_allowed_networks))

    async def run(self) -> None:
        while True:
            self._one_ended.clear()
            try:
                if await self._start_due():
                    continue
            except Exception as error:
                if not is_transient(error):
                    log.exception("delivery worker crashed")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._one_ended.wait(), POLL_EVERY_S)

    async def _start_due(self) -> bool:
        """Give each account that has deliveries due one turn. Return whether any started."""
        started = False
        had_turn: set[str] = set()
        while len(self._busy) < MAX_CONCURRENT and (due := await self._due_except(had_turn)):
            for row in _oldest_of_each(due):
                had_turn.add(row.user_id)
                if self._has_room_for(row) and await self._claim(row):
                    self._busy[row.receiver_id] = row
                    self._tasks.spawn(self._deliver(row))
                    started = True
            if len(due) < MAX_CONCURRENT_PER_ACCOUNT:
                break
        return started

    async def _due_except(self, accounts: set[str]) -> list[Row]:
        async with self._worker.work() as work:
            return await work.rows(
                _DUE,
                now=work.now,
                busy_receivers=self._busy,
                busy_homes=self._full("home_id", MAX_CONCURRENT_PER_HOME),
                busy_accounts=accounts | self._full("user_id", MAX_CONCURRENT_PER_ACCOUNT),
            )

    def _has_room_for(self, row: Row) -> bool:
        return (
            len(self._busy) < MAX_CONCURRENT
            and row.receiver_id not in self._busy
            and row.home_id not in self._full("home_id", MAX_CONCURRENT_PER_HOME)
            and row.user_id not in self._full("user_id", MAX_CONCURRENT_PER_ACCOUNT)
        )

    def _full(self, column: str, limit: int) -> set[str]:
        counts = Counter(getattr(row, column) for row in self._busy.values())
        return {value for value, count in counts.items() if count >= limit}

    async def _claim(self, row: Row) -> bool:
        async with self._worker.work() as work:
            until = work.now + CLAIM_S
            return bool(
                await work.write(_IF_UNCHANGED, delivery=row.id, held=row.claim, due_at=until)
            )

    async def _deliver(self, row: Row) -> None:
        try:
            started_at = time.monotonic()
            outcome = await self._attempt(row)
            async with self._worker.work() as work:
                if outcome is None:
                    await push.forget(work, row)
                else:
                    await _record(work, row, outcome, time.monotonic() - started_at)
        except Exception as error:
            # The claim runs out, and it is sent again with the same id.
            if not is_transient(error):
                raise
        finally:
            del self._busy[row.receiver_id]
            self._one_ended.set()

    async def _request_for(self, row: Row) -> httpx.Request | None:
        if row.subscription_id:
            async with self._worker.work() as work:
                return await push.request_for(work, row)
        secret = self._cipher.decrypt(row.secret) if row.secret else ""
        if row.kind == "ntfy":
            return sending.ntfy_request(row.url, secret, row.body)
        return sending.webhook_request(row.url, secret, row.id, row.body, self._worker.clock())

    async def _attempt(self, row: Row) -> Outcome | None:
        """`None` if it is no longer to be sent."""
        try:
            request = await self._request_for(row)
            return None if request is None else await sending.attempt(self._transport, request)
        except PlatformError as refusal:
            return Outcome(error=refusal.message)
        except Exception as error:
            if row.subscription_id and is_transient(error):  # The database's fault is no attempt.
                raise
            # Only its type: the text may quote the address, which can be a secret.
            log.error("delivery crashed", delivery_id=row.id, error=type(error).__name__)
            return Outcome(error="Something went wrong on our side.")


def _oldest_of_each(due: list[Row]) -> list[Row]:
    """Or one would overtake another that was passed over while their receiver was busy."""
    oldest: dict[str, Row] = {}
    for row in due:
        oldest.setdefault(row.receiver_id, row)
    return list(oldest.values())


async def _record(work: UnitOfWork, row: Row, outcome: Outcome, took_s: float) -> None:
    if row.subscription_id:
        outcome = await push.note_outcome(work, row, outcome)
    else:
        await _count_failures(work, row, outcome)
    earlier = len(row.attempts)
    if outcome.error is None:
        status, due_at = "delivered", None
    elif outcome.permanent or row.test or earlier >= len(RETRY_AFTER_S):
        status, due_at = "failed", None
    else:
        status, due_at = (
            "pending",
            work.now + max(RETRY_AFTER_S[earlier], _asked_wait_s(outcome, work.now)),
        )
    attempt = {
        "ts": round(work.now - took_s, 3),
        "duration_ms": round(took_s * 1000),
        "http_status": outcome.http_status,
        "error": outcome.error,
    }
    await work.write(
        _IF_UNCHANGED,
        delivery=row.id,
        held=row.claim + 1,
        status=status,
        reason=outcome.error,
        attempts=[*row.attempts, attempt],
        due_at=due_at,
    )
    if row.subscription_id and due_at is None:
        await push.forget(work, row)
    log.debug("delivery attempted", delivery_id=row.id, status=status)


def _asked_wait_s(outcome: Outcome, now: float) -> float:
    """`Retry-After` holds seconds or a date."""
    text = outcome.retry_after
    try:
        wait_s = int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - now
    except (ValueError, OverflowError):
        return 0
    return min(wait_s, LONGEST_ASKED_WAIT_S)


async def _count_failures(work: UnitOfWork, row: Row, outcome: Outcome) -> None:
    """Read afresh, since the other worker may have tried the same destination meanwhile."""
    tried = {"destination": row.destination_id, "tried": row.url}
    before = await work.row(_HEALTH, **tried)
    if not before or not (outcome.error or before.last_error or before.failures):
        return
    await work.lock_homes([row.home_id])
    if not (before := await work.row(_HEALTH, **tried)):
        return
    failures = _failures_after(before.failures, row, outcome)
    if failures != before.failures and FAILING_AFTER_ATTEMPTS in (failures, before.failures):
        work.emit(row.home_id, Outdated(list="destinations"))  # Its alert begins or ends.
    await work.write(_SET_LAST_ERROR, last_error=outcome.error, failures=failures, **tried)


def _failures_after(failures: int, row: Row, outcome: Outcome) -> int:
    if outcome.error is None:
        return 0
    if row.test or failures == FAILING_AFTER_ATTEMPTS:
        return failures
    if outcome.permanent:
        return FAILING_AFTER_ATTEMPTS
    most = FAILING_AFTER_ATTEMPTS - (len(row.attempts) < FAILING_AFTER_RETRIES)
    return min(failures + 1, most)


@background_task
async def deliver(worker: Worker) -> None:
    async with Tasks() as tasks:
        await DeliveryWorker(worker, tasks).run()


@periodic(every_s=3600)
async def delete_old_deliveries(work: UnitOfWork) -> bool:
    old = deliveries.c.created_at < work.now - KEEP_DELIVERIES_S
    return await delete_some(work, deliveries, old)
