"""Tells our own outages from a device's.

Every heartbeat has crossed HAProxy, a broker, a worker and the database. A gap in them is an
outage, and after one the gateways get a grace period to bring their sessions and reports back.
"""

import asyncio

import sqlalchemy as sa

from backend_worker.db.dialects import is_transient
from backend_worker.db.schema import Row
from backend_worker.db.tables.runtime import outage_grace
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker

OUTAGE_AFTER_S = 5.0
GRACE_S = 12.0
READ_EVERY_S = 1.0


async def record_heartbeat(work: UnitOfWork) -> None:
    # A new installation has no outage behind it, so it starts out healthy.
    reply = work.worker.database.upsert(outage_grace).values(id="", since=0, pulse_at=work.now)
    after_gap = outage_grace.c.pulse_at < work.now - OUTAGE_AFTER_S
    since = sa.case((after_gap, work.now + GRACE_S), else_=outage_grace.c.since)
    changes = {"since": since, "pulse_at": work.now}
    stored = reply.on_conflict_do_update(index_elements=["id"], set_=changes).returning(
        *outage_grace.c
    )
    _update_worker(work.worker, (await work.write(stored))[0])


async def follow_outage_grace(worker: Worker) -> None:
    """Keep `UnitOfWork.healthy` up to date. If this falls behind, it errs towards an outage."""
    while True:
        try:
            async with worker.work() as work:
                if row := await work.row(sa.select(outage_grace)):
                    _update_worker(worker, row)
        except Exception as error:
            if not is_transient(error):
                raise
        await asyncio.sleep(READ_EVERY_S)


def _update_worker(worker: Worker, row: Row) -> None:
    worker.healthy_between = (row.since, row.pulse_at + OUTAGE_AFTER_S)
