"""Passes someone's rules, webhooks and topics to another member, so that they outlast a leaving."""

import sqlalchemy as sa

from backend_worker.automations.rule_index import invalidate_rule_index
from backend_worker.db.dialects import among
from backend_worker.db.tables.automations import automations
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.notifications import destinations
from backend_worker.homes.access import Permission, authorize_home, has_permission
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Invalid
from smarthome_core.messages.automations import AutomationChanged
from smarthome_core.messages.sharing import HandOver

_MANAGER = sa.select(memberships).where(
    memberships.c.home_id == sa.bindparam("home_id"),
    memberships.c.user_id == sa.bindparam("user_id"),
    has_permission(Permission.MANAGE),
)


def _passing_on(author: sa.Column[str]) -> sa.Update:
    table = author.table
    theirs = (table.c.home_id == sa.bindparam("home"), author == sa.bindparam("person"))
    return table.update().where(among(table.c.id), *theirs).returning(table.c.id)


_PASS_RULES = _passing_on(automations.c.author_id)
_PASS_DESTINATIONS = _passing_on(destinations.c.user_id)


@handles(HandOver)
async def hand_over(work: UnitOfWork, request: Request[HandOver]) -> None:
    call, successor_id = request.call, request.call.handover.successor_id
    await authorize_home(work, request.user, call.home_id, Permission.OWN)
    if not await work.row(_MANAGER, home_id=call.home_id, user_id=successor_id, now=work.now):
        raise Invalid("must be an owner or a member of this home", field="successor_id")
    theirs = {"home": call.home_id, "person": call.user_id, "ids": call.handover.ids}
    await work.write(_PASS_DESTINATIONS, user_id=successor_id, **theirs)
    for rule in await work.write(_PASS_RULES, author_id=successor_id, **theirs):
        work.emit(call.home_id, AutomationChanged(automation_id=rule.id))
    await invalidate_rule_index(work, call.home_id)
