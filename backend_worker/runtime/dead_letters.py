"""A call that keeps crashing its handler is set aside here, for an operator to look at."""

from typing import Any

from backend_worker.db.dialects import summary
from backend_worker.db.tables.runtime import dead_letters
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Call

MAX_ATTEMPTS = 3
KEEP_S = 30 * 86400


async def dead_letter(
    work: UnitOfWork,
    call: Call[Any],
    error: Exception,
    *,
    source: str,
    request_id: str | None = None,
) -> None:
    await work.write(
        work.worker.database.upsert(dead_letters).on_conflict_do_nothing(),
        id=new_id(),
        source=source,
        operation=call.op,
        request_id=request_id,
        body=call.model_dump(mode="json") if call.replayable else None,
        error=summary(error),
        tries=MAX_ATTEMPTS,
        created_at=work.now,
    )


@periodic(every_s=3600)
async def delete_old_dead_letters(work: UnitOfWork) -> bool:
    return await delete_some(work, dead_letters, dead_letters.c.created_at < work.now - KEEP_S)
