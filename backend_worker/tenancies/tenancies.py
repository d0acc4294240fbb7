"""Listing tenancies, and a resident's right to take their data along."""

import sqlalchemy as sa

from backend_worker.db.tables.tenancies import tenancies
from backend_worker.history.export import authorize_export
from backend_worker.homes.access import Permission, authorize_home
from backend_worker.jobs.steps import file_name_for
from backend_worker.runtime.paging import all_where, as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Forbidden
from smarthome_core.messages.base import Page
from smarthome_core.messages.tenancies import BeginHouseholdExport, ListTenancies, Tenancy

present_tenancy = as_model(Tenancy)

_ALL = all_where(tenancies.c.home_id)
_OPEN = _ALL.where(tenancies.c.ended_at.is_(sa.null()))


@handles(ListTenancies)
async def list_tenancies(work: UnitOfWork, request: Request[ListTenancies]) -> Page[Tenancy]:
    call = request.call
    access = await authorize_home(work, request.user, call.home_id, Permission.VIEW, partial=True)
    query = _OPEN if access.view.since or access.view.device_ids is not None else _ALL
    return await page_of(
        work, query, call.page, present_tenancy, newest_first=True, home_id=access.home_id
    )


@handles(BeginHouseholdExport)
async def begin_household_export(work: UnitOfWork, request: Request[BeginHouseholdExport]) -> str:
    access = await authorize_export(work, request.user, request.call.home_id)
    if not access.view.household:
        raise Forbidden("This export is for the home's residents.", code="not_a_resident")
    return file_name_for("household", access, work.now).removesuffix(".csv") + ".json"
