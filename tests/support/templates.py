"""Templates, and the homes that follow them."""

from datetime import UTC, datetime
from types import SimpleNamespace

from support.buildings import add_building, add_flat
from support.rules import add_rule, add_scene, command, state

AT_NIGHT = {"type": "time", "at": "22:00"}


def zone_at_noon():
    """Where no rule for the night or the morning runs during the test."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"


async def furnished(person, building=None, name="Show flat"):
    """A flat with two rooms, four devices, a scene and two rules."""
    building = building or await add_building(person)
    home = await add_flat(person, building, name, timezone=zone_at_noon())
    hall, bath = [
        await person.post(f"/homes/{home['id']}/rooms", {"name": each}) for each in ("Hall", "Bath")
    ]
    heating = await person.add_device(home, "thermostat", "Heating", room_id=hall["id"])
    lamp = await person.add_device(home, "light", "Lamp", room_id=hall["id"])
    leak = await person.add_device(home, "leak_sensor", "Leak", room_id=bath["id"], tags=["water"])
    valve = await person.add_device(home, "plug", "Valve", room_id=bath["id"])
    scene = await add_scene(person, home, (lamp, {"on": False}), (valve, {"on": True}), name="Bed")
    actions = command(heating, target_temperature=17), {"type": "scene", "scene_id": scene["id"]}
    await add_rule(person, home, AT_NIGHT, *actions, name="Night")
    wet = state(leak, "leak", equals=True)
    await add_rule(person, home, wet, command(valve, on=False), name="Shut off")
    return SimpleNamespace(building=building, home=home, lamp=lamp, leak=leak, valve=valve)


async def add_template(person, building, home, name="Standard flat", **more):
    body = {"name": name, "home_id": home["id"], **more}
    return await person.post(f"/buildings/{building['id']}/templates", body, status=201)


async def make_homes(person, template, *names):
    path = f"/templates/{template['id']}/homes"
    rows = await person.job_rows(await person.post(path, {"names": names}, status=202))
    ids = {row["home"]: row["home_id"] for row in rows}
    return [{"id": ids[name], "name": name} for name in names]


async def apply(person, template, *homes):
    """Return the job's rows."""
    body = {"home_ids": [each["id"] for each in homes]} if homes else {}
    path = f"/templates/{template['id']}/updates"
    return await person.job_rows(await person.post(path, body, status=202))


async def named(person, home, kind):
    return {each["name"]: each for each in await person.items(f"/homes/{home['id']}/{kind}")}


async def set_night(person, home, *, at=None, degrees=None):
    rule = (await named(person, home, "automations"))["Night"]
    if at:
        rule["triggers"][0]["at"] = at
    if degrees:
        rule["actions"][0]["set"]["target_temperature"] = degrees
    changes = {"triggers": rule["triggers"], "actions": rule["actions"]}
    await person.patch(f"/automations/{rule['id']}", changes)


async def night_of(person, home):
    rule = (await named(person, home, "automations"))["Night"]
    return rule["triggers"][0]["at"], rule["actions"][0]["set"]["target_temperature"]


def link_of(home):
    return f"/homes/{home['id']}/template-link"


async def told(person, home):
    """What the link says of each item that is not simply as in the template."""
    items = (await person.get(link_of(home)))["link"]["home"]["items"]
    return {each["name"]: each for each in items}
