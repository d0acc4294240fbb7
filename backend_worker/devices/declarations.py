"""What devices say about themselves: their properties, and a hub's children.

Hubs say it all again on every connection, so only what differs is written or announced.
"""

from typing import Any

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import declarations, devices
from backend_worker.devices.exposure import check_exposure
from backend_worker.devices.presence import Attachment, go_offline, go_online
from backend_worker.devices.quota import check_device_quota
from backend_worker.devices.records import announce_device, lock_devices, still_valid, token_refused
from backend_worker.homes.audit import audit_as
from backend_worker.homes.waiting import is_waiting
from backend_worker.readings.marks import mark_swap
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import BUILT_IN_TYPES, PARENT_TYPES
from smarthome_core.errors import Conflict, Failure, Invalid, PlatformError
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Cause
from smarthome_core.messages.sessions import (
    MAX_CHILDREN,
    Description,
    Presence,
    StoreDeclarations,
)

MAX_FORMER_VALUES = 256
SELF_DESCRIBING = [each.key for each in BUILT_IN_TYPES.values() if each.self_describing]
SELF_DESCRIBING.remove("mqtt")  # Only its children are described, and by us.

_DECLARED = sa.select(declarations).where(declarations.c.device_id == sa.bindparam("of_device"))
_REVISE = declarations.update().where(declarations.c.device_id == sa.bindparam("of_device"))
_CHILDREN = sa.select(devices).where(devices.c.hub_id == sa.bindparam("hub_id"))
_DECLARED_OF_CHILDREN = (
    sa.select(declarations)
    .join(devices, devices.c.id == declarations.c.device_id)
    .where(devices.c.hub_id == sa.bindparam("hub_id"))
)


@handles(StoreDeclarations)
async def store_declarations(
    work: UnitOfWork, request: Request[StoreDeclarations]
) -> list[Failure | None]:
    call = request.call
    loaded = await lock_devices(work, [call.device])
    if not still_valid(call.device, loaded):
        raise token_refused()
    device = loaded[call.device.device_id]
    if device.type not in SELF_DESCRIBING:
        reason = f"Only these types describe themselves: {', '.join(SELF_DESCRIBING)}."
        raise Conflict(reason, code="not_self_describing")
    declared = await _declared(work, device.id)
    if _is_stale(call, declared, device):
        return [None] * len(call.entries)
    await work.write(_REVISE, of_device=device.id, session_id=call.session_id, number=call.number)

    batch = DeclarationBatch(work, device)
    await batch.load()
    refusals: list[Failure | None] = []
    for entry in call.entries:
        # An unclaimed hub's children are things in someone's house.
        is_of_children = entry.kind == "presence" or entry.child is not None
        try:
            if not (is_of_children and is_waiting(work, device)):
                await batch.take(entry)
            refusals.append(None)
        except PlatformError as refusal:
            refusals.append(refusal.as_failure())
    await batch.flush()
    return refusals


async def claim_for_hardware(work: UnitOfWork, device: Row, hardware_id: str) -> bool:
    """Bind the token to this hardware, unless other hardware was first. The home is locked.

    One address pasted into two relays would otherwise send each one's commands to the other.
    """
    declared = await _declared(work, device.id)
    if declared.token_version == device.token_version:
        return bool(declared.hardware_id == hardware_id)
    binding = {"hardware_id": hardware_id, "token_version": device.token_version}
    await work.write(_REVISE, of_device=device.id, **binding)
    if declared.hardware_id not in (None, hardware_id):
        await mark_swap(work, device, "new_hardware")
    return True


async def _declared(work: UnitOfWork, device_id: str) -> Row:
    found = await work.row(_DECLARED, of_device=device_id)
    return found or await work.insert(declarations, device_id=device_id)


def _is_stale(call: StoreDeclarations, declared: Row, device: Row) -> bool:
    if declared.session_id == call.session_id:
        return bool(declared.number > call.number)
    return declared.session_id is not None and declared.session_id == device.session_id


