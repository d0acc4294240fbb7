"""The Shelly protocol without I/O: frames and commands in, actions out."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netty_gateway.shelly.components import COMPONENT_TYPES
from netty_gateway.shelly.protocol import FIRST_REQUEST, Send, ShellyProtocol, Skip, hardware_id
from smarthome_core.device_types import check_values
from smarthome_core.messages.commands import DeliverCommand
from smarthome_core.messages.sessions import Answer, Description, Report, SessionOpened

NOW = 1_800_000_000.0
RELAY = {"switch:0": {"id": 0, "output": False, "apower": 0, "aenergy": {"total": 1500}}}
COVER = {"cover:0": {"id": 0, "state": "stopped", "pos_control": True, "current_pos": 40}}


class Harness:
    """Plays the cloud's part, and like it accepts only values that were described."""

    def __init__(self, status=None, config=None, stored=(), state=None):
        self.protocol = ShellyProtocol(
            SessionOpened(name="", type="shelly", properties=stored, state=state or {})
        )
        self.properties = {each.key: each for each in stored}
        self.state, self.sleeps_s, self.now = {}, None, NOW
        self.sent, self.reports, self.answers, self.skipped = (
            [json.loads(FIRST_REQUEST.text)],
            [],
            [],
            [],
        )
        if status:
            self.notify(status, "NotifyFullStatus")
        if config:
            self.reply(config)

    def apply(self, actions):
        for action in actions:
            match action:
                case Send(text):
                    self.sent.append(json.loads(text))
                case Skip(reason):
                    self.skipped.append(reason)
                case Description():
                    action = Description.model_validate_json(action.model_dump_json())
                    self.properties = {each.key: each for each in action.properties}
                    self.sleeps_s = action.sleeps_s
                case Report() | Answer():
                    (self.reports if action.kind == "report" else self.answers).append(action)
                    check_values(list(self.properties.values()), action.state or {}, field="state")
                    self.state |= action.state or {}
        return actions

    def receive(self, **frame):
        return self.apply(self.protocol.receive({"src": "shelly-aa", **frame}, self.now))

    def notify(self, params, method="NotifyStatus", **more):
        return self.receive(method=method, params={"ts": 3.1} | params, **more)

    def event(self, component, event):
        return self.notify({"events": [{"component": component, "event": event}]}, "NotifyEvent")

    def reply(self, result=None, to=-1):
        return self.receive(id=self.sent[to]["id"], result=result)

    def command(self, command_id="c1", **state):
        fields = {"session_id": "", "device_id": "", "seq": 1, "expires_at": 0, "request_id": None}
        delivery = DeliverCommand(command_id=command_id, state=state, **fields)
        return self.apply(self.protocol.command(delivery, self.now))

    def calls(self):
        return [(each["method"], each.get("params")) for each in self.sent[1:]]


def test_uptime_in_place_of_a_clock_becomes_the_time_of_receipt():
    assert Harness(RELAY | {"sys": {"unixtime": None}}).reports[0].ts == NOW


def test_a_partial_update_without_an_id_merges_deeply():
    harness = Harness(RELAY | {"switch:1": {"id": 1, "output": False}})
    harness.notify({"switch:1": {"output": True}, "switch:0": {"aenergy": {"minute_ts": 60}}})
    harness.notify({"switch:0": {"apower": None}})
    assert harness.reports[-1].state == {"switch_1_on": True}
    assert harness.state["switch_0_energy"] == 1.5 and "switch_0_power" in harness.properties


def test_a_device_that_opens_with_a_partial_status_is_asked_for_all_until_it_answers():
    harness = Harness()
    harness.notify({"temperature:0": {"tC": 20}})
    harness.notify({"temperature:0": {"tC": 21}})
    assert harness.calls() == [("Shelly.GetStatus", None)]
    harness.now += 6
    harness.notify({"temperature:0": {"tC": 22}})
    harness.reply(RELAY | {"temperature:0": {"tC": 22}})
    harness.notify(RELAY | {"temperature:0": {"tC": 22}}, "NotifyFullStatus")
    assert (
        len(harness.calls()) == 2 and len(harness.reports) == 4 and "switch_0_on" in harness.state
    )


def test_the_case_of_src_and_any_dst_make_no_difference():
    assert hardware_id({"src": "ShellyWallDisplay-AB"}) == hardware_id(
        {"src": "shellywalldisplay-ab"}
    )
    harness = Harness(RELAY)
    harness.notify({"switch:0": {"output": True}}, dst="user_1")
    assert harness.state["switch_0_on"] is True


