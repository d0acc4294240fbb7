"""Which devices a maker's firmware is for."""

from typing import Any

import sqlalchemy as sa

from backend_worker.db.tables.custom_types import custom_type_uses, custom_types
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.units import fleets, units
from backend_worker.homes.access import Permission, has_permission

Operand = sa.ColumnElement[Any] | str


def is_unit_of(fleet_id: Operand, type_key: Operand) -> sa.ColumnElement[bool]:
    """For a query of `devices`."""
    return sa.exists().where(
        units.c.id == devices.c.unit_id, units.c.home_id == fleet_id, units.c.type == type_key
    )


def is_makers_own(fleet_id: Operand, type_key: Operand) -> sa.ColumnElement[bool]:
    """Of the maker's own type, and theirs to edit at the time in the parameter `now`."""
    return sa.exists().where(
        devices.c.unit_id.is_(None),
        custom_type_uses.c.device_id == devices.c.id,
        custom_types.c.id == custom_type_uses.c.type_id,
        custom_types.c.key == type_key,
        fleets.c.user_id == custom_types.c.user_id,
        fleets.c.home_id == fleet_id,
        memberships.c.user_id == fleets.c.user_id,
        memberships.c.home_id == devices.c.home_id,
        memberships.c.household == devices.c.household,
        has_permission(Permission.EDIT),
    )
