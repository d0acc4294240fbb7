"""Connections, as the gateways report them. Their messages come late, twice or out of order."""

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.devices.connection_log import log_endings, log_openings, opening
from backend_worker.devices.declarations import claim_for_hardware
from backend_worker.devices.presence import Attachment, go_online, lose_sessions
from backend_worker.devices.records import (
    current_state,
    load_devices,
    lock_devices,
    properties_of,
    still_valid,
    token_refused,
)
from backend_worker.devices.session_digests import StoredSessions
from backend_worker.runtime.registry import Request, handles, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, PlatformError, Unauthenticated
from smarthome_core.messages.sessions import (
    AnnounceSessions,
    AnnounceSomeSessions,
    CloseSession,
    CompareSessions,
    Disconnection,
    EndSession,
    OpenSession,
    Reconciled,
    SessionOpened,
)

# A stored session that is further in the future was stamped before the time was set back.
MAX_CLOCK_ERROR_S = 0.25
# An announcement cannot know of sessions that opened while it was on its way.
ANNOUNCEMENT_MARGIN_S = 1
MAX_REPAIRS = 1000

_ON_GATEWAY = StoredSessions(
    sa.select(*devices.c["id", "home_id", "session_id"]).where(
        devices.c.online,
        devices.c.gateway_id == sa.bindparam("gateway_id"),
        devices.c.hub_id.is_(None),
    ),
    devices.c.session_opened_at,
)


@handles_many(OpenSession)
async def open_sessions(
    work: UnitOfWork, requests: list[Request[OpenSession]]
) -> list[SessionOpened | PlatformError]:
    loaded = await lock_devices(work, [request.call.device for request in requests])
    winners: dict[str, Attachment] = {}
    refusals: dict[str, PlatformError] = {}
    for request in sorted(requests, key=lambda request: request.call.opened_at):
        call = request.call
        if not still_valid(call.device, loaded):
            refusals[call.session_id] = token_refused()
        elif call.hardware_id and not await claim_for_hardware(
            work, loaded[call.device.device_id], call.hardware_id
        ):
            reason = "Other hardware already uses this token. Make a new one to replace it."
            refusals[call.session_id] = Unauthenticated(reason, code="other_hardware")
        elif not _outdated(loaded[call.device.device_id], call, work.now):
            winners[call.device.device_id] = Attachment(
                call.session_id, call.opened_at, call.gateway_id, request.reply_to
            )
    await go_online(work, [(loaded[device_id], to) for device_id, to in winners.items()])

    def outcome(call: OpenSession) -> SessionOpened | PlatformError:
        if refusal := refusals.get(call.session_id):
            return refusal
        device = loaded[call.device.device_id]
        if device.id not in winners or winners[device.id].session_id != call.session_id:
            return Conflict("The device has a newer connection.", code="replaced")
        properties = properties_of(device)
        return SessionOpened(
            name=device.name,
            type=device.type,
            properties=properties,
            state=current_state(device, properties),
            sleeps_s=device.sleeps_s,
            firmware_version=device.firmware_version,
        )

    outcomes = [outcome(request.call) for request in requests]
    logged = [
        opening(
            call.session_id,
            call.device.device_id,
            call.opened_at,
            call.address,
            refused=_as_disconnection(result, work.now),
        )
        for call, result in zip((request.call for request in requests), outcomes, strict=True)
        if still_valid(call.device, loaded)
    ]
    await log_openings(work, logged)
    return outcomes


def _as_disconnection(outcome: SessionOpened | PlatformError, now: float) -> Disconnection | None:
    if isinstance(outcome, SessionOpened):
        return None
    is_replaced = isinstance(outcome, Conflict)
    return Disconnection(reason="replaced" if is_replaced else "other_hardware", closed_at=now)


def _outdated(device: Row, call: OpenSession, now: float) -> bool:
    """Whether a newer session has opened since, or this very one has already closed."""
    if device.session_opened_at is None or device.session_id == call.session_id:
        return False
    return bool(call.opened_at <= device.session_opened_at < now + MAX_CLOCK_ERROR_S)


@handles_many(CloseSession)
async def close_sessions(work: UnitOfWork, requests: list[Request[CloseSession]]) -> list[None]:
    loaded = await lock_devices(work, [request.call.device for request in requests])
    calls = [request.call for request in requests if request.call.device.device_id in loaded]
    await log_endings(work, {(c.device.device_id, c.session_id): c.disconnection for c in calls})
    closed = {call.session_id for call in calls}
    await lose_sessions(work, [each for each in loaded.values() if each.session_id in closed])
    return [None] * len(requests)


@handles(CompareSessions)
async def compare_sessions(work: UnitOfWork, request: Request[CompareSessions]) -> list[int]:
    return await _ON_GATEWAY.differing(work, request.call)


@handles(AnnounceSessions, AnnounceSomeSessions)
async def reconcile_sessions(work: UnitOfWork, request: Request[AnnounceSessions]) -> Reconciled:
    call = request.call
    held = {each.device.device_id: each for each in call.sessions}
    stored = await _ON_GATEWAY.within(work, call.gateway_id, call.buckets)
    agreed = {
        row.id for row in stored if row.id in held and held[row.id].session_id == row.session_id
    }
    disputed = {row.id: row.home_id for row in stored if row.id not in agreed}
    disputed |= {key: each.device.home_id for key, each in held.items() if key not in agreed}
    chosen = list(disputed)[:MAX_REPAIRS]
    if not chosen:
        return Reconciled(ended=[], complete=True)

    await work.lock_homes({disputed[device_id] for device_id in chosen})
    loaded = await load_devices(work, chosen)
    ended, returning, gone = [], [], []
    for device_id in chosen:
        device, session = loaded.get(device_id), held.get(device_id)
        if session is None:
            opened_before = call.as_of - ANNOUNCEMENT_MARGIN_S
            if device and device.gateway_id == call.gateway_id:
                opened_at = device.session_opened_at
                gone += (
                    [device] if opened_at < opened_before and call.buckets.hold(opened_at) else []
                )
        elif device is None or not still_valid(session.device, loaded):
            ended.append(EndSession(session_id=session.session_id, reason="revoked"))
        elif device.session_opened_at != session.opened_at:
            ended.append(EndSession(session_id=session.session_id, reason="replaced"))
        elif device.session_id is None:
            # Its lease expired while the gateway was cut off, but the socket is still open.
            back = Attachment(
                session.session_id, session.opened_at, call.gateway_id, request.reply_to
            )
            returning.append((device, back))
    await lose_sessions(work, gone)
    await go_online(work, returning)
    return Reconciled(ended=ended, complete=len(chosen) == len(disputed))
