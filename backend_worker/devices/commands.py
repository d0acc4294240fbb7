"""Sending, reading and withdrawing commands."""

import sqlalchemy as sa

from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.devices.command_queue import CommandBook, StoredCommand
from backend_worker.devices.records import load_devices
from backend_worker.homes.access import Access, Need, reach, reach_many
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Ask, handles, handles_many, sweeps
from backend_worker.runtime.work import Work
from smarthome_core.errors import Conflict, PlatformError
from smarthome_core.messages.base import Page
from smarthome_core.messages.commands import (
    CancelCommand,
    Command,
    GetCommand,
    ListCommands,
    SendCommand,
)

COMMANDS_PER_SWEEP = 500

present_command = as_model(Command)

_DUE = (
    sa.select(commands.c.device_id, commands.c.home_id)
    .where(commands.c.due_at <= sa.bindparam("now"))
    .order_by(commands.c.due_at)
    .limit(COMMANDS_PER_SWEEP)
)


@handles_many(SendCommand)
async def send_commands(work: Work, asks: list[Ask[SendCommand]]) -> list[Command | PlatformError]:
    wanted = [(ask.user, ask.call.device_id) for ask in asks]
    targets = await reach_many(work, devices, wanted, Need.CONTROL)
    book = await CommandBook.open(work, [each.row for each in targets if isinstance(each, Access)])

    def issue(ask: Ask[SendCommand]) -> StoredCommand | PlatformError:
        try:
            return book.issue(
                ask.call.device_id,
                ask.call.command,
                ask.user.cause,
                request_id=ask.context.request_id,
                waiter=ask.reply_to if ask.call.wants_outcome else None,
            )
        except PlatformError as refusal:
            return refusal

    issued = [
        target if isinstance(target, PlatformError) else issue(ask)
        for ask, target in zip(asks, targets, strict=True)
    ]
    await book.settle()
    return [each if isinstance(each, PlatformError) else each.present() for each in issued]


@handles_many(GetCommand)
async def get_commands(work: Work, asks: list[Ask[GetCommand]]) -> list[Command | PlatformError]:
    wanted = [(ask.user, ask.call.command_id) for ask in asks]
    return [
        found if isinstance(found, PlatformError) else present_command(found.row)
        for found in await reach_many(work, commands, wanted, Need.VIEW)
    ]


@handles(ListCommands)
async def list_commands(work: Work, ask: Ask[ListCommands]) -> Page[Command]:
    access = await reach(work, ask.user, devices, ask.call.device_id, Need.VIEW)
    to_device = sa.select(commands).where(commands.c.device_id == access.row.id)
    return await page_of(work, to_device, ask.call.page, present_command, newest_first=True)


@handles(CancelCommand)
async def cancel_command(work: Work, ask: Ask[CancelCommand]) -> Command:
    row = (await reach(work, ask.user, commands, ask.call.command_id, Need.CONTROL)).row
    book = await CommandBook.open(work, (await load_devices(work, [row.device_id])).values())
    cancelled = book.cancel(row.device_id, row.id)
    if cancelled is None:
        raise Conflict(f"Only a queued command can be withdrawn; this one is {row.status}.")
    await book.settle()
    return cancelled.present()


@sweeps(every_s=0.5)
async def resend_and_expire(work: Work) -> bool:
    due = await work.rows(_DUE, now=work.now)
    if due:
        await work.lock_homes({each.home_id for each in due})
        targets = await load_devices(work, {each.device_id for each in due})
        await (await CommandBook.open(work, targets.values())).settle()
    return len(due) == COMMANDS_PER_SWEEP
