"""The move-out: one transaction that ends a tenancy, and what it would do."""

import asyncio

import sqlalchemy as sa

from backend_worker.alerts.watching import review_home
from backend_worker.db.tables.automations import automations
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.db.tables.tenancies import tenancies
from backend_worker.devices.connection_log import erase_connection_logs
from backend_worker.devices.records import announce_device, load_home_devices, properties_of
from backend_worker.firmware.approvals import STOP_ASKING
from backend_worker.history.erasing import erase_history
from backend_worker.homes.access import Access, Permission, authorize_home
from backend_worker.homes.audit import audit
from backend_worker.homes.roster import people_of
from backend_worker.mqtt.erasure import erase_traffic
from backend_worker.mqtt.export import resume_owners
from backend_worker.runtime.paging import all_where, as_model
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.tenancies.activity import begin_erasing, erase_activity
from backend_worker.tenancies.audit_entries import erase_audit_entries
from backend_worker.tenancies.devices import forget_use
from backend_worker.tenancies.household import Household
from backend_worker.tenancies.records import erase_records
from backend_worker.tenancies.tenancies import present_tenancy
from smarthome_core.bus import topology
from smarthome_core.errors import Conflict
from smarthome_core.messages.homes import HomeChanged, HomeDetails
from smarthome_core.messages.live import AccessChanged, Outdated
from smarthome_core.messages.tenancies import MoveOut, MoveOutEffects, PreviewMoveOut, Tenancy

_CLOSE = (
    tenancies.update()
    .where(tenancies.c.home_id == sa.bindparam("of_home"), tenancies.c.ended_at.is_(None))
    .returning(*tenancies.c)
)
_RULES_THAT_STAY_ON = (
    all_where(automations.c.home_id)
    .with_only_columns(sa.func.count())
    .where(automations.c.enabled, ~automations.c.household)
)


async def _authorize(work: UnitOfWork, user: Principal, home_id: str) -> tuple[Access, float]:
    """Also return the start of the tenancy."""
    access = await authorize_home(work, user, home_id, Permission.OWN, partial=True)
    if access.let_since is None:
        raise Conflict("This home is not let, so nobody can move out.", code="not_let")
    return access, access.let_since


@handles(PreviewMoveOut)
async def preview_move_out(work: UnitOfWork, request: Request[PreviewMoveOut]) -> MoveOutEffects:
    access, _ = await _authorize(work, request.user, request.call.home_id)
    household, in_home, rules, people = await asyncio.gather(
        Household.load(work, access.home_id),
        load_home_devices(work, access.home_id),
        work.value(_RULES_THAT_STAY_ON, home_id=access.home_id),
        people_of(work, access.home_id),
    )
    owners = [properties_of(row) for row in in_home.values() if not row.household]
    return MoveOutEffects(
        people=len(household.people),
        invitations=sum(row.expires_at > work.now for row in household.invitations),
        let_ins=sum(row.let_in_until > work.now for row in household.let_ins),
        devices=len(household.devices),
        scenes=len(household.scenes),
        automations=len(household.rules),
        topics=len(household.destinations),
        kept_automations=rules,
        kept_contractors=sum(not row.household and row.device_ids is not None for row in people),
        kept_meters=sum(any(each.is_meter for each in of_device) for of_device in owners),
    )


@handles(MoveOut)
async def move_out(work: UnitOfWork, request: Request[MoveOut]) -> Tenancy:
    access, start = await _authorize(work, request.user, request.call.home_id)
    home_id, reference = access.home_id, request.call.move_out.reference
    household = await Household.load(work, home_id)
    await begin_erasing(work, home_id, start)
    await household.remove(work, request.user.cause)
    # While the home is still let, so that staff are told none of it, and what it records is erased.
    await work.dispatch_events()

    await erase_records(work, home_id, start)
    await erase_audit_entries(work, home_id, start)
    await erase_traffic(work, home_id, start)
    await erase_connection_logs(work, home_id, start)
    await work.write(STOP_ASKING, home_id=home_id, household=True)
    installed = (await load_home_devices(work, home_id)).values()
    await erase_history(work, home_id, installed, start)
    changed = await forget_use(work, home_id, installed, start)

    [ended] = await work.write(_CLOSE, of_home=home_id, ended_at=work.now, reference=reference)
    home = await work.update(homes, home_id, let_since=None, vacated_at=work.now)
    work.homes[home_id] = home
    await erase_activity(work, home_id)
    work.emit(home_id, HomeChanged(home=as_model(HomeDetails)(home)))
    for device in changed:
        announce_device(work, device)
    work.emit(home_id, Outdated(list="notifications"))
    staying = await work.rows(all_where(memberships.c.home_id), home_id=home_id)
    work.notify(topology.EVENTS, AccessChanged(user_ids=[row.user_id for row in staying]))
    await review_home(work, home_id)
    await resume_owners(work, home_id)
    await audit(work, access, "ended", "tenancy", ended.id, "")
    return present_tenancy(ended)
