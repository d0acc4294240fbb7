"""Sending, reading and withdrawing commands."""

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.automations import automations
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.devices.assistant_locks import check_lock_is_named
from backend_worker.devices.command_queue import CommandQueue, StoredCommand
from backend_worker.devices.records import check_not_a_template, load_devices
from backend_worker.homes.access import Access, Permission, authorize, authorize_many
from backend_worker.runtime.paging import all_where, as_model, page_of
from backend_worker.runtime.periodic import lock_some_homes
from backend_worker.runtime.registry import Request, handles, handles_many, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, Forbidden, NotFound, PlatformError
from smarthome_core.messages.assistants import SendAssistantCommand
from smarthome_core.messages.base import Cause, Page
from smarthome_core.messages.commands import (
    CancelCommand,
    Command,
    GetCommand,
    ListCommands,
    SendCommand,
)
from smarthome_core.visibility import redacted_cause

COMMANDS_PER_STEP = 500

present_command = as_model(Command)

_DUE = (
    sa.select(commands.c.device_id, commands.c.home_id)
    .where(commands.c.due_at <= sa.bindparam("now"))
    .order_by(commands.c.due_at)
    .limit(COMMANDS_PER_STEP)
)
_TO_DEVICE = all_where(commands.c.device_id).where(commands.c.created_at >= sa.bindparam("since"))
_OPEN_IN_HOME = (
    sa.select(*commands.c["id", "device_id", "status", "cause"], devices.c.name)
    .join_from(commands, devices)
    .where(devices.c.home_id == sa.bindparam("home_id"), commands.c.due_at.is_not(None))
)


@handles_many(SendCommand, SendAssistantCommand)
async def send_commands(
    work: UnitOfWork, requests: list[Request[SendCommand]]
) -> list[Command | PlatformError]:
    wanted = [(request.user, request.call.device_id) for request in requests]
    targets = await authorize_many(work, devices, wanted, Permission.CONTROL)
    queue = await CommandQueue.open(
        work, [each.row for each in targets if isinstance(each, Access)]
    )

    async def issue(request: Request[SendCommand], access: Access) -> StoredCommand | PlatformError:
        try:
            check_not_a_template(access.kind)
            if isinstance(request.call, SendAssistantCommand):
                check_lock_is_named(request.user, access.row)
            return await queue.issue(
                request.call.device_id,
                request.call.command,
                request.user.cause,
                request_id=request.context.request_id,
                waiter=request.reply_to if request.call.wants_outcome else None,
            )
        except PlatformError as refusal:
            return refusal

    issued = [
        target if isinstance(target, PlatformError) else await issue(request, target)
        for request, target in zip(requests, targets, strict=True)
    ]
    await queue.flush()
    return [each if isinstance(each, PlatformError) else each.present() for each in issued]


@handles_many(GetCommand)
async def get_commands(
    work: UnitOfWork, requests: list[Request[GetCommand]]
) -> list[Command | PlatformError]:
    wanted = [(request.user, request.call.command_id) for request in requests]
    checked = map(_unless_too_old, await authorize_many(work, commands, wanted, Permission.VIEW))
    return [each if isinstance(each, PlatformError) else _shown(each.row, each) for each in checked]


@handles(ListCommands)
async def list_commands(work: UnitOfWork, request: Request[ListCommands]) -> Page[Command]:
    access = await authorize(work, request.user, devices, request.call.device_id, Permission.VIEW)
    return await page_of(
        work,
        _TO_DEVICE,
        request.call.page,
        lambda row: _shown(row, access),
        newest_first=True,
        device_id=access.row.id,
        since=access.activity_since,
    )


@handles(CancelCommand)
async def cancel_command(work: UnitOfWork, request: Request[CancelCommand]) -> Command:
    access = _unless_too_old(
        await authorize(work, request.user, commands, request.call.command_id, Permission.CONTROL)
    )
    if isinstance(access, PlatformError):
        raise access
    await _check_may_withdraw(work, access)
    row = access.row
    queue = await CommandQueue.open(work, (await load_devices(work, [row.device_id])).values())
    cancelled = queue.cancel(row.device_id, row.id)
    if cancelled is None:
        raise Conflict(f"Only a queued command can be withdrawn; this one is {row.status}.")
    await queue.flush()
    return cancelled.present()


def _unless_too_old(found: Access | PlatformError) -> Access | PlatformError:
    if isinstance(found, Access) and found.row.created_at < found.activity_since:
        return NotFound("No such command.")
    return found


def _shown(row: Row, access: Access) -> Command:
    command = present_command(row)
    if access.view.device_ids is not None:
        command.cause = Cause(**redacted_cause(row.cause, access.user.id))
    return command


async def _check_may_withdraw(work: UnitOfWork, access: Access) -> None:
    cause = Cause(**access.row.cause)
    if access.view.device_ids is not None and cause.id != access.user.id:
        raise Forbidden("You may withdraw only your own commands.", code="limited_access")
    if access.view.household and cause.kind == "automation":
        rule = await work.row(all_where(automations.c.id), id=cause.id)
        if rule and not rule.household:
            reason = "One of the owner's rules gave this command, so you cannot withdraw it."
            raise Forbidden(reason, code="installed_by_owner")


async def queued_commands_of(work: UnitOfWork, home_id: str, cause_id: str) -> list[Row]:
    """Those of this person or automation that have not been sent, with their devices' names."""
    waiting = await work.rows(_OPEN_IN_HOME, home_id=home_id)
    return [each for each in waiting if each.status == "queued" and each.cause["id"] == cause_id]


async def withdraw_commands_of(work: UnitOfWork, home_id: str, cause_id: str, reason: str) -> None:
    if theirs := await queued_commands_of(work, home_id, cause_id):
        targets = await load_devices(work, {each.device_id for each in theirs})
        queue = await CommandQueue.open(work, targets.values())
        for command in theirs:
            queue.cancel(command.device_id, command.id, reason)
        await queue.flush()


@periodic(every_s=0.5)
async def resend_and_expire(work: UnitOfWork) -> bool:
    # Under load, an answer that is only waiting for its turn must not be taken for a lost one.
    due = await work.rows(_DUE, now=work.now - 2 * work.worker.lag_s)
    if due:
        await lock_some_homes(work, {each.home_id for each in due})
        locked = {each.device_id for each in due if each.home_id in work.homes}
        targets = await load_devices(work, locked)
        await (await CommandQueue.open(work, targets.values())).flush()
    return len(due) == COMMANDS_PER_STEP
