"""Runs the example's own file against a gateway, with stand-ins for the board's hardware modules.

It runs on MicroPython's Unix port where that is installed, and always on CPython.
"""

import shutil
import sys
from pathlib import Path

import pytest
from support.programs import Program
from support.relay import Relay
from support.waiting import eventually

EXAMPLE = Path(__file__).parents[2] / "docs" / "integrator" / "esp32"
INTERPRETERS = [sys.executable, *filter(None, [shutil.which("micropython")])]
BOARD = """
class Pin:
    OUT = 1
    def __init__(self, number, mode=None, value=0):
        self.level = value
    def value(self, level=None):
        if level is None:
            return self.level
        self.level = int(level)
        print("relay", self.level)

class DHT22:
    def __init__(self, pin):
        self.count = 0
    def measure(self):
        self.count += 1
    def temperature(self):
        return 21.5
    def humidity(self):
        return self.count

STA_IF = 0
class WLAN:
    def __init__(self, interface):
        pass
    def active(self, on):
        pass
    def isconnected(self):
        return True
"""
LAUNCH = """
import sys, board
sys.modules["machine"] = sys.modules["dht"] = sys.modules["network"] = board
import main
"""


@pytest.mark.only_on("embedded")
@pytest.mark.parametrize("interpreter", INTERPRETERS, ids=lambda path: Path(path).name)
async def test_it_reports_obeys_and_survives_a_cut(world, me, home, tmp_path, interpreter):
    device = await me.add_device(home, "generic")
    path = f"/devices/{device['id']}"
    async with Relay(world.deployment.gateway_url) as relay:
        ours = f"HOST = '127.0.0.1'\nPORT = {relay.port}\nTOKEN = {device['token']!r}\n"
        config = (EXAMPLE / "config.py").read_text() + ours + "REPORT_EVERY_S = 0.25\n"
        for name, text in {"config": config, "board": BOARD, "launch": LAUNCH}.items():
            (tmp_path / f"{name}.py").write_text(text)
        shutil.copy(EXAMPLE / "main.py", tmp_path)
        with Program([interpreter, tmp_path / "launch.py"], tmp_path / "board.log") as board:

            async def readings():
                state = (await me.get(path))["state"]
                return state.get("humidity", 0)

            await eventually(readings)
            assert (await me.command(device, {"on": True}, wait_s=4))["status"] == "confirmed"
            relay.cut()
            await me.until(path, online=False)
            command, before = await me.command(device, {"on": False}), await readings()
            relay.restore()
            await me.until(f"/commands/{command['id']}", status="confirmed")

            async def goes_on():
                return await readings() > before + 1

            await eventually(goes_on)
            counted = await me.history(device, "humidity")
            assert counted == list(range(1, len(counted) + 1))
            assert (await me.get(path))["properties"][1]["unit"] == "°C"
            await me.delete(path)
            assert await board.exit_code() == 0
            assert [line for line in board.output().splitlines() if "relay" in line] == [
                "relay 1",
                "relay 0",
            ]
