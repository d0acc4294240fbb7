"""Builds the demo building through the public API, in steps that are safe to repeat."""

import logging
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from smarthome.api import Api, ApiError, Json
from smarthome.credentials import resident_email
from smarthome.demo.seed_data import LOCATION
from smarthome.demo.seeding import add_missing, by_name
from smarthome.errors import CommandError

log = logging.getLogger(__name__)

NAME = "Demo building"
FLATS = ("Flat 1", "Flat 2", "Flat 3", "Flat 4")
FURNISHED, WARMER, LET = FLATS[0], FLATS[2], FLATS[3]
# Only devices with such a serial are simulated, since that takes their tokens.
SERIAL_PREFIX = "DEMO-"
METER_TYPE = {
    "key": "demo_meter",
    "name": "Electricity meter",
    "properties": [{"key": "energy", "kind": "number", "unit": "kWh", "min": 0}],
}
VALVE_TYPE = {
    "key": "demo_valve",
    "name": "Water valve",
    "properties": [{"key": "closed", "kind": "boolean", "writable": True}],
}
# Name, type and room.
DEVICES = (
    ("Electricity meter", "demo_meter", "Hall"),
    ("Front door", "contact", "Hall"),
    ("Smoke alarm", "smoke_alarm", "Hall"),
    ("Ceiling light", "light", "Living room"),
    ("Thermostat", "thermostat", "Living room"),
    ("Leak sensor", "leak_sensor", "Bathroom"),
    ("Water valve", "demo_valve", "Bathroom"),
)
NIGHT_ENDS_AT = 7
TARIFF = {
    "currency": "GBP",
    "prices": [
        {
            "from": "2020-01-01",
            "per_kwh": "0.27",
            "times": [{"from": "00:00", "to": f"{NIGHT_ENDS_AT:02}:00", "per_kwh": "0.15"}],
            "standing_charge": "14.50",
        }
    ],
}


async def seed_building(api: Api) -> Json | None:
    """Return a building to `finish_building`. A finished one stays as its user has changed it."""
    building = by_name(await _buildings(api)).get(NAME)
    if building is None:
        if await building_devices(api):
            return None
        building = await api.call("POST", "/buildings", {"name": NAME, **LOCATION})
    elif await _has_had_a_tariff(api, f"/homes/{building['id']}"):
        return None
    path = f"/buildings/{building['id']}"
    if templates := await api.items(f"{path}/templates"):
        template = templates[0]
    else:
        flats = await add_missing(api, f"{path}/homes", [{"name": FURNISHED, **LOCATION}])
        await _furnish(api, f"/homes/{flats[FURNISHED]}")
        body = {"name": "Standard flat", "home_id": flats[FURNISHED], "link": True}
        template = await api.call("POST", f"{path}/templates", body)
    lines = [["name", *(f"{name} serial" for name, _, _ in DEVICES)]]
    lines += [[flat, *(_serial(flat, n) for n in range(len(DEVICES)))] for flat in FLATS[1:]]
    csv = "\n".join(map(",".join, lines))
    job = await api.run_job(f"/templates/{template['id']}/homes", {"csv": csv})
    if problems := job["report"]["problems"]:
        raise CommandError(f"The demo's flats failed: {problems[0]}")
    return building


async def _has_had_a_tariff(api: Api, path: str) -> bool:
    """It gets one last, so a start that was cut short is recognised and finished."""
    prices = (await api.call("GET", f"{path}/tariff"))["prices"]
    return bool(prices or await api.items(f"{path}/audit-log", {"kind": "tariff"}))