class DeclarationBatch:
    """A device and its children, while a batch of declarations is applied to them."""

    def __init__(self, work: UnitOfWork, device: Row) -> None:
        self._work = work
        self._device = device
        self._children: dict[str, Row] = {}
        self._stored: dict[str, Row] = {}
        self._names: dict[str, str | None] = {}
        self._reachable: set[str] = set()

    async def load(self) -> None:
        if self._device.type not in PARENT_TYPES:
            return
        children = await self._work.rows(_CHILDREN, hub_id=self._device.id)
        declared = await self._work.rows(_DECLARED_OF_CHILDREN, hub_id=self._device.id)
        self._children = {row.child_key: row for row in children}
        self._stored = {row.device_id: row for row in declared}
        self._names = {row.device_id: row.name for row in declared}
        self._reachable = {row.device_id for row in declared if row.reachable}

    async def take(self, entry: Description | Presence) -> None:
        """Apply it, or raise a `PlatformError` having changed nothing."""
        if entry.kind == "description" and entry.child is None:
            self._device = await self._revise(self._device, entry, sleeps_s=entry.sleeps_s)
        elif self._device.type not in PARENT_TYPES:
            raise Conflict("Only a device of the type hub has children.", code="not_a_hub")
        elif entry.kind == "presence":
            self._reachable = {self._children[k].id for k in self._children.keys() & entry.online}
        elif key := entry.child:
            child = self._children[key] = await self._describe_child(key, entry)
            self._names[child.id] = entry.name or self._names.get(child.id)

    def set_reachable(self, key: str, is_reachable: bool) -> None:
        if child := self._children.get(key):
            (self._reachable.add if is_reachable else self._reachable.discard)(child.id)

    async def flush(self) -> None:
        """Store what was said of the children, and take them online or offline to match."""
        work, hub, children = self._work, self._device, self._children.values()
        added, changed = [], []
        for child in children:
            said = {"name": self._names.get(child.id), "reachable": child.id in self._reachable}
            if (stored := self._stored.get(child.id)) is None:
                added.append({"device_id": child.id, **said})
            elif (stored.name, stored.reachable) != (said["name"], said["reachable"]):
                changed.append({"of_device": child.id, **said})
        await work.insert_many(declarations, added)
        await work.write_many(_REVISE, changed)
        await go_offline(work, [c for c in children if c.online and c.id not in self._reachable])
        if hub.session_id:
            via = Attachment(hub.session_id, hub.session_opened_at, hub.gateway_id, hub.gateway_key)
            arriving = [c for c in children if not c.online and c.id in self._reachable]
            await go_online(work, [(child, via) for child in arriving])

    async def _describe_child(self, key: str, entry: Description) -> Row:
        if (child := self._children.get(key)) is None:
            return await self._add_child(key, entry)
        # A name that a user chose stays until the hub's own changes.
        renamed = entry.name not in (None, self._names.get(child.id))
        name = entry.name if renamed else child.name
        revised = await self._revise(child, entry, name=name, sleeps_s=self._sleeps_s(entry))
        if revised.name != child.name:
            await self._audit("changed", child.id, revised.name, f"Renamed from {child.name}.")
        return revised

    def _sleeps_s(self, entry: Description) -> float | None:
        """A hub says itself which of its children it can reach."""
        return entry.sleeps_s if self._device.type == "mqtt" else None

    async def _add_child(self, key: str, entry: Description) -> Row:
        if len(self._children) >= MAX_CHILDREN:
            reason = f"a hub has at most {MAX_CHILDREN} children; delete some"
            raise Invalid(reason, code="too_many_children", field="child")
        work, hub = self._work, self._device
        await check_device_quota(work, hub.home_id, household=hub.household)
        child = await work.insert(
            devices,
            id=new_id(),
            home_id=hub.home_id,
            hub_id=hub.id,
            household=hub.household,
            child_key=key,
            name=entry.name or key,
            type="generic",
            sleeps_s=self._sleeps_s(entry),
            properties=_properties(entry),
            created_at=work.now,
        )
        announce_device(work, child)
        await self._audit("added", child.id, child.name)
        self._reachable.add(child.id)
        return child

    async def _audit(self, action: str, child_id: str, name: str, detail: str = "") -> None:
        hub = self._device
        cause = Cause(kind="device", id=hub.id, name=hub.name)
        entry = (action, "device", child_id, name, detail)
        await audit_as(self._work, hub.home_id, cause, *entry, household=hub.household)

    async def _revise(self, device: Row, entry: Description, **wanted: Any) -> Row:
        wanted["properties"] = _properties(entry)
        changes = {name: value for name, value in wanted.items() if getattr(device, name) != value}
        if not changes:
            return device
        changes["former_exposures"] = check_exposure(self._work, device, entry.properties)
        by_key = {each.key: each for each in entry.properties}
        changes["state"] = {
            key: value
            for key, value in device.state.items()
            if key not in by_key or by_key[key].reason_to_reject(value) is None
        }
        # Former properties' values are kept, so endless new keys would make the row grow for ever.
        for key in [key for key in changes["state"] if key not in by_key][MAX_FORMER_VALUES:]:
            del changes["state"][key]
        changes["state_times"] = {key: device.state_times.get(key, 0) for key in changes["state"]}
        revised = await self._work.update(devices, device.id, **changes)
        announce_device(self._work, revised)
        return revised


def _properties(entry: Description) -> list[dict[str, Any]]:
    return [each.model_dump(exclude_defaults=True) for each in entry.properties]
