"""Runs the example's own file against a gateway, with stand-ins for the board's hardware modules.

It runs on MicroPython's Unix port where that is installed, and always on CPython.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support.firmware import upload
from support.fleets import claim, make_batch
from support.programs import Program
from support.relay import Relay
from support.simulated_units import start_rollout
from support.waiting import eventually

EXAMPLE = Path(__file__).parents[2] / "docs" / "integrator" / "esp32"
INTERPRETERS = [sys.executable, *filter(None, [shutil.which("micropython")])]
BOARD = Path(__file__).with_name("esp32_board.py")
RESET = 3
MAIN = (EXAMPLE / "main.py").read_text()

pytestmark = [
    pytest.mark.only_on("embedded"),
    pytest.mark.parametrize("interpreter", INTERPRETERS, ids=lambda path: Path(path).name),
]


def flashed_board(interpreter, folder, port, token):
    ours = f"HOST = '127.0.0.1'\nPORT = {port}\nTOKEN = {token!r}\nREPORT_EVERY_S = 0.25\n"
    (folder / "config.py").write_text((EXAMPLE / "config.py").read_text() + ours)
    (folder / "ota_0").write_text(MAIN)
    (folder / "otadata").write_text('["ota_0", null]')
    shutil.copy(EXAMPLE / "ota.py", folder)
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}  # The tests wait for what it prints.
    return Program([interpreter, BOARD, folder], folder / "board.log", unbuffered)


async def test_it_reports_obeys_and_survives_a_cut(world, me, home, tmp_path, interpreter):
    device = await me.add_device(home, "generic")
    path = f"/devices/{device['id']}"
    async with Relay(world.deployment.gateway_url) as relay:
        with flashed_board(interpreter, tmp_path, relay.port, device["token"]) as board:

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


@pytest.mark.slow
async def test_it_changes_hands_updates_and_rolls_back(world, me, neighbour, tmp_path, interpreter):
    _, [unit] = await make_batch(me, "generic")
    look_up = f"/units/{unit['serial']}"
    async with Relay(world.deployment.gateway_url) as relay:
        with flashed_board(interpreter, tmp_path, relay.port, unit["token"]) as board:
            await me.until(look_up, firmware_version="1.0.0")
            relay.cut()
            await me.until(look_up, online=False)
            failures = board.output().count("No connection")
            await board.wait_for_output("No connection", failures + 3)  # Readings pile up.
            device = await claim(neighbour, await neighbour.add_home(), unit)
            relay.restore()
            command = await eventually(lambda: command_once_described(neighbour, device))
            await neighbour.until(f"/commands/{command['id']}", status="confirmed")
            # Its first report to the new owner is the relay's, so nothing held came before it.
            path = f"/devices/{device['id']}/history"
            first = {k: (await neighbour.items(path, property=k))[0] for k in ("on", "humidity")}
            assert first["on"]["value"] is False
            assert first["on"]["ts"] <= first["humidity"]["ts"]

            async def roll_out(version, program):
                image = await upload(me, "generic", version, program.encode())
                return f"/rollouts/{(await start_rollout(me, image))['id']}"

            filler = "#" * 500_000 + "\n"
            relay.break_after = 100_000
            good = await roll_out("1.1.0", filler + MAIN.replace('"1.0.0"', '"1.1.0"'))
            assert await board.exit_code() == RESET
            assert "The download broke off" in board.output()
            board.start()
            assert (await me.until(good, status="finished"))["counts"]["succeeded"] == 1

            too_large = await roll_out("1.1.1", 3 * filler)
            await me.until(too_large, status="halted")
            [update] = await me.items(f"{too_large}/updates")
            assert update["message"] == "The image is larger than the partition."
            await me.post(f"{too_large}/cancel")

            bad = await roll_out("1.2.0", MAIN.replace('VERSION = "1.0.0"', "VERSION = 1 / 0"))
            for _ in ("into the new image", "out of it"):
                assert await board.exit_code() == RESET
                board.start()
            await me.until(bad, status="halted")
            [update] = await me.items(f"{bad}/updates")
            assert (update["failure"], update["from_version"]) == ("rolled_back", "1.1.0")
            await me.post(f"{bad}/cancel")

            await roll_out("1.3.0", MAIN.replace('"1.0.0"', repr("too long " * 9)))
            assert await board.exit_code() == RESET
            board.start()
            await board.wait_for_output("Refused: ")
        assert (tmp_path / "ota_trial").exists()  # So its timer will take it back.


async def command_once_described(person, device):
    if "humidity" in (await person.get(f"/devices/{device['id']}"))["state"]:
        return await person.command(device, {"on": True})
    return None