def test_a_new_profile_replaces_the_properties():
    harness = Harness(RELAY)
    harness.event("sys", "config_changed")
    assert [method for method, _ in harness.calls()] == ["Shelly.GetConfig", "Shelly.GetStatus"]
    harness.reply(COVER)
    harness.reply({"cover:0": {"name": "Blind"}}, to=-2)
    assert list(harness.properties) == ["cover_0_position", "cover_0_move", "cover_0_state"]
    assert harness.properties["cover_0_position"].name == "Blind position"


def test_integers_floats_free_text_and_unknown_components_are_all_normal():
    harness = Harness(RELAY | {"teleporter:0": {"output": True}, "script:1": {}, "ble": {}, "x": 1})
    for power in (5, 5.5):
        harness.notify({"switch:0": {"apower": power, "source": "", "errors": ["overtemp"]}})
        assert harness.state["switch_0_power"] == power
    assert not harness.skipped and all(key.startswith("switch_0_") for key in harness.properties)


def test_a_reset_meter_is_reported_as_it_reads():
    harness = Harness(RELAY)
    harness.notify({"switch:0": {"aenergy": {"total": 0}}})
    assert harness.state["switch_0_energy"] == 0
    assert harness.properties["switch_0_energy"].meaning == "energy"


def counters(total=None, returned=None, watts=None, name="switch:0"):
    status = {"aenergy": {"total": total}, "ret_aenergy": {"total": returned}, "apower": watts}
    return {name: status}


def series(harness, key="switch_0_energy"):
    return [each.state[key] for each in harness.reports if key in each.state]


@pytest.mark.parametrize("kind", ["switch", "pm1"])
def test_returned_energy_is_not_used_energy(kind):
    harness = Harness(counters(5000, 1000, name=f"{kind}:0"))
    harness.notify(counters(7000, 3000, name=f"{kind}:0"))
    harness.notify(counters(7500, 3100, name=f"{kind}:0"))
    assert series(harness, f"{kind}_0_energy") == [4, 4, 4.4]
    assert series(harness, f"{kind}_0_returned_energy") == [1, 3, 3.1]
    assert all(each.is_meter for each in harness.properties.values())


@pytest.mark.parametrize(
    ("frames", "used"),
    [
        pytest.param([(6000, None, 90), (7000, None)], [5, 6], id="only used"),
        pytest.param([(7000, None, -90), (None, 3000)] * 2, [4, 4], id="total first"),
        pytest.param([(None, 3000, -90), (7000, None)] * 2, [4, 4], id="returned first"),
        pytest.param([(None, 3000), (7000, None)], [4], id="returned first, no power"),
        pytest.param([(7000, None), (None, 3000)], [6, 4], id="corrected when power misled"),
        pytest.param(
            [(6000, None), (None, 2000), (7000, None), (None, 3000)], [5, 4, 4], id="misled once"
        ),
        pytest.param(
            [(6000, None), (None, None, -9), (None, 3000), (8000, None)], [5, 5], id="turn"
        ),
        pytest.param([(None, None, -1), (5001, None, 90), (6000, None)], [5], id="none returned"),
        pytest.param([(5001, 1000), (5001, 1001), (5002, 1001)], [4.001] * 3, id="whole Wh"),
        pytest.param([(5000.3, 1000.3), (5000.6, 1000.601)], [4, 4], id="rounding"),
        pytest.param([(0, 0), (10, 11), (500, 11)], [0, 0, 0.489], id="reset"),
    ],
)
def test_used_energy_comes_from_counters_of_one_moment(frames, used):
    harness = Harness(counters(5000, 1000, 0))
    for frame in frames:
        harness.notify(counters(*frame))
    assert series(harness) == [4, *used]


def test_after_a_reconnect_used_energy_waits_for_both_counters_and_does_not_dip():
    first = Harness(counters(5000, 1000))
    again = Harness(stored=list(first.properties.values()), state=first.state)
    again.notify(counters(7000))
    again.reply(counters(7000, 3001))
    assert series(again) == [4]


def test_a_bulb_reports_its_colour_mode_and_a_command_changes_it():
    harness = Harness({"rgbcct:0": LAMP | COLOR | WHITE | {"mode": "cct"}})
    assert harness.state["rgbcct_0_color_mode"] == "cct"
    harness.command(rgbcct_0_color="#ff0000")
    harness.reply()
    harness.notify({"rgbcct:0": {"rgb": [255, 0, 0], "mode": "rgb"}})
    assert harness.answers[0].state == {"rgbcct_0_color": "#ff0000", "rgbcct_0_color_mode": "rgb"}
    assert len(harness.reports) == 1


