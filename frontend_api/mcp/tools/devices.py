from pydantic import Field

from frontend_api.mcp.lookup import Located, Lookup, in_each, local, now_in
from frontend_api.mcp.naming import MAX_CANDIDATES, Named, Unclear, all_fitting, pick, words_of
from frontend_api.mcp.outcomes import FAILED, outcome_of
from frontend_api.mcp.tools import Answer, DeviceName, InHome, Said, present, tool
from smarthome_core.device_types import Property
from smarthome_core.errors import Invalid
from smarthome_core.locks import is_lock
from smarthome_core.messages.assistants import SendAssistantCommand
from smarthome_core.messages.commands import NewCommand
from smarthome_core.messages.homes import Home, Room
from smarthome_core.relative_values import WantedValues

MAX_LISTED = 100


class DeviceSearch(InHome):
    room: Said | None = Field(None, description="Only those in this room.")
    search: Said | None = Field(
        None, description="Only those with each of these words in their name, type, room or tags."
    )
    offset: int = Field(0, ge=0, description="The `next_offset` of a list that was cut short.")


@tool("reads")
async def list_devices(lookup: Lookup, given: DeviceSearch) -> Answer:
    """Lists the homes and their devices: each one's room, its state, and what can be set on it.

    The state of a device that is not online is only the last that it reported.
    """
    homes = await lookup.homes(given.home)
    found = await lookup.devices(homes)
    if given.room:

        async def rooms_of(home: Home) -> list[Named[Room]]:
            rooms = await lookup.rooms(home)
            return [Named(each, each.id, each.name, "room", home=home.name) for each in rooms]

        room = pick("room", given.room, await in_each(homes, rooms_of))
        found = [each for each in found if each.device.room_id == room.id]
    if wanted := words_of(given.search):
        found = [each for each in found if _mentions(each, wanted)]
    end = given.offset + MAX_LISTED
    return present(
        homes=[_describe_home(each) for each in homes],
        devices=[_describe(each) for each in found[given.offset : end]],
        total=len(found),
        next_offset=end if end < len(found) else None,
    )


def _mentions(found: Located, wanted: list[str]) -> bool:
    device = found.device
    text = " ".join(words_of(device.name, device.type, found.room, *device.tags))
    return all(word.removesuffix("s") in text for word in wanted)


def _describe_home(home: Home) -> Answer:
    return present(
        name=home.name,
        id=home.id,
        timezone=home.timezone,
        now=local(now_in(home), home),
        note="It is let, so only its devices' health shows." if home.view.health_only else None,
    )


def _describe(found: Located) -> Answer:
    device, properties = found.device, found.device.properties
    silent_since = None if device.online else device.last_seen
    return present(
        name=device.name,
        id=device.id,
        type=device.type,
        room=found.room,
        home=found.home.name,
        online=device.online,
        last_seen=silent_since and local(silent_since, found.home),
        state=device.state,
        units={each.key: each.unit for each in properties if each.unit} or None,
        settable={each.key: _accepted_by(each) for each in properties if each.writable} or None,
        readings={each.key: _accepted_by(each) for each in properties if not each.writable} or None,
        is_lock=is_lock(properties) or None,
    )


def _accepted_by(described: Property) -> Answer:
    kind = "#rrggbb" if described.kind == "color" else described.kind
    limits = described.model_dump(include={"min", "max"} if described.writable else set())
    return present(kind=kind, name=described.name, options=described.options, **limits)


class Setting(InHome):
    device: DeviceName
    set: WantedValues = Field(
        description='Values by the keys in the device\'s `settable`, such as {"on": true, '
        '"brightness": 40}. A value may also be {"toggle": true}, or a step such as {"by": -10}.'
    )


@tool("switches")
async def set_device(lookup: Lookup, given: Setting) -> Answer:
    """Sets values on one device, and waits a few seconds for its answer.

    Only the status `confirmed` means that the device took it, and `state` is then what holds.
    After `queued` or `sent` do not send it again: `get_timeline` shows how it ends. Locks and
    garage doors are refused, unless the person named them when making the token.
    """
    devices = await lookup.devices(await lookup.homes(given.home))
    target = _pick_settable(given, devices)
    wanted = NewCommand(set=given.set)
    try:
        command = await lookup.call(
            SendAssistantCommand(device_id=target.device.id, command=wanted, wants_outcome=True)
        )
    except Invalid as error:
        return {"error": error.code, "message": error.message, "device": target.named.label}
    if target.device.online or command.status != "queued":
        client = lookup.client
        command = await client.replica.outcomes.wait(
            command, client.context, until=lookup.wait_until()
        )
    states = await lookup.states_after(target.home) if command.status == "confirmed" else {}
    failure = command.status if command.status in FAILED else None
    outcome = outcome_of(command, target, states.get(target.device.id))
    return present(error=failure, home=target.home.name) | outcome


def _pick_settable(given: Setting, devices: list[Located]) -> Located:
    """A door's sensor often has the door's name. Its lock is then offered, but not just taken."""
    named = [each.named for each in devices]
    fitting = all_fitting(given.device, named)
    if not any(_can_set(each.thing, given) for each in fitting):
        able = all_fitting(given.device, [it for it in named if _can_set(it.thing, given)])
        if able:
            kinds = ", ".join(sorted({each.thing.device.type for each in fitting}))
            reason = f"What has that name ({kinds}) cannot be set so, but the candidates can."
            message = f"{reason} Nothing was done. Give the id of the one that is meant."
            raise Unclear(message, "ambiguous_name", able[:MAX_CANDIDATES])
    return pick("device", given.device, named)


def _can_set(found: Located, given: Setting) -> bool:
    return given.set.keys() <= {each.key for each in found.device.properties if each.writable}
