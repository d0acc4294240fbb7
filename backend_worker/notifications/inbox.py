"""A home's notifications, and how far each person has read them."""

import sqlalchemy as sa

from backend_worker.db.tables.notifications import notifications, read_marks
from backend_worker.homes.access import Permission, authorize_home, lock_home
from backend_worker.runtime.paging import all_where, page_of
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import Request, handles, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Invalid
from smarthome_core.messages.base import Page
from smarthome_core.messages.live import Outdated
from smarthome_core.messages.notifications import (
    InboxItem,
    ListNotifications,
    MarkNotificationsRead,
)

KEEP_NOTIFICATIONS_S = 90 * 86400

_READ_UP_TO = sa.select(read_marks.c.up_to).where(
    read_marks.c.user_id == sa.bindparam("user_id"), read_marks.c.home_id == sa.bindparam("home_id")
)


@handles(ListNotifications)
async def list_notifications(
    work: UnitOfWork, request: Request[ListNotifications]
) -> Page[InboxItem]:
    home_id = (
        await authorize_home(work, request.user, request.call.home_id, Permission.VIEW)
    ).home_id
    up_to = await work.value(_READ_UP_TO, user_id=request.user.id, home_id=home_id) or ""
    return await page_of(
        work,
        all_where(notifications.c.home_id),
        request.call.page,
        lambda row: InboxItem(read=row.id <= up_to, **row._asdict()),
        newest_first=True,
        home_id=home_id,
    )


@handles(MarkNotificationsRead)
async def mark_read(work: UnitOfWork, request: Request[MarkNotificationsRead]) -> None:
    mark = request.call.mark
    await lock_home(work, request.user, mark.home_id)
    newest_seen = await work.row(all_where(notifications.c.id), id=mark.up_to)
    if newest_seen is None or newest_seen.home_id != mark.home_id:
        raise Invalid("is not a notification of this home", field="up_to")
    work.emit(mark.home_id, Outdated(list="notifications"))
    first = work.worker.database.upsert(read_marks).values(user_id=request.user.id, **dict(mark))
    await work.write(
        first.on_conflict_do_update(
            index_elements=["user_id", "home_id"],
            set_={"up_to": mark.up_to},
            where=read_marks.c.up_to < mark.up_to,
        )
    )


@periodic(every_s=3600)
async def delete_old_notifications(work: UnitOfWork) -> bool:
    old = notifications.c.created_at < work.now - KEEP_NOTIFICATIONS_S
    return await delete_some(work, notifications, old)
