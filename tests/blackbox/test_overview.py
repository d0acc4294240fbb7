import asyncio

from support.people import PASSWORD
from support.sharing import join


async def concerns(person, **params):
    return {each["name"]: each["concerns"] for each in await person.items("/overview", **params)}


async def test_it_lists_what_is_alarming_offline_or_low_on_battery(world, me, neighbour, home):
    flood = {"key": "flood", "kind": "boolean", "meaning": "alarm"}
    weak = {"key": "weak", "kind": "boolean", "meaning": "battery_low"}
    await me.post("/device-types", {"key": "sump", "name": "Sump", "properties": [flood, weak]})
    sockets = {}
    for name, kind, state in [
        ("Healthy", "smoke_alarm", {"smoke": False, "battery": 21}),
        ("Burning", "smoke_alarm", {"smoke": True, "battery": 20}),
        ("Flat", "contact", {"battery": 0}),
        ("Dry", "sump", {"flood": False, "weak": False}),
        ("Wet", "sump", {"flood": True, "weak": True}),
    ]:
        sockets[name] = await world.connect(await me.add_device(home, kind, name))
        await sockets[name].report(state)
    next_door = await neighbour.add_home("Next door")
    await neighbour.add_device(next_door, name="Unplugged")

    expected = {
        "Burning": ["alarm", "battery_low"],
        "Flat": ["battery_low"],
        "Wet": ["alarm", "battery_low"],
    }
    assert await concerns(me) == await concerns(me, limit=1) == expected
    first = (await me.get("/overview"))["items"][0]
    assert (first["home_name"], first["alarms"], first["battery"]) == ("Home", ["smoke"], 20)

    await join(neighbour, next_door, "viewer", me)
    await sockets["Burning"].report({"smoke": False, "battery": 100})
    del expected["Burning"]
    assert await concerns(me) == expected | {"Unplugged": ["offline"]}


async def test_one_login_handles_200_homes(me):
    async def add_homes(numbers):
        for number in numbers:
            await me.add_device(await me.add_home(f"Flat {number}"))

    await asyncio.gather(*(add_homes(range(first, 200, 5)) for first in range(5)))
    page = await me.get("/overview", limit=1000)
    assert page["next"] is None
    assert {each["home_name"] for each in page["items"]} == {f"Flat {n}" for n in range(200)}
    assert len(await me.items("/homes")) == 200
    await me.post("/auth/delete-account", {"password": PASSWORD}, status=204)
