"""What an assistant's name for a device finds, and which devices count as locks."""

import subprocess
import sys

import pytest

from frontend_api.mcp.naming import Named, Unclear, pick
from smarthome_core.locks import is_lock
from smarthome_core.zigbee.feature import feature_of

DEVICES = [
    Named(key, f"id-{key}", name, kind, room, "Home")
    for key, name, kind, room in (
        ("lamp", "Lamp", "light", "Study"),
        ("desk", "Desk lamp", "light", "Study"),
        ("ceiling", "Ceiling", "light", "Living room"),
        ("oven", "Oven", "plug", "Kitchen"),
        ("plug", "Plug", "plug", None),
        ("plug a", "Plug A", "plug", None),
        ("fan", "Bedroom fan", "plug", None),
        ("other fan", "Fan", "plug", "Bedroom"),
        ("heater", "Zoë\u2019s heater", "plug", None),
        ("tree", "🎄", "plug", None),
        ("hall", "Hall", "light", "Hall"),
        ("worktop", "Worktop lights", "light", "Pantry"),
        ("pendant", "Pendant", "light", "Pantry"),
        ("bread", "パン", "plug", None),
        ("room", "कमरा", "plug", None),
        ("chandelier", "吊灯", "light", "客厅"),
    )
]


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("the LAMP", "lamp"),
        ("study desk lamp", "desk"),
        ("desk", "desk"),
        ("the light in the living room", "ceiling"),
        ("plug", "plug"),
        ("plug a", "plug a"),
        ("zoe's heater", "heater"),
        ("🎄", "tree"),
        ("hall light", "hall"),
        ("id-fan", "fan"),
        ("living room lights", "ceiling"),
        ("worktop lights", "worktop"),
        ("ﾊﾟﾝ", "bread"),
        ("कमरा", "room"),
    ],
)
def test_a_name_that_fits_one_device_finds_it(said, meant):
    assert pick("device", said, DEVICES) == meant


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("bedroom fan", "ambiguous_name"),
        ("study light", "ambiguous_name"),
        ("kitchen", "unknown_name"),
        ("kitchen lamp", "unknown_name"),
        ("plug b", "unknown_name"),
        ("pantry lights", "ambiguous_name"),
        ("ハン", "unknown_name"),
        ("कमर", "unknown_name"),
        ("ove", "unknown_name"),
        ("the", "unknown_name"),
        ("?", "unknown_name"),
    ],
)
def test_nothing_is_guessed(said, code):
    with pytest.raises(Unclear) as refusal:
        pick("device", said, DEVICES)
    assert refusal.value.code == code


def test_a_name_without_spaces_around_it_is_suggested():
    with pytest.raises(Unclear) as refusal:
        pick("device", "客厅的吊灯", DEVICES)
    assert [each["name"] for each in refusal.value.candidates] == ["吊灯"]


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ("bedroom light", "ambiguous_name"),
        ("kids bedroom light", "kids"),
        ("kids light", "kids"),
        ("lamp 2", "unknown_name"),
        ("guest room 2 lamp", "guest"),
        ("lamp in room 2", "guest"),
        ("lamp in guest room 3", "unknown_name"),
        ("lamp in flat 3", "guest"),
        ("guest room 1 plug 2", "unknown_name"),
        ("socket 1", "socket"),
        ("plug 1 in guest room 2", "socket"),
    ],
)
def test_a_part_of_a_places_name_does_not_pass_for_another_place_or_device(said, outcome):
    devices = [
        Named(key, key, name, kind, room, "Flat 3")
        for key, name, kind, room in (
            ("kids", "Light", "light", "Kids bedroom"),
            ("ours", "Ceiling", "light", "Bedroom"),
            ("guest", "Lamp", "light", "Guest room 2"),
            ("socket", "Socket #1", "plug", "Guest room 2"),
        )
    ]
    try:
        found = pick("device", said, devices)
    except Unclear as refusal:
        found = refusal.code
    assert found == outcome


@pytest.mark.parametrize(("key", "expected"), [("state", True), ("child_lock", False)])
def test_a_zigbee_door_lock_is_a_lock_and_a_child_lock_is_not(key, expected):
    values = {"value_on": "LOCK", "value_off": "UNLOCK"}
    expose = {"type": "binary", "name": "state", "property": key, "access": 7, **values}
    assert is_lock([feature_of(expose, {"type": "lock"}).property]) is expected


@pytest.mark.slow
def test_a_web_replica_starts_without_importing_the_sdk():
    program = "import sys, frontend_api.app as it; it.create_api(); sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
