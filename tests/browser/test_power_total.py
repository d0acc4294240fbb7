"""The home's power, from devices with several readings in watts."""

from playwright.async_api import expect

KILO, MEANT, LIMIT = {"unit": "kW"}, {"meaning": "power"}, {"writable": True}
# Each device's readings, as watts or as a value with more of its description, and what it draws.
DEVICES = [
    ({"load": 7}, 7),
    ({"power": (0.25, KILO)}, 250),
    ({"switch_0_power": (10, MEANT), "switch_1_power": (20, MEANT)}, 30),
    ({"power": (10, MEANT), "power_2": 20}, 30),
    ({"power_left": 1, "power_right": 2}, 3),
    ({"em_0_power": (31, MEANT), "em_0_a_power": 10, "em_0_b_power": 20, "switch_0_power": 5}, 36),
    ({"power": (31, MEANT), "power_l1": (10, MEANT), "power_l2": (20, MEANT)}, 31),
    ({"power": (10, MEANT), "power_phase_b": 20, "power_phase_c": 30}, 60),
    ({"power": (10, MEANT), "power_phase_b": 20, "total_active_power": (0.031, KILO)}, 31),
    ({"power": None, "power_a": 10, "power_b": 20}, 30),
    ({"power": 4, "mean_power": 9, "produced_power": 9, "overload": (99, LIMIT)}, 4),
]


async def test_each_channel_counts_once(world, me, home, browse):
    hub = await world.connect(await me.add_device(home, "hub"))
    tab = await browse(me, f"/homes/{home['id']}")
    total = 0
    for number, (readings, watts) in enumerate(DEVICES):
        pairs = {k: v if isinstance(v, tuple) else (v, {}) for k, v in readings.items()}
        properties = [
            {"key": key, "kind": "number", "unit": "W"} | more for key, (_, more) in pairs.items()
        ]
        await hub.call("describe", child=str(number), properties=properties)
        await hub.call("presence", online=[str(each) for each in range(number + 1)])
        values = {key: value for key, (value, _) in pairs.items() if value is not None}
        await hub.report(values, child=str(number))
        total += watts
        await expect(tab.role("list", "At a glance")).to_have_text(f"{total} W")


async def test_a_device_with_only_a_meter_shows_its_count(world, me, home, browse):
    meter = await world.connect(await me.add_device(home, "generic", "Water"))
    await meter.call("describe", properties=[{"key": "used", "kind": "number", "unit": "m³"}])
    await meter.report({"used": 12.5})
    await (await browse(me, f"/homes/{home['id']}")).sees("12.5 m³")
