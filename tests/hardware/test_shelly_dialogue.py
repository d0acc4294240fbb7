"""The Shelly adapter without I/O: frames and commands in, actions out."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netty_gateway.shelly.components import FAMILIES
from netty_gateway.shelly.dialogue import OPENING, Dialogue, Send, Skip, hardware_id
from smarthome_core.device_types import check_values
from smarthome_core.messages.commands import DeliverCommand
from smarthome_core.messages.sessions import Answer, Description, Report, Welcome

NOW = 1_800_000_000.0
RELAY = {"switch:0": {"id": 0, "output": False, "apower": 0, "aenergy": {"total": 1500}}}
COVER = {"cover:0": {"id": 0, "state": "stopped", "pos_control": True, "current_pos": 40}}


class Bench:
    """Plays the cloud's part, and like it accepts only values that were described."""

    def __init__(self, status=None, config=None, stored=()):
        self.dialogue = Dialogue(Welcome(name="", type="shelly", properties=stored, state={}))
        self.properties = {each.key: each for each in stored}
        self.state, self.sleeps_s, self.now = {}, None, NOW
        self.sent, self.reports, self.answers, self.skipped = [json.loads(OPENING.text)], [], [], []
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
        return self.apply(self.dialogue.receive({"src": "shelly-aa", **frame}, self.now))

    def notify(self, params, method="NotifyStatus", **more):
        return self.receive(method=method, params={"ts": 3.1} | params, **more)

    def event(self, component, event):
        return self.notify({"events": [{"component": component, "event": event}]}, "NotifyEvent")

    def reply(self, result=None, to=-1):
        return self.receive(id=self.sent[to]["id"], result=result)

    def command(self, command_id="c1", **state):
        facts = {"session_id": "", "device_id": "", "seq": 1, "expires_at": 0, "request_id": None}
        delivery = DeliverCommand(command_id=command_id, state=state, **facts)
        return self.apply(self.dialogue.command(delivery, self.now))

    def calls(self):
        return [(each["method"], each.get("params")) for each in self.sent[1:]]


def test_uptime_in_place_of_a_clock_becomes_the_time_of_receipt():
    assert Bench(RELAY | {"sys": {"unixtime": None}}).reports[0].ts == NOW


def test_a_partial_update_without_an_id_merges_deeply():
    bench = Bench(RELAY | {"switch:1": {"id": 1, "output": False}})
    bench.notify({"switch:1": {"output": True}, "switch:0": {"aenergy": {"minute_ts": 60}}})
    bench.notify({"switch:0": {"apower": None}})
    assert bench.reports[-1].state == {"switch_1_on": True}
    assert bench.state["switch_0_energy"] == 1.5 and "switch_0_power" in bench.properties


def test_a_device_that_opens_with_a_partial_status_is_asked_for_all_until_it_answers():
    bench = Bench()
    bench.notify({"temperature:0": {"tC": 20}})
    bench.notify({"temperature:0": {"tC": 21}})
    assert bench.calls() == [("Shelly.GetStatus", None)]
    bench.now += 6
    bench.notify({"temperature:0": {"tC": 22}})
    bench.reply(RELAY | {"temperature:0": {"tC": 22}})
    bench.notify(RELAY | {"temperature:0": {"tC": 22}}, "NotifyFullStatus")
    assert len(bench.calls()) == 2 and len(bench.reports) == 4 and "switch_0_on" in bench.state


def test_the_case_of_src_and_any_dst_make_no_difference():
    assert hardware_id({"src": "ShellyWallDisplay-AB"}) == hardware_id(
        {"src": "shellywalldisplay-ab"}
    )
    bench = Bench(RELAY)
    bench.notify({"switch:0": {"output": True}}, dst="user_1")
    assert bench.state["switch_0_on"] is True


def test_a_new_profile_replaces_the_properties():
    bench = Bench(RELAY)
    bench.event("sys", "config_changed")
    assert [method for method, _ in bench.calls()] == ["Shelly.GetConfig", "Shelly.GetStatus"]
    bench.reply(COVER)
    bench.reply({"cover:0": {"name": "Blind"}}, to=-2)
    assert list(bench.properties) == ["cover_0_position", "cover_0_move", "cover_0_state"]
    assert bench.properties["cover_0_position"].name == "Blind position"