def test_a_repeated_command_is_sent_again_only_after_a_timeout_and_answered_once():
    harness = Harness(RELAY)
    for wait_s in (0, 1, 1, 4):
        harness.now += wait_s
        harness.command(switch_0_on=True)
    assert harness.calls() == [("Switch.Set", {"id": 0, "on": True})] * 2
    harness.reply({"was_on": False}, to=-2)
    assert harness.reply({"was_on": True}) == harness.command(switch_0_on=True) == []
    assert [each.state for each in harness.answers] == [{"switch_0_on": True}]


@pytest.mark.parametrize("echo_first", [True, False])
def test_a_commands_change_is_stored_once_and_as_its_answer(echo_first):
    harness = Harness(RELAY)
    harness.command(switch_0_on=True)
    steps = [harness.reply, lambda: harness.notify({"switch:0": {"output": True, "apower": 9}})]
    for step in reversed(steps) if echo_first else steps:
        step()
    assert [each.state for each in harness.answers] == [{"switch_0_on": True}]
    assert [each.state for each in harness.reports[1:]] == [{"switch_0_power": 9}]


def test_calls_go_one_at_a_time_and_a_refusal_keeps_what_was_done():
    harness = Harness(RELAY | {"switch:1": {"output": False}})
    harness.command(switch_0_on=True, switch_1_on=True)
    assert len(harness.calls()) == 1
    harness.reply()
    harness.receive(id=harness.sent[-1]["id"], error={"code": -105, "message": "No such switch"})
    assert [(a.refusal, a.state) for a in harness.answers] == [
        ("No such switch", {"switch_0_on": True})
    ]


LAMP = {"output": False, "brightness": 1}
WHITE, COLOR, OFF = {"ct": 3000}, {"rgb": [1, 2, 3]}, {"on": False}


@pytest.mark.parametrize(
    ("status", "wanted", "method", "params"),
    [
        (
            {"light:1": LAMP},
            {"on": True, "brightness": 40.4},
            "Light.Set",
            {"on": True, "brightness": 40},
        ),
        ({"rgb:1": LAMP | COLOR}, {"color": "#FF8800"}, "RGB.Set", OFF | {"rgb": [255, 136, 0]}),
        ({"rgbw:1": LAMP | COLOR | {"white": 0}}, {"white": 255}, "RGBW.Set", OFF | {"white": 255}),
        ({"cct:1": LAMP | WHITE}, {"color_temperature": 4000}, "CCT.Set", OFF | {"ct": 4000}),
        (
            {"rgbcct:1": LAMP | COLOR | WHITE},
            {"color": "#000001"},
            "RGBCCT.Set",
            OFF | {"rgb": [0, 0, 1], "mode": "rgb"},
        ),
        ({"cover:1": COVER["cover:0"]}, {"position": 70}, "Cover.GoToPosition", {"pos": 70}),
        ({"cover:1": {"slat_pos": 0}}, {"slat_position": 5}, "Cover.GoToPosition", {"slat_pos": 5}),
        ({"cover:1": {"state": "open"}}, {"move": "open"}, "Cover.Open", {}),
        ({"cover:1": {"state": "open"}}, {"move": "close"}, "Cover.Close", {}),
        ({"cover:1": {"state": "open"}}, {"move": "stop"}, "Cover.Stop", {}),
    ],
)
def test_commands_become_calls_and_a_null_result_confirms(status, wanted, method, params):
    harness, prefix = Harness(status), next(iter(status)).replace(":", "_")
    before, wanted = dict(harness.state), {f"{prefix}_{key}": wanted[key] for key in wanted}
    check_values(list(harness.properties.values()), wanted, field="set", writing=True)
    harness.command(**wanted)
    assert harness.calls() == [(method, {"id": 1} | params)] and harness.sent[-1]["src"]
    harness.reply(None)
    assert harness.answers[0].refusal is None
    assert (harness.state == before) == prefix.startswith("cover")  # It has only begun to move.


