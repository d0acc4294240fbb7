import pytest

from smarthome.simulation.models import model_for
from smarthome_core.device_types import BUILT_IN_TYPES, DeviceType, Property, check_values

START = 1769882400
UNKNOWN = DeviceType(
    key="aquarium",
    name="Aquarium",
    properties=[
        Property(key="ph", kind="number", min=6.5, max=6.9),
        Property(key="depth", kind="number", max=-3),
        Property(key="flow", kind="number", writable=True, min=0, max=1, step=1.5),
        Property(key="filter", kind="enum", options=["clean", "dirty"]),
        Property(key="glow", kind="color", writable=True),
        Property(key="note", kind="text"),
        Property(key="fed", kind="event", options=["flakes"]),
    ],
)


def model(device_type, **state):
    properties = {each.key: each for each in device_type.properties}
    return model_for(device_type.key, properties, state, seed="test")


@pytest.mark.parametrize("kind", [*BUILT_IN_TYPES.values(), UNKNOWN], ids=lambda kind: kind.key)
def test_two_days_of_reports_are_valid_and_cover_every_property(kind):
    device, seen = model(kind), set()
    for now in range(START, START + 2 * 86400, 300):
        device.simulate_residents(now)
        report = device.read(now)
        check_values(kind.properties, report, field="state")
        seen.update(report)
    assert seen == {each.key for each in kind.properties}


def test_a_plug_meters_on_from_its_stored_energy_and_only_while_on():
    plug = model(BUILT_IN_TYPES["plug"], energy=12.0)
    watts = plug.read(START)["power"]
    assert plug.apply_command({"on": False}, START + 3600) == {"on": False, "power": 0}
    assert plug.read(START + 7200)["energy"] == pytest.approx(12 + watts / 1000, abs=1e-3)


def test_a_room_warms_to_its_target():
    thermostat = model(BUILT_IN_TYPES["thermostat"])
    thermostat.read(START)
    assert thermostat.apply_command({"target_temperature": 26}, START)["heating"] is True
    assert thermostat.read(START + 60)["temperature"] < 21
    assert thermostat.read(START + 4 * 3600)["temperature"] == pytest.approx(26, abs=0.5)


def test_a_setting_stays_as_commanded():
    light = model(BUILT_IN_TYPES["light"])
    light.apply_command({"on": True, "brightness": 7}, START)
    for hour in range(48):
        assert light.read(START + hour * 3600) == {"on": True, "brightness": 7}


def test_an_old_button_press_is_not_reported_again():
    assert "action" not in model(BUILT_IN_TYPES["button"], action="single").read(START)
