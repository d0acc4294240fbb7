"""Our devices, as Home Assistant is told of them."""

import json
import random

import pytest

from backend_worker.mqtt.export_format import (
    availability,
    command_target,
    command_values,
    discovery,
    state_messages,
)
from smarthome_core.device_types import BUILT_IN_TYPES, Property
from smarthome_core.errors import Invalid
from smarthome_core.messages.devices import Device
from tests.whitebox.mqtt_playback import Playback


def control(key, kind="number", **more):
    return Property(key=key, kind=kind, writable=True, **more)


ZIGBEE_LAMP = [
    control("state", "boolean"),
    control("brightness", min=0, max=254),
    control("color_temp", min=150, max=500, unit="mired"),
    control("color", "color"),
    Property(key="color_mode", kind="enum", options=["xy", "color_temp"], category="diagnostic"),
]
SHELLY_COVER = [
    control("cover_0_position", min=0, max=100),
    control("cover_0_move", "enum", options=["open", "close", "stop"], category="action"),
    Property(key="cover_0_state", kind="enum", options=["open", "closed"]),
]
RADIATOR = [
    control("current_heating_setpoint", min=5, max=30, unit="°C"),
    control("system_mode", "enum", options=["off", "heat"]),
    control("position", min=0, max=100),
]
FAN = [control("fan_on", "boolean"), control("fan_speed", min=0, max=3)]
KINDS = {key: each.properties for key, each in BUILT_IN_TYPES.items()}
KINDS |= {"zigbee": ZIGBEE_LAMP, "cover": SHELLY_COVER, "radiator": RADIATOR, "fan": FAN}
KINDS["bolt"] = [control("locked", "boolean")]  # A maker's own, with no `max_ttl_s`.


def announced(kind, with_locks=False):
    device = Device.model_construct(id="d1", name="Thing", properties=KINDS[kind])
    return discovery(device, with_locks=with_locks)


def states(kind, state, changed=None):
    return state_messages("d1", KINDS[kind], state, changed, with_locks=False)


def command(kind, key, payload, with_locks=False):
    return command_values(KINDS[kind], f"smarthome/d1/{key}/set", payload, with_locks=with_locks)


@pytest.mark.parametrize(
    ("kind", "components"),
    [
        ("light", ["light"]),
        ("zigbee", ["light"]),
        ("plug", ["switch", "sensor", "sensor"]),
        ("thermostat", ["climate", "sensor"]),
        ("radiator", ["climate", "number"]),
        ("cover", ["cover"]),
        ("fan", ["fan"]),
        ("button", ["event", "sensor"]),
        ("smoke_alarm", ["binary_sensor", "sensor"]),
        ("mode", ["select"]),
        ("hub", []),
    ],
)
def test_devices_are_what_home_assistant_calls_them(kind, components):
    assert [topic.split("/")[1] for topic in announced(kind)] == components


def test_a_meter_can_be_used_for_statistics():
    config = json.loads(announced("plug")["homeassistant/sensor/smarthome/d1_energy/config"])
    assert (config["device_class"], config["state_class"]) == ("energy", "total_increasing")
    assert availability("d1", False) == (config["availability_topic"], b"offline")


@pytest.mark.parametrize("kind", ["lock", "bolt"])
def test_a_lock_is_neither_shown_nor_commanded_unless_chosen(kind):
    assert not any("lock" in topic for topic in announced(kind))
    assert states(kind, {"locked": True}) == []
    with pytest.raises(Invalid):
        command(kind, "locked", b"OFF")
    assert "homeassistant/lock/smarthome/d1_locked/config" in announced(kind, with_locks=True)
    assert command(kind, "locked", b"OFF", with_locks=True) == {"locked": False}


def test_a_light_s_values_travel_together_and_in_kelvin():
    state = {"state": True, "brightness": 9, "color_temp": 250, "color_mode": "color_temp"}
    [(topic, payload, is_retained)] = states("zigbee", state | {"color": "#ff0000"}, ["brightness"])
    assert (topic, is_retained) == ("smarthome/d1/state/state", True)
    assert json.loads(payload).items() >= {"color_temp": 4000, "color_mode": "color_temp"}.items()
    sent = b'{"state":"ON","color_temp":1990,"brightness":3}'
    assert command("zigbee", "state", sent) == {"state": True, "color_temp": 500, "brightness": 3}


def test_an_event_is_never_kept_for_a_new_subscriber():
    state = {"action": "quadruple", "battery": 80.0}
    assert states("button", state) == [("smarthome/d1/battery/state", b"80", True)]
    [(_, payload, is_retained)] = states("button", state, ["action"])
    assert (json.loads(payload), is_retained) == (
        {"event_type": "other", "value": "quadruple"},
        False,
    )


def test_only_our_command_topics_have_a_target():
    assert command_target("smarthome/d1/on/set") == "d1"
    others = ["smarthome/d1/on/state", "smarthome/d1/set", "other/d1/on/set", "smarthome//on/set"]
    assert not any(map(command_target, others))


@pytest.mark.parametrize(
    ("kind", "key", "payload"),
    [
        ("plug", "power", b"5"),
        ("plug", "on", b"maybe"),
        ("plug", "absent", b"ON"),
        ("thermostat", "target_temperature", b"nan"),
        ("thermostat", "target_temperature", b"90"),
        ("light", "on", b"{}"),
    ],
)
def test_bad_commands_are_refused(kind, key, payload):
    with pytest.raises(Invalid):
        command(kind, key, payload)


def test_no_command_raises_anything_else():
    chance = random.Random(17)
    odd = [None, True, 0, -1, 1e308, "x", [], {}, {"r": 1, "g": 300, "b": 0.5}, "ON"]
    names = ["state", "brightness", "color", "color_temp"]
    for _ in range(500):
        given = {name: chance.choice(odd) for name in chance.sample(names, 2)}
        payload = chance.choice([json.dumps(given).encode(), chance.randbytes(3), b"{", b""])
        try:
            command("zigbee", chance.choice(["state", "state", *names]), payload)
        except Invalid:
            continue


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_valid_discovery_that_we_do_not_import(kind):
    home = Playback()
    for topic, payload in announced(kind, with_locks=True).items():
        home.play(topic, payload)
    assert home.devices == {}
    for topic, payload in announced(kind, with_locks=True).items():
        home.play(topic.replace("/smarthome/", "/another/"), payload)
    assert len(home.devices) == bool(KINDS[kind])
    assert home.catalog.built["home_assistant"].problems == {}