def test_a_colour_alone_waits_for_the_lights_state_and_leaves_it_as_it_is():
    harness = Harness()
    assert harness.command(rgb_0_color="#000009") == []
    harness.notify({"rgb:0": LAMP | COLOR | {"output": True}}, "NotifyFullStatus")
    harness.command(rgb_0_color="#000009")
    harness.reply()
    harness.command("c2", rgb_0_color="#000008", rgb_0_brightness=5)
    assert [params for _, params in harness.calls()] == [
        {"id": 0, "rgb": [0, 0, 9], "on": True},
        {"id": 0, "rgb": [0, 0, 8], "brightness": 5},
    ]
    assert harness.answers[0].state == {"rgb_0_color": "#000009"}


def test_an_answer_never_overwrites_what_the_device_has_said_since():
    harness = Harness(RELAY | {"cct:0": LAMP | WHITE})
    harness.command(switch_0_on=True, cct_0_color_temperature=2000)
    harness.reply()
    harness.notify({"switch:0": {"output": False, "errors": ["overpower"]}, "cct:0": {"ct": 2700}})
    harness.reply()
    assert [each.refusal for each in harness.answers] == [None]
    assert (harness.state["switch_0_on"], harness.state["cct_0_color_temperature"]) == (False, 2700)


@pytest.mark.parametrize(
    "wanted",
    [{"script_1_on": True}, {"switch_0_power": 1}, {"cover_0_move": "Calibrate"}, {"Shelly": "x"}],
)
def test_nothing_outside_the_table_is_sent(wanted):
    harness = Harness(RELAY)
    harness.command(**wanted)
    harness.receive(id=77, method="Shelly.FactoryReset")
    assert harness.calls() == [] and harness.answers[0].refusal


def test_an_uncalibrated_cover_has_no_position_until_it_is_calibrated():
    harness = Harness(
        {"cover:0": {"state": "stopped", "pos_control": False, "last_direction": None}}
    )
    assert list(harness.properties) == ["cover_0_move", "cover_0_state"]
    harness.notify({"cover:0": {"pos_control": True, "current_pos": 100}})
    assert harness.state["cover_0_position"] == 100


def test_a_dead_probe_is_no_reading_and_costs_no_other_value():
    working = {"temperature:0": {"tC": 3}, "humidity:0": {"rh": 50}, "input:0": {"state": None}}
    harness = Harness(working)
    harness.notify({"temperature:0": {"tC": 2}, "humidity:0": {"rh": None}})
    harness.notify({"temperature:0": {"tC": None}, "humidity:0": {"rh": "wet"}})
    harness.notify(working | {"temperature:0": {"tC": 2}}, "NotifyFullStatus")
    assert [(each.state, each.unread) for each in harness.reports[1:]] == [
        ({"temperature_0_temperature": 2}, ("humidity_0_humidity",)),
        ({}, ("temperature_0_temperature",)),
        ({"temperature_0_temperature": 2, "humidity_0_humidity": 50}, ()),
    ]


def test_sensors_that_no_recording_has():
    status = {
        "cct:0": LAMP | WHITE,
        "rgb:0": COLOR,
        "flood:0": {"alarm": True},
        "illuminance:0": {"lux": 12, "illumination": "dark"},
        "humidity:100": {"rh": None, "errors": ["read"]},
        "input:100": {"percent": 37.5},
        "devicepower:0": {"external": {"present": True}},
    }
    harness = Harness(status, {"cct:0": {"ct_range": [2700, 6500]}})
    assert harness.state == {
        "cct_0_on": False,
        "cct_0_brightness": 1,
        "cct_0_color_temperature": 3000,
        "rgb_0_color": "#010203",
        "flood_0_alarm": True,
        "illuminance_0_illuminance": 12,
        "illuminance_0_level": "dark",
        "input_100_percent": 37.5,
        "devicepower_0_external_power": True,
    }
    assert harness.properties.keys() - harness.state.keys() == {"humidity_100_humidity"}
    assert harness.properties["flood_0_alarm"].meaning == "alarm"
    assert harness.properties["cct_0_color_temperature"].max == 6500


def test_each_press_is_a_report_of_its_own():
    harness = Harness({"input:0": {"state": None}, "input:1": {"state": False}})
    presses = [{"component": "input:0", "event": name} for name in ("btn_down", "btn_up", "odd")]
    harness.notify({"events": [*presses, {"component": "sys", "event": "sleep"}]}, "NotifyEvent")
    harness.event("input:1", "long_push")
    values = [each.state for each in harness.reports[1:]]
    assert values[:2] == [{"input_0_event": "btn_down"}, {"input_0_event": "btn_up"}]
    assert values[2:] == [{"input_1_event": "long_push"}]


