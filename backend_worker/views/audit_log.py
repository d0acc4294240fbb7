"""Reads the audit log, which `homes/audit.py` writes, and removes its old entries."""

import asyncio
from collections.abc import Sequence

import sqlalchemy as sa

from backend_worker.accounts.credentials import limited_token
from backend_worker.db.schema import Row
from backend_worker.db.tables.audit import audit_entries
from backend_worker.db.tables.homes import homes
from backend_worker.homes.access import ROLE_PERMISSIONS, Access, Permission, authorize_home
from backend_worker.runtime.paging import AFTER_EVERY_ID, entries_from, fill_page
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import Request, handles, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.views.audit_sentences import sentence_for
from smarthome_core.errors import Forbidden
from smarthome_core.messages.audit import AuditEntry, AuditQuery, ListAuditEntries
from smarthome_core.messages.base import Page

KEPT_FOR_S = 731 * 86400

_entry = audit_entries.c
# That a resident joined or left, and who was let in, is not recorded as the household's own.
_FOR_STAFF = ~_entry.household
_KINDS_OF_STAFF = ("webhook", "ntfy", "template", "slot")
_FOR_RESIDENTS = _entry.household | sa.and_(*(_entry.kind != kind for kind in _KINDS_OF_STAFF))
_ENTRIES = (
    sa.select(audit_entries, homes.c.name.label("home_name"), homes.c.building_id.label("now_in"))
    .join_from(audit_entries, homes)
    .where(_entry.id < sa.bindparam("cursor"))
    .order_by(_entry.id.desc())
    .limit(sa.bindparam("limit"))
)


@handles(ListAuditEntries)
async def list_audit_entries(
    work: UnitOfWork, request: Request[ListAuditEntries]
) -> Page[AuditEntry]:
    query, home_id = request.call.query, request.call.home_id
    access = await authorize_home(work, request.user, home_id, Permission.VIEW, partial=True)
    _require_reader(access)
    wanted = _ENTRIES.add_columns(_detail_for(access).label("shown_detail")).where(
        _FOR_RESIDENTS if access.view.household else _FOR_STAFF,
        _entry.ts >= access.view.since_s,
        *_filters(query, access),
    )
    # Apart, so that each is read in the order of its own index.
    sources = [wanted.where(_entry.home_id == home_id)]
    if access.kind == "building":
        sources.append(wanted.where(_entry.building_id == home_id))

    async def load(cursor: str, limit: int) -> list[Row]:
        found = await asyncio.gather(*(work.rows(s, cursor=cursor, limit=limit) for s in sources))
        rows = [row for some in found for row in some]
        return sorted(rows, key=lambda row: row.id, reverse=True)[:limit]

    async def present_all(rows: Sequence[Row]) -> list[AuditEntry]:
        return [_present(row, home_id) for row in rows]

    entries = entries_from(query.cursor or AFTER_EVERY_ID, query.limit, load, present_all)
    return await fill_page(entries, query.limit)


@periodic(every_s=3600)
async def delete_old_audit_entries(work: UnitOfWork) -> bool:
    return await delete_some(work, audit_entries, _entry.ts < work.now - KEPT_FOR_S)


def _require_reader(access: Access) -> None:
    """`Permission.EDIT`, without the lock that asking for it would take."""
    if access.user.device_ids is not None:
        raise limited_token(access.user)
    if ROLE_PERMISSIONS[access.role] < Permission.EDIT:
        reason = f"As a {access.role} of this home you may not read its audit log."
        raise Forbidden(reason, code="insufficient_role")


def _detail_for(access: Access) -> sa.ColumnElement[str]:
    """A price that is changed may be an earlier tenancy's."""
    if access.view.household:
        return sa.case((_entry.kind == "tariff", ""), else_=_entry.detail)
    return _entry.detail


def _filters(query: AuditQuery, access: Access) -> list[sa.ColumnElement[bool]]:
    equal = query.model_dump(include={"action", "kind", "subject_id"}, exclude_none=True)
    filters = [_entry[name] == value for name, value in equal.items()]
    if query.user_id:
        filters.append(_entry.cause["id"].as_string() == query.user_id)
    if query.start:
        filters.append(_entry.ts >= query.start.timestamp())
    if query.end:
        filters.append(_entry.ts <= query.end.timestamp())
    if query.search:
        texts = [_entry.name, _entry.cause["name"].as_string(), _detail_for(access)]
        texts.append(_entry.cause["token"]["name"].as_string())
        if access.kind == "building":
            texts.append(sa.case((homes.c.building_id == access.home_id, homes.c.name), else_=""))
        filters.append(sa.or_(*(each.icontains(query.search, autoescape=True) for each in texts)))
    return filters


def _present(row: Row, log_id: str) -> AuditEntry:
    # What a home is called after it has left is no longer the building's business.
    home_name = row.home_name if log_id in (row.home_id, row.now_in) else None
    # An invitation without further terms has its role as both its name and its detail.
    detail = "" if row.detail == f"{row.name}." else row.shown_detail
    shown = {"home_name": home_name, "text": sentence_for(row), "detail": detail}
    return AuditEntry.model_validate(row._asdict() | shown)
