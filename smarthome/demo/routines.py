"""The demo home's scenes and automations."""

from collections.abc import Mapping

from smarthome.api import Json

SCENES: dict[str, dict[str, Json]] = {
    "Good morning": {
        "Worktop lights": {"on": True, "brightness": 100},
        "Bedside lamp": {"on": True, "brightness": 40},
        "Living room thermostat": {"target_temperature": 21},
        "Bedroom radiator": {"target_temperature": 20},
    },
    "Film night": {
        "Ceiling light": {"on": False},
        "Reading lamp": {"on": True, "brightness": 20},
        "Television": {"on": True},
    },
    "Good night": {
        "Ceiling light": {"on": False},
        "Reading lamp": {"on": False},
        "Worktop lights": {"on": False},
        "Television": {"on": False},
        "Living room thermostat": {"target_temperature": 17.5},
        "Front door lock": {"locked": True},
    },
}


def scenes(device_ids: Mapping[str, str]) -> list[Json]:
    return [
        {
            "name": name,
            "devices": [{"device_id": device_ids[key], "set": to} for key, to in settings.items()],
        }
        for name, settings in SCENES.items()
    ]


def automations(device_ids: Mapping[str, str], scene_ids: Mapping[str, str]) -> list[Json]:
    def state(device: str, key: str, **comparison: float) -> Json:
        return {"type": "state", "device_id": device_ids[device], "property": key, **comparison}

    def command(device: str, **values: float) -> Json:
        return {"type": "command", "device_id": device_ids[device], "set": values}

    return [
        {
            "name": "Welcome home",
            "triggers": [state("Front door lock", "locked", equals=False)],
            "actions": [
                command("Hall light", on=True, brightness=100),
                {"type": "delay", "for_s": 30},
                command("Hall light", on=False),
                command("Front door lock", locked=True),
            ],
            "mode": "restart",
        },
        {
            "name": "Dim for the television",
            "triggers": [state("Television", "on", equals=True)],
            "conditions": [state("Ceiling light", "on", equals=True)],
            "actions": [command("Ceiling light", brightness=20)],
        },
        {
            "name": "Weekday mornings",
            "triggers": [
                {"type": "time", "at": "06:45", "days": ["mon", "tue", "wed", "thu", "fri"]}
            ],
            "actions": [{"type": "scene", "scene_id": scene_ids["Good morning"]}],
        },
        {
            "name": "Lamp at dusk",
            "triggers": [{"type": "sun", "event": "sunset", "offset_s": -900}],
            "actions": [command("Reading lamp", on=True, brightness=60)],
        },
        {
            "name": "Garden door left open",
            "triggers": [state("Garden door", "open", equals=True, for_s=120)],
            "actions": [{"type": "notification", "message": "It has been open for two minutes."}],
        },
        {
            "name": "Stale air",
            "triggers": [state("Living room air", "co2", above=1000, for_s=300)],
            "actions": [{"type": "notification", "message": "Open a window in the living room."}],
        },
    ]
