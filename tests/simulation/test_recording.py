"""Recorded readings as people save them: the same reports, or a message that names the cause."""

from pathlib import Path

import pytest

from smarthome.simulation.recording import Hints, Recording
from smarthome_core.device_types import BUILT_IN_TYPES
from smarthome_core.spreadsheets import SpreadsheetError, read_table

SENSOR = {each.key: each for each in BUILT_IN_TYPES["climate_sensor"].properties}
CLEAN = "time,temperature,occupancy\n2026-01-31 18:00:00,21.5,1\n2026-01-31 18:01:00,-2.125,0\n"
REPORTS = [
    (1769882400, {"temperature": 21.5, "occupancy": True}),
    (1769882460, {"temperature": -2.125, "occupancy": False}),
]
OCCUPANCY = Path(__file__).parents[2] / "../shared/data/sensors/occupancy_datatraining.csv"


def play(text, **hints):
    data = text if isinstance(text, bytes) else text.encode()
    return Recording(data, Hints(**hints), SENSOR).replay_plan(SENSOR)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("\n", ",\n"),
        CLEAN.upper(),
        "Kitchen, January\nDate,2026-02-01\n\n" + CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("2026-01-31", "31.01.2026"),
        CLEAN.replace("2026-01-31", "1/31/2026"),
        CLEAN.replace("2026-01-31", "31 Jan 2026"),
        CLEAN.replace("time", "date,time").replace("31 ", "31,"),
        CLEAN.replace(" 18:", "T19:").replace(":00,", ":00+01:00,"),
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",0.0\n"),
        "ts,temperature,occupancy\n1769882460000,-2.125,0\n1769882400,21.5,1\n",
    ],
)
def test_other_spellings_give_the_same_reports(text):
    assert play(text).reports == REPORTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no header"),
        ("time,temperature\n", "no readings"),
        ("time,co2,CO2\n", "two columns named 'CO2'"),
        ("time,wind\n2026-01-31,3\n", r"No column \(wind\)"),
        ("temperature\n3\n", "--map COLUMN=time"),
        (CLEAN.encode() + b"caf\xe9", "Line 4 is not UTF-8"),
        (CLEAN.replace("21.5", "NaN"), "Line 2, column temperature: 'NaN' is not a number"),
        (CLEAN.replace("21.5", "1e999"), "Line 2.*not a number"),
        (CLEAN.replace("-2.125", "900"), "Line 3.*'900'.*at most 200"),
        (CLEAN.replace("21.5", "21,5"), "Line 2: '1' is in a column without a title"),
        (CLEAN.replace("21.5", '"21.5'), "Line 2 is not valid CSV"),
        (CLEAN.replace(",0\n", ",2\n"), "Line 3, column occupancy: '2'"),
        (CLEAN + "Total,19,1\n", "Line 4, column time: 'Total'"),
        (CLEAN.replace("2026-01-31 ", ""), "Line 2.*not a date"),
        (CLEAN.replace("2026-01-31", "01/02/2026"), "Line 2.*day first or the month first"),
        ("time,co2\n13/01/2026,1\n01/14/2026,2\n", "Line 3.*not day-first"),
        ("time;co2\n2026-01-31;1.234\n", "Line 2.*could be 1.234 or 1234"),
        ('time,co2\n2026-01-31,"1,234"\n', "Line 2.*could be 1.234 or 1234"),
    ],
)
def test_what_cannot_be_read_safely_is_named(text, message):
    with pytest.raises(SpreadsheetError, match=message):
        play(text)


def test_hints_settle_what_is_ambiguous():
    text = "when;Gas\n01/02/2026;1.234\n"
    mapping = {"When": "time", "gas": "CO2"}
    plan = play(text, mapping=mapping, decimal_mark="comma", date_order="day-first")
    assert plan.reports == [(1769904000, {"co2": 1234})]


def test_an_export_plays_for_one_device():
    export = (
        "time,device_id,device,co2,on,temperature\n"
        "2026-01-31T18:00:00Z,a1,Air,500,,\n"
        "2026-01-31T18:00:30Z,b2,Lamp,,true,\n"
        "2026-01-31T18:01:00Z,a1,Air,,,20\n"
    )
    with pytest.raises(SpreadsheetError, match=r"2 devices.*--only"):
        play(export)
    plan = play(export, only_device="Air")
    assert [state for _, state in plan.reports] == [{"co2": 500}, {"temperature": 20}]
    assert plan.left_out == ["on"]


def test_a_table_keeps_text_and_the_line_of_each_row():
    table = read_table('My devices\nName;Type\n"Lamp;\nleft";light\n\nTür;lock\n', ["name", "type"])
    assert [(row.line, row.values["name"]) for row in table.rows] == [
        (3, "Lamp;\nleft"),
        (6, "Tür"),
    ]


@pytest.mark.skipif(not OCCUPANCY.exists(), reason="the shared sensor data is not beside this tree")
def test_a_real_recording():
    plan = play(OCCUPANCY.read_bytes(), mapping={"Light": "illuminance"})
    assert len(plan.reports) == 8143
    assert plan.left_out == ["HumidityRatio"]
    assert plan.reports[0][1] == {
        "temperature": 23.18,
        "humidity": 27.272,
        "illuminance": 426,
        "co2": 721.25,
        "occupancy": True,
    }
