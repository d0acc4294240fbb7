"""The Locust profile, at five and at ten times its users."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from loadtest.bench.figures import Figure, measure
from loadtest.bench.testbed import Testbed

SIGN_UPS_PER_S = 20  # Each hashes a password, which takes about 30 ms of a core.


async def _locust(testbed: Testbed, users: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "loadtest.run", "--url", testbed.url, "--users", str(users)),
            *("--ramp-s", str(users / SIGN_UPS_PER_S), "--hold-s", str(testbed.scaled(30))),
            *("--json", results, "--html", Path(folder) / "report.html"),
            stdout=asyncio.subprocess.DEVNULL,
        )
        await process.wait()
        summary: dict[str, Any] = json.loads(results.read_text(encoding="utf-8"))
        return summary


async def _figures(testbed: Testbed, users: int, *, judged: bool) -> list[Figure]:
    with testbed.cpu() as cpu:
        summary = await _locust(testbed, testbed.scaled(users))
    hold = summary["hold"]
    parts = [summary[name] for name in ("hold", "reports", "sign_up", "outside_hold")]
    everything = sum(part["requests"] for part in parts)
    failed = sum(part["failures"] for part in parts)
    slowest = max(part["max_ms"] for part in parts)
    return [
        Figure("Requests in the hold", hold["per_s"], "/s", cpu_us=cpu.per(everything)),
        Figure("p95 in the hold", hold["p95_ms"], "ms", ("<", 1000) if judged else None),
        Figure("Slowest of all", slowest, "ms", ("<", 5000) if judged else None),
        Figure("Failed", failed, target=("<=", 0) if judged else None),
    ]


@measure("users-2500")
async def users_2500(testbed: Testbed) -> list[Figure]:
    return await _figures(testbed, 2500, judged=True)


@measure("users-5000")
async def users_5000(testbed: Testbed) -> list[Figure]:
    return await _figures(testbed, 5000, judged=False)
