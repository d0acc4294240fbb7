"""The Locust profile at its 500 users, and at five and ten times as many."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

from loadtest.bench.figures import Figure, measure
from loadtest.bench.testbed import Testbed

Target = tuple[Literal["<"], float]


async def _locust(testbed: Testbed, users: int, hold_s: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "loadtest.run", "--url", testbed.url, "--users", str(users)),
            *("--profile", "large", "--ramp-s", str(testbed.scaled(30)), "--hold-s", str(hold_s)),
            *("--json", results, "--html", Path(folder) / "report.html"),
            stdout=asyncio.subprocess.DEVNULL,
        )
        await process.wait()
        summary: dict[str, Any] = json.loads(results.read_text(encoding="utf-8"))
        return summary


async def _figures(
    testbed: Testbed, users: int, hold_s: int, mean: Target | None = None, p95: Target | None = None
) -> list[Figure]:
    summary = await _locust(testbed, testbed.scaled(users), testbed.scaled(hold_s))
    hold, judged = summary["hold"], mean or p95
    parts = [summary[name] for name in ("hold", "reports", "sign_up", "outside_hold")]
    failed = sum(part["failures"] for part in parts)
    slowest = max(part["max_ms"] for part in parts)
    return [
        Figure("Served in the hold", hold["per_s"], "/s"),
        Figure("Mean in the hold", hold["mean_ms"], "ms", mean),
        Figure("p95 in the hold", hold["p95_ms"], "ms", p95),
        Figure("Slowest of all", slowest, "ms", ("<", 5000) if judged else None),
        Figure("Failed", failed, target=("<=", 0) if judged else None),
        Figure("Locust's own CPU in the hold", summary["generator_cores"], "cores"),
    ]


@measure("users-500")
async def users_500(testbed: Testbed) -> list[Figure]:
    return await _figures(testbed, 500, hold_s=60, mean=("<", 25))


@measure("users-2500")
async def users_2500(testbed: Testbed) -> list[Figure]:
    return await _figures(testbed, 2500, hold_s=300, p95=("<", 1000))


@measure("users-5000")
async def users_5000(testbed: Testbed) -> list[Figure]:
    return await _figures(testbed, 5000, hold_s=60)
