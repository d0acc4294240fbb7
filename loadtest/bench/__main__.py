"""python -m loadtest.bench [MEASURE...] [--runs 3] [--quick] [--json FILE]"""

import argparse
import json
import os
import platform
import signal
import sys
from dataclasses import asdict
from pathlib import Path

import uvloop
from rich.console import Console
from rich.table import Table

from loadtest.bench.figures import MEASURES, Figure, Measure, median_of
from loadtest.bench.testbed import Testbed
from smarthome.errors import CommandError
from smarthome.host import raise_open_file_limit
from smarthome_core.discovery import import_modules


async def run_measure(measure: Measure, runs: int, quick: bool) -> list[Figure]:
    testbed = Testbed(measure.variables, quick=quick, low_priority=True)
    by_name: dict[str, list[Figure]] = {}
    async with testbed.cleanup:
        for _ in range(runs):
            for figure in await measure.run(testbed):
                by_name.setdefault(figure.name, []).append(figure)
    return [median_of(each) for each in by_name.values()]


def show(name: str, figures: list[Figure]) -> None:
    console = Console(width=None if sys.stdout.isatty() else 130)
    table = Table("Figure", "Median", "Runs", "Target", "", title=name, title_justify="left")
    for each in figures:
        table.add_row(
            each.name,
            f"{_number(each.value)} {each.unit}",
            " / ".join(map(_number, each.runs)),
            f"{each.target[0]} {each.target[1]:g}" if each.target else "",
            {True: "[green]met", False: "[red]MISSED", None: ""}[each.met],
        )
    console.print(table)
    for each in figures:
        if each.cpu_us:
            parts = ", ".join(f"{process} {used:,.0f}" for process, used in each.cpu_us.items())
            total = sum(each.cpu_us.values())
            console.print(f"{each.name}: {total:,.0f} µs of CPU each ({parts})", highlight=False)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def main() -> int | str:
    list(import_modules("loadtest.bench.measures"))
    parser = argparse.ArgumentParser(prog="python -m loadtest.bench")
    parser.add_argument("measures", nargs="*", help=f"default: all of {', '.join(MEASURES)}")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="a tenth of the size; no verdict")
    parser.add_argument("--json", type=Path, default=Path("reports/bench.json"), metavar="FILE")
    options = parser.parse_args()
    if unknown := set(options.measures) - MEASURES.keys():
        parser.error(f"no such measure: {', '.join(unknown)}. Choose from {', '.join(MEASURES)}.")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    raise_open_file_limit()

    machine = {"cores": os.cpu_count(), "python": platform.python_version()}
    results: dict[str, list[dict[str, object]]] = {}
    options.json.parent.mkdir(parents=True, exist_ok=True)
    for name in options.measures or MEASURES:
        try:
            figures = uvloop.run(run_measure(MEASURES[name], options.runs, options.quick))
        except CommandError as error:
            return f"{name}: {error}"
        show(name, figures)
        if draw := MEASURES[name].draw:
            chart = options.json.with_name(f"{name}.mmd")
            chart.write_text(draw({each.name: each.value for each in figures}), encoding="utf-8")
            print(f"Chart: {chart}")
        results[name] = [asdict(each) | {"met": each.met} for each in figures]
        report = {"machine": machine, "quick": options.quick, "measures": results}
        options.json.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    missed = any(each["met"] is False for figures in results.values() for each in figures)
    return int(missed and not options.quick)


if __name__ == "__main__":
    sys.exit(main())