async def _furnish(api: Api, path: str) -> None:
    known = {each["key"] for each in await api.items("/device-types")}
    for wanted in (METER_TYPE, VALVE_TYPE):
        if wanted["key"] not in known:
            await api.call("POST", "/device-types", wanted)
    room_names = dict.fromkeys(room for _, _, room in DEVICES)
    rooms = await add_missing(api, f"{path}/rooms", [{"name": each} for each in room_names])
    devices = [
        {"name": name, "type": kind, "room_id": rooms[room], "serial": _serial(FURNISHED, number)}
        for number, (name, kind, room) in enumerate(DEVICES)
    ]
    ids = await add_missing(api, f"{path}/devices", devices)
    meter = {"device_id": ids["Electricity meter"], "property": "energy", "role": "main"}
    await api.call("PATCH", f"{path}/meters", {"meters": [meter]})

    def setting(device: str, **values: float) -> Json:
        return {"device_id": ids[device], "set": values}

    away = [setting("Ceiling light", on=False), setting("Thermostat", target_temperature=15)]
    await add_missing(api, f"{path}/scenes", [{"name": "Away", "devices": away}])
    leak = {"type": "state", "device_id": ids["Leak sensor"], "property": "leak", "equals": True}
    rules: dict[str, tuple[Json, Json]] = {
        "Shut the water off at a leak": (leak, setting("Water valve", closed=True)),
        "Morning warmth": (_at("06:30"), setting("Thermostat", target_temperature=21)),
        "Night setback": (_at("22:30"), setting("Thermostat", target_temperature=17)),
    }
    bodies = [
        {"name": name, "triggers": [trigger], "actions": [{"type": "command", **command}]}
        for name, (trigger, command) in rules.items()
    ]
    await add_missing(api, f"{path}/automations", bodies)


async def finish_building(api: Api, building: Json, email: str, password: str) -> None:
    """One flat gets a value of its own, and one a resident, who has the demo user's password."""
    flats = by_name(await api.items(f"/buildings/{building['id']}/homes"))
    rule = by_name(await api.items(f"/homes/{flats[WARMER]['id']}/automations"))["Night setback"]
    rule["actions"][0]["set"]["target_temperature"] = 19
    await api.call("PATCH", f"/automations/{rule['id']}", {"actions": rule["actions"]})
    if not flats[LET]["let_since"]:
        path = f"/homes/{flats[LET]['id']}/invitations"
        invitation = await api.call("POST", path, {"role": "resident"})
        try:
            async with Api(api.url, tls=api.tls) as resident:
                await resident.sign_in(resident_email(email), password, register_as="Demo resident")
                await resident.call("POST", "/invitations/accept", {"token": invitation["token"]})
        except ApiError as refusal:
            log.warning("%s of the demo is not let: its resident cannot sign up. %s", LET, refusal)
            await api.call("DELETE", f"/invitations/{invitation['id']}")
    await api.call("PUT", f"/homes/{building['id']}/tariff", TARIFF)


async def building_devices(api: Api) -> list[Json]:
    """The devices to simulate, each with whether its home `is_let`."""
    found = []
    for building in await _buildings(api):
        path = f"/buildings/{building['id']}"
        if devices := await api.items(f"{path}/devices", {"search": SERIAL_PREFIX}):
            let = {each["id"] for each in await api.items(f"{path}/homes") if each["let_since"]}
            found += [
                each | {"is_let": each["home_id"] in let}
                for each in devices
                if (each["serial"] or "").startswith(SERIAL_PREFIX)
            ]
    return found


def billing_times(until: float) -> list[float]:
    """Since last month began, whenever the price changes. A statement needs no other readings."""
    today = datetime.now(ZoneInfo(str(LOCATION["timezone"])))
    last_month = today.replace(day=1) - timedelta(days=1)
    first = last_month.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    days = range((today - first).days + 1)
    times = (first + timedelta(days=n, hours=hour) for n in days for hour in (0, NIGHT_ENDS_AT))
    return [ts for each in times if (ts := each.timestamp()) < until]


async def _buildings(api: Api) -> list[Json]:
    return await api.items("/homes", {"kind": "building"})


def _serial(flat: str, number: int) -> str:
    return f"{SERIAL_PREFIX}{FLATS.index(flat) + 1}{number + 1:02}"


def _at(time: str) -> Json:
    return {"type": "time", "at": time}