def test_a_wake_without_config_keeps_the_names_and_reads_the_period_again():
    first = Harness(RELAY | {"sys": {"wakeup_period": 7200}}, {"switch:0": {"name": "Pump"}})
    again = Harness(RELAY | {"sys": {"wakeup_period": 600}}, stored=list(first.properties.values()))
    assert (first.sleeps_s, again.sleeps_s) == (7200, 600)
    assert again.properties == first.properties and again.properties["switch_0_on"].name == "Pump"


def test_an_owners_name_loses_only_its_control_characters():
    harness = Harness(RELAY, {"switch:0": {"name": "居間\u3000a\u200cb\nc\0"}})
    assert harness.properties["switch_0_on"].name == "居間\u3000a\u200cb c"


STEPS = {
    s for f in COMPONENT_TYPES.values() for each in f.fields for s in (each.path or "").split(".")
}
WORDS = sorted({*STEPS, "name", "ct_range", "wakeup_period", "component", "event", "message"})
JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.sampled_from(["input:0", "btn_up", "config_changed"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=8,
)
PARTS = st.dictionaries(
    st.sampled_from([*(f"{k}:0" for k in COMPONENT_TYPES), "sys", "events"]), JUNK
)
METHODS = st.sampled_from(["NotifyStatus", "NotifyFullStatus", "NotifyEvent"])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(METHODS | JUNK, PARTS, st.integers(1, 3) | JUNK, JUNK)
def test_no_frame_crashes_it_or_gives_a_value_that_the_cloud_would_refuse(
    method, parts, call, junk
):
    harness = Harness(RELAY)
    harness.receive(method=method, params=parts)
    harness.receive(id=call, result=parts)
    harness.receive(id=call, error=junk)
    harness.notify({"switch:0": {"apower": 77}})
    assert harness.state["switch_0_power"] == 77


METERED = {
    "apower": ("power", "W"),
    "act_power": ("power", "W"),
    "total_act_power": ("power", "W"),
    "b_act_power": ("b_power", "W"),
    "c_voltage": ("c_voltage", "V"),
    "voltage": ("voltage", "V"),
    "current": ("current", "A"),
    "freq": ("frequency", "Hz"),
    "tC": ("temperature", "°C"),
    "rh": ("humidity", "%"),
    "output": ("on", None),
    "brightness": ("brightness", "%"),
    "current_pos": ("position", "%"),
    "state": ("state", None),
    "alarm": ("alarm", None),
}


def test_every_recorded_shelly_has_the_right_properties_values_and_calls(shared_data):
    files = sorted((shared_data / "shelly").glob("*.json"))
    assert files
    for file in files:
        dump = json.loads(file.read_text())
        harness = Harness(dump["status"], dump["config"])
        expected, controls = {}, set()
        for name, part in dump["status"].items():
            if ":" not in name or name.startswith("script"):
                continue
            prefix = name.replace(":", "_")
            for theirs, (ours, unit) in METERED.items():
                if part.get(theirs) is not None:
                    expected[f"{prefix}_{ours}"] = (part[theirs], unit)
            totals = (
                part.get("aenergy", {}).get("total"),
                *map(part.get, ("total_act", "total_act_energy")),
            )
            for watt_hours in (each for each in totals if each is not None):
                expected[f"{prefix}_energy"] = (pytest.approx(watt_hours / 1000), "kWh")
            if "battery" in part:
                expected[f"{prefix}_battery"] = (part["battery"]["percent"], "%")
            if dump["config"].get(name, {}).get("type") == "button":
                assert harness.properties[f"{prefix}_event"].kind == "event"
            settable = {"output": "on", "brightness": "brightness", "current_pos": "position"}
            controls |= {f"{prefix}_{ours}" for theirs, ours in settable.items() if theirs in part}
            controls |= {f"{prefix}_move"} if name.startswith("cover") else set()
        found = {key: (harness.state[key], harness.properties[key].unit) for key in expected}
        assert found == expected and not harness.skipped, file.name
        assert {key for key, each in harness.properties.items() if each.writable} == controls
        assert harness.sleeps_s == dump["status"]["sys"].get("wakeup_period")
        for key in controls:
            kind, number, what = key.split("_")
            value, verb, params = {
                "on": (True, "Set", {"on": True}),
                "brightness": (9, "Set", {"brightness": 9}),
                "position": (9, "GoToPosition", {"pos": 9}),
                "move": ("stop", "Stop", {}),
            }[what]
            harness.command(key, **{key: value})
            assert harness.calls()[-1] == (f"{kind.title()}.{verb}", {"id": int(number)} | params)
