"""Checks that an automation names only what its own home has, and asks what is possible."""

from backend_worker.automations.rule_index import Rule, rule_index_of
from backend_worker.automations.schedule import Place
from backend_worker.db.schema import Row
from backend_worker.db.tables.scenes import scenes
from backend_worker.devices.records import load_devices, own_device, properties_of
from backend_worker.notifications.outbox import check_webhook
from backend_worker.runtime.events import Events, Phase, on_event
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import Property, check_values
from smarthome_core.errors import Conflict, Invalid
from smarthome_core.messages.homes import HomeChanged
from smarthome_core.messages.rules import (
    Comparison,
    EventTrigger,
    StateTrigger,
)


async def check_rule(work: UnitOfWork, rule: Rule) -> None:
    """Raise `Invalid`, naming the field at fault. The home must be locked."""
    devices = await load_devices(work, rule.device_ids)
    for field, part in rule.parts():
        if hasattr(part, "device_id"):
            device = own_device(devices, rule.home_id, part.device_id, f"{field}.device_id")
            if part.type == "command":
                check_values(properties_of(device), part.set, field=f"{field}.set", writing=True)
            elif isinstance(part, Comparison | EventTrigger):
                check_comparison(part, _property(device, part.property, field), field)
        elif part.type == "sun" and Place.of(work.homes[rule.home_id]).observer is None:
            advice = "needs the home's latitude and longitude; set them first"
            raise Invalid(advice, code="no_location", field=f"{field}.type")
        elif part.type == "scene":
            scene = await work.row(all_where(scenes.c.id), id=part.scene_id)
            if scene is None or scene.home_id != rule.home_id:
                fault = "does not exist in this home"
                raise Invalid(fault, code="unknown_scene", field=f"{field}.scene_id")
        elif part.type == "webhook":
            await check_webhook(work, rule.home_id, part.webhook_id, field=f"{field}.webhook_id")


@on_event(Phase.VALIDATE)
async def check_location_kept(work: UnitOfWork, events: Events) -> None:
    """Without a location, a rule that follows the sun would stay switched on and never run."""
    for home_id, happened in events.items():
        for event in happened:
            if (
                type(event) is HomeChanged
                and None in (event.home.latitude, event.home.longitude)
                and Place.of(work.homes[home_id]).observer
            ):
                await _refuse_if_sun_is_used(work, home_id)


async def _refuse_if_sun_is_used(work: UnitOfWork, home_id: str) -> None:
    rules = (await rule_index_of(work, home_id)).enabled
    if names := [r.name for r in rules if any(p.type == "sun" for p in r.triggers + r.conditions)]:
        reason = f"These automations need the location; switch them off first: {', '.join(names)}."
        raise Conflict(reason, code="location_in_use")


def _property(device: Row, key: str, field: str) -> Property:
    properties = {each.key: each for each in properties_of(device)}
    if key not in properties:
        fault = f"is not a property of this device (it has: {', '.join(properties) or 'none'})"
        raise Invalid(fault, code="unknown_property", field=f"{field}.property")
    return properties[key]


def check_comparison(part: Comparison | EventTrigger, target: Property, field: str) -> None:
    if isinstance(part, EventTrigger):
        if target.kind != "event":
            raise Invalid("is not an event; use a state trigger", field=f"{field}.property")
    elif part.equals is None and target.kind != "number":
        bound = "below" if part.above is None else "above"
        raise Invalid("is only for numbers; use equals", field=f"{field}.{bound}")
    elif target.kind == "event" and (not isinstance(part, StateTrigger) or part.for_s):
        raise Invalid("is an event, which does not last", field=f"{field}.property")
    if part.equals is not None and (reason := target.reason_to_reject(part.equals)):
        raise Invalid(reason, code="invalid_value", field=f"{field}.equals")
