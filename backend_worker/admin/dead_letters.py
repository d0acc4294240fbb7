"""Listing, replaying and discarding dead letters."""

import math

import sqlalchemy as sa

from backend_worker.db.dialects import is_transient, summary
from backend_worker.db.schema import Row
from backend_worker.db.tables.runtime import dead_letters
from backend_worker.runtime.paging import page_of
from backend_worker.runtime.registry import OPERATIONS, Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus.wire import Context
from smarthome_core.errors import Conflict, NotFound, PlatformError
from smarthome_core.messages.admin import (
    DeadLetter,
    DiscardDeadLetter,
    ListDeadLetters,
    ReplayDeadLetter,
)
from smarthome_core.messages.base import Page


@handles(ListDeadLetters)
async def list_dead_letters(
    work: UnitOfWork, request: Request[ListDeadLetters]
) -> Page[DeadLetter]:
    def present(row: Row) -> DeadLetter:
        return DeadLetter(replayable=row.body is not None, **row._asdict())

    return await page_of(
        work, sa.select(dead_letters), request.call.page, present, newest_first=True
    )


@handles(ReplayDeadLetter)
async def replay_dead_letter(work: UnitOfWork, request: Request[ReplayDeadLetter]) -> None:
    """The letter goes in the same transaction as its replay, so it stays if that fails."""
    letter = await _take(work, request.call.letter_id)
    if letter.body is None:
        reason = "Only reports and jobs are replayed. This call's sender was told that it failed."
        raise Conflict(reason, code="not_replayable")
    operation = OPERATIONS[letter.operation]
    again = Request(
        operation.call.model_validate(letter.body), Context(), request.reply_to, math.inf
    )
    try:
        [outcome] = await operation.run(work, [again])
        await work.dispatch_events()
        await work.flush()
    except Exception as error:
        if is_transient(error):
            raise
        outcome = PlatformError(summary(error))
    if isinstance(outcome, PlatformError):
        raise Conflict(f"It still fails. {outcome.explanation}", code="still_failing")


@handles(DiscardDeadLetter)
async def discard_dead_letter(work: UnitOfWork, request: Request[DiscardDeadLetter]) -> None:
    await _take(work, request.call.letter_id)


async def _take(work: UnitOfWork, letter_id: str) -> Row:
    remove = dead_letters.delete().where(dead_letters.c.id == letter_id).returning(*dead_letters.c)
    letter = await work.write_row(remove)
    if letter is None:
        raise NotFound("No such dead letter.")
    return letter
