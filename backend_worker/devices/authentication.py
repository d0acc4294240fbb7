"""Which device a token belongs to."""

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import memberships
from backend_worker.devices.records import token_refused
from backend_worker.devices.units import admit_unclaimed
from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import PlatformError, Unauthenticated, Unavailable
from smarthome_core.messages.sessions import (
    AuthenticateDevice,
    DeviceIdentity,
    DeviceLogin,
)

_OWNER = sa.select(sa.func.min(memberships.c.user_id)).where(
    memberships.c.home_id == devices.c.home_id, memberships.c.role == "owner"
)
_BY_TOKEN = sa.select(
    devices.c.token_hash,
    devices.c.id.label("device_id"),
    devices.c.home_id,
    devices.c.token_version,
    devices.c.type,
    devices.c.unit_id,
    devices.c.properties.is_(None).label("is_built_in"),
    _OWNER.scalar_subquery().label("owner_id"),
).where(among(devices.c.token_hash))


@handles_many(AuthenticateDevice)
async def authenticate_devices(
    work: UnitOfWork, requests: list[Request[AuthenticateDevice]]
) -> list[DeviceLogin | PlatformError]:
    hashes = [hash_token(request.call.token) for request in requests]
    known = {row.token_hash: row for row in await work.rows(_BY_TOKEN, ids=hashes)}
    calls = list(zip(hashes, (request.call for request in requests), strict=True))
    # A unit speaks only the device protocol.
    unknown = {each for each, call in calls if each not in known and call.only_type is None}
    waiting = await admit_unclaimed(work, unknown) if unknown else set()
    if waiting:
        known |= {row.token_hash: row for row in await work.rows(_BY_TOKEN, ids=waiting)}
    # Firmware stops for good if its token is refused, and these units are only between devices.
    waiting -= known.keys()
    busy = Unavailable("The unit cannot be given a device just now.")
    return [busy if each in waiting else _admit(call, known.get(each)) for each, call in calls]


def _admit(call: AuthenticateDevice, row: Row | None) -> DeviceLogin | PlatformError:
    if row is None:
        return token_refused()
    if (row.type == "mqtt" and row.is_built_in) != (call.only_type == "mqtt"):
        return Unauthenticated(
            "MQTT takes the password of a device of the type mqtt, and only MQTT does."
        )
    if call.only_type not in (None, row.type):
        return Unauthenticated(f"This address is only for devices of the type {call.only_type}.")
    return DeviceLogin(
        device=DeviceIdentity(**row._asdict()),
        account_id=row.owner_id or row.home_id,
        is_unit=row.unit_id is not None,
    )
