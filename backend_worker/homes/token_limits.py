"""Makes an API token, within what its maker can reach."""

import sqlalchemy as sa

from backend_worker.accounts.api_tokens import token_fields
from backend_worker.accounts.credentials import issue_token, load_own_token, lock_account
from backend_worker.accounts.quotas import check_api_token_quota
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes
from backend_worker.homes.access import Access, Permission, authorize_many
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Forbidden, Invalid, PlatformError
from smarthome_core.messages.tokens import CreateToken, IssuedToken, NewToken

MAX_LIFE_YEARS = 100


@handles(CreateToken)
async def create_token(work: UnitOfWork, request: Request[CreateToken]) -> IssuedToken:
    wanted, maker = request.call.token, request.user
    expires_at = _expiry(work, maker, wanted)
    home_ids, device_ids = await _limits(work, maker, wanted)
    # A token that is being revoked must not leave a successor behind.
    await lock_account(work, maker.id)
    await load_own_token(work, maker)
    await check_api_token_quota(work, maker.id)
    token, row = await issue_token(
        work,
        maker.id,
        kind="api",
        name=wanted.name,
        scope=wanted.scope,
        expires_at=expires_at,
        home_ids=home_ids,
        device_ids=device_ids,
        parent_id=maker.token_id if maker.is_restricted else None,
    )
    return IssuedToken(token=token, **token_fields(work, row))


def _expiry(work: UnitOfWork, maker: Principal, wanted: NewToken) -> float | None:
    expires_at = wanted.expires_at.timestamp() if wanted.expires_at else None
    if expires_at is not None and expires_at <= work.now:
        raise Invalid("must be in the future", field="expires_at")
    if expires_at and expires_at > work.now + MAX_LIFE_YEARS * 365 * 86400:
        raise Invalid(f"must be within {MAX_LIFE_YEARS} years", field="expires_at")
    latest = maker.expires_at if maker.is_restricted else None
    if latest and (expires_at is None or expires_at > latest):
        raise _wider("expires_at", "must be given, and be no later than your own token's")
    return expires_at


async def _limits(
    work: UnitOfWork, maker: Principal, wanted: NewToken
) -> tuple[list[str] | None, dict[str, str] | None]:
    if maker.device_ids is not None and wanted.device_ids is None:
        raise _wider("device_ids", "must be given, since your own token is limited to devices")
    if maker.is_limited and wanted.home_ids is None and wanted.device_ids is None:
        raise _wider("home_ids", "must be given, since your own token is limited to homes")
    home_ids = [each.home_id for each in await _reached(work, maker, homes, wanted.home_ids)]
    named = await _reached(work, maker, devices, wanted.device_ids)
    for each in named if home_ids else ():
        if each.home_id not in home_ids and each.row.home_building_id not in home_ids:
            raise Invalid(f"has {each.row.id}, which is in none of the homes", field="device_ids")
    return home_ids or None, {each.row.id: each.home_id for each in named} or None


async def _reached(
    work: UnitOfWork, maker: Principal, table: sa.Table, ids: list[str] | None
) -> list[Access]:
    if ids is None:
        return []
    noun = table.name.removesuffix("s")
    field, wanted = f"{noun}_ids", [(maker, each) for each in sorted(set(ids))]
    found = await authorize_many(work, table, wanted, Permission.VIEW, partial=True)
    reached = []
    for (_, row_id), each in zip(wanted, found, strict=True):
        # The same answer whether or not it exists.
        if isinstance(each, PlatformError) and maker.is_limited:
            raise _wider(field, f"has {row_id}, which your own token does not reach")
        if isinstance(each, PlatformError):
            raise Invalid(f"has {row_id}, which is no {noun} of yours", field=field)
        if each.kind not in ("home", "building"):
            raise Invalid(f"has {row_id}, but a token cannot name a {each.kind}", field=field)
        reached.append(each)
    return reached


def _wider(field: str, reason: str) -> Forbidden:
    return Forbidden(reason, code="wider_token", field=field)
