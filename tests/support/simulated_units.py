"""A batch whose units are played by `smarthome simulate`."""

import contextlib
import csv

from support.deployments import SMARTHOME, environment
from support.fleets import make_batch
from support.programs import Program
from support.waiting import eventually

AT_ONCE = {"soak_s": 0, "per_minute": 30_000}


async def versions_of(maker):
    return {each["version"]: each["units"] for each in (await maker.get("/fleet"))["versions"]}


async def start_rollout(maker, image, **plan):
    return await maker.post("/rollouts", {"firmware_id": image["id"], **AT_ONCE, **plan})


@contextlib.asynccontextmanager
async def simulated_units(maker, folder, count, interval_s=3600):
    """Yield the units and their program, once each has reported the factory's version."""
    _, units = await make_batch(maker, "plug", count)
    with (folder / "units.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, units[0])
        writer.writeheader()
        writer.writerows(units)
    flags = ["--url", maker.world.deployment.url, "--batch", folder / "units.csv"]
    command = [*SMARTHOME, "simulate", *flags, f"--interval={interval_s}"]

    async def all_have_reported():
        return await versions_of(maker) == {"1.0.0": count}

    with Program(command, folder / "simulate.log", environment()) as program:
        await eventually(all_have_reported, 60)
        yield units, program
