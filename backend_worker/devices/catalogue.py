"""The types that a user's devices can have."""

from typing import Any

from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
from smarthome_core.device_types import BUILT_IN_TYPES, DeviceType
from smarthome_core.errors import Invalid
from smarthome_core.messages.base import Page
from smarthome_core.messages.devices import ListDeviceTypes


async def own_properties(work: Work, user_id: str, type_key: str) -> list[dict[str, Any]] | None:
    """Return what a new device of this type keeps in its `properties` column."""
    if type_key not in BUILT_IN_TYPES:
        known = ", ".join(BUILT_IN_TYPES)
        raise Invalid(f"must be one of {known}", code="unknown_type", field="type")
    return None


@handles(ListDeviceTypes)
async def list_device_types(work: Work, ask: Ask[ListDeviceTypes]) -> Page[DeviceType]:
    page = ask.call.page
    keys = sorted(key for key in BUILT_IN_TYPES if key > (page.cursor or ""))
    shown = keys[: page.limit]
    return Page(
        items=[BUILT_IN_TYPES[key] for key in shown], next=shown[-1] if keys[page.limit :] else None
    )