def test_integers_floats_free_text_and_unknown_components_are_all_normal():
    bench = Bench(RELAY | {"teleporter:0": {"output": True}, "script:1": {}, "ble": {}, "x": 1})
    for power in (5, 5.5):
        bench.notify({"switch:0": {"apower": power, "source": "", "errors": ["overtemp"]}})
        assert bench.state["switch_0_power"] == power
    assert not bench.skipped and all(key.startswith("switch_0_") for key in bench.properties)


def test_a_reset_meter_is_reported_as_it_reads():
    bench = Bench(RELAY)
    bench.notify({"switch:0": {"aenergy": {"total": 0}}})
    assert bench.state["switch_0_energy"] == 0
    assert bench.properties["switch_0_energy"].meaning == "energy"


def test_a_repeated_command_is_sent_again_only_after_a_timeout_and_answered_once():
    bench = Bench(RELAY)
    for wait_s in (0, 1, 1, 4):
        bench.now += wait_s
        bench.command(switch_0_on=True)
    assert bench.calls() == [("Switch.Set", {"id": 0, "on": True})] * 2
    bench.reply({"was_on": False}, to=-2)
    assert bench.reply({"was_on": True}) == bench.command(switch_0_on=True) == []
    assert [each.state for each in bench.answers] == [{"switch_0_on": True}]


@pytest.mark.parametrize("echo_first", [True, False])
def test_a_commands_change_is_filed_once_and_as_its_answer(echo_first):
    bench = Bench(RELAY)
    bench.command(switch_0_on=True)
    steps = [bench.reply, lambda: bench.notify({"switch:0": {"output": True, "apower": 9}})]
    for step in reversed(steps) if echo_first else steps:
        step()
    assert [each.state for each in bench.answers] == [{"switch_0_on": True}]
    assert [each.state for each in bench.reports[1:]] == [{"switch_0_power": 9}]


def test_calls_go_one_at_a_time_and_a_refusal_keeps_what_was_done():
    bench = Bench(RELAY | {"switch:1": {"output": False}})
    bench.command(switch_0_on=True, switch_1_on=True)
    assert len(bench.calls()) == 1
    bench.reply()
    bench.receive(id=bench.sent[-1]["id"], error={"code": -105, "message": "No such switch"})
    assert [(a.refusal, a.state) for a in bench.answers] == [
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
    bench, prefix = Bench(status), next(iter(status)).replace(":", "_")
    before, wanted = dict(bench.state), {f"{prefix}_{key}": wanted[key] for key in wanted}
    check_values(list(bench.properties.values()), wanted, field="set", writing=True)
    bench.command(**wanted)
    assert bench.calls() == [(method, {"id": 1} | params)] and bench.sent[-1]["src"]
    bench.reply(None)
    assert bench.answers[0].refusal is None
    assert (bench.state == before) == prefix.startswith("cover")  # It has only begun to move.


def test_a_colour_alone_waits_for_the_lights_state_and_leaves_it_as_it_is():
    bench = Bench()
    assert bench.command(rgb_0_color="#000009") == []
    bench.notify({"rgb:0": LAMP | COLOR | {"output": True}}, "NotifyFullStatus")
    bench.command(rgb_0_color="#000009")
    bench.reply()
    bench.command("c2", rgb_0_color="#000008", rgb_0_brightness=5)
    assert [params for _, params in bench.calls()] == [
        {"id": 0, "rgb": [0, 0, 9], "on": True},
        {"id": 0, "rgb": [0, 0, 8], "brightness": 5},
    ]
    assert bench.answers[0].state == {"rgb_0_color": "#000009"}


def test_an_answer_never_overwrites_what_the_device_has_said_since():
    bench = Bench(RELAY | {"cct:0": LAMP | WHITE})
    bench.command(switch_0_on=True, cct_0_color_temperature=2000)
    bench.reply()
    bench.notify({"switch:0": {"output": False, "errors": ["overpower"]}, "cct:0": {"ct": 2700}})
    bench.reply()
    assert [each.refusal for each in bench.answers] == [None]
    assert (bench.state["switch_0_on"], bench.state["cct_0_color_temperature"]) == (False, 2700)


@pytest.mark.parametrize(
    "wanted",
    [{"script_1_on": True}, {"switch_0_power": 1}, {"cover_0_move": "Calibrate"}, {"Shelly": "x"}],
)
def test_nothing_outside_the_table_is_sent(wanted):
    bench = Bench(RELAY)
    bench.command(**wanted)
    bench.receive(id=77, method="Shelly.FactoryReset")
    assert bench.calls() == [] and bench.answers[0].refusal


def test_an_uncalibrated_cover_has_no_position_until_it_is_calibrated():
    bench = Bench({"cover:0": {"state": "stopped", "pos_control": False, "last_direction": None}})
    assert list(bench.properties) == ["cover_0_move", "cover_0_state"]
    bench.notify({"cover:0": {"pos_control": True, "current_pos": 100}})
    assert bench.state["cover_0_position"] == 100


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
    bench = Bench(status, {"cct:0": {"ct_range": [2700, 6500]}})
    assert bench.state == {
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
    assert bench.properties.keys() - bench.state.keys() == {"humidity_100_humidity"}
    assert bench.properties["flood_0_alarm"].meaning == "alarm"
    assert bench.properties["cct_0_color_temperature"].max == 6500


def test_each_press_is_a_report_of_its_own():
    bench = Bench({"input:0": {"state": None}, "input:1": {"state": False}})
    presses = [{"component": "input:0", "event": name} for name in ("btn_down", "btn_up", "odd")]
    bench.notify({"events": [*presses, {"component": "sys", "event": "sleep"}]}, "NotifyEvent")
    bench.event("input:1", "long_push")
    values = [each.state for each in bench.reports[1:]]
    assert values[:2] == [{"input_0_event": "btn_down"}, {"input_0_event": "btn_up"}]
    assert values[2:] == [{"input_1_event": "long_push"}]


def test_a_wake_without_config_keeps_the_names_and_reads_the_period_again():
    first = Bench(RELAY | {"sys": {"wakeup_period": 7200}}, {"switch:0": {"name": "Pump"}})
    again = Bench(RELAY | {"sys": {"wakeup_period": 600}}, stored=list(first.properties.values()))
    assert (first.sleeps_s, again.sleeps_s) == (7200, 600)
    assert again.properties == first.properties and again.properties["switch_0_on"].name == "Pump"


def test_an_owners_name_loses_only_its_control_characters():
    bench = Bench(RELAY, {"switch:0": {"name": "居間\u3000a\u200cb\nc\0"}})
    assert bench.properties["switch_0_on"].name == "居間\u3000a\u200cb c"


STEPS = {s for f in FAMILIES.values() for each in f.fields for s in (each.path or "").split(".")}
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
PARTS = st.dictionaries(st.sampled_from([*(f"{k}:0" for k in FAMILIES), "sys", "events"]), JUNK)
METHODS = st.sampled_from(["NotifyStatus", "NotifyFullStatus", "NotifyEvent"])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(METHODS | JUNK, PARTS, st.integers(1, 3) | JUNK, JUNK)
def test_no_frame_crashes_it_or_gives_a_value_that_the_cloud_would_refuse(
    method, parts, call, junk
):
    bench = Bench(RELAY)
    bench.receive(method=method, params=parts)
    bench.receive(id=call, result=parts)
    bench.receive(id=call, error=junk)
    bench.notify({"switch:0": {"apower": 77}})
    assert bench.state["switch_0_power"] == 77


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
        bench = Bench(dump["status"], dump["config"])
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
                assert bench.properties[f"{prefix}_event"].kind == "event"
            settable = {"output": "on", "brightness": "brightness", "current_pos": "position"}
            controls |= {f"{prefix}_{ours}" for theirs, ours in settable.items() if theirs in part}
            controls |= {f"{prefix}_move"} if name.startswith("cover") else set()
        found = {key: (bench.state[key], bench.properties[key].unit) for key in expected}
        assert found == expected and not bench.skipped, file.name
        assert {key for key, each in bench.properties.items() if each.writable} == controls
        assert bench.sleeps_s == dump["status"]["sys"].get("wakeup_period")
        for key in controls:
            kind, number, what = key.split("_")
            value, verb, params = {
                "on": (True, "Set", {"on": True}),
                "brightness": (9, "Set", {"brightness": 9}),
                "position": (9, "GoToPosition", {"pos": 9}),
                "move": ("stop", "Stop", {}),
            }[what]
            bench.command(key, **{key: value})
            assert bench.calls()[-1] == (f"{kind.title()}.{verb}", {"id": int(number)} | params)
