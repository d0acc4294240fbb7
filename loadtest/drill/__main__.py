"""python -m loadtest.drill [FAULT...] [--without SAFEGUARD] [--counts-only] [--json FILE]"""

import argparse
import json
import logging
import shutil
import signal
import sys
from dataclasses import asdict
from pathlib import Path

import uvloop
from rich.console import Console
from rich.table import Column, Table

from loadtest.bench.testbed import Testbed
from loadtest.drill.faults import FAULTS
from loadtest.drill.runner import Verdict, run_fault
from smarthome.errors import CommandError
from smarthome_core.discovery import import_modules

SAFEGUARDS = {
    "resending": "SMARTHOME_UNSAFE_NO_RESEND",
    "deduplication": "SMARTHOME_UNSAFE_NO_DEDUP",
}
COLUMNS = {
    "requests": "Requests",
    "failed": "Failed",
    "acknowledged": "Writes",
    "lost": "Lost",
    "doubled": "Doubled",
    "out_of_order": "Out of order",
    "disconnected": "Disconnected",
    "longest_stall_s": "Longest stall, s",
}


async def drill(options: argparse.Namespace, verdicts: list[Verdict]) -> None:
    testbed = Testbed({SAFEGUARDS[each]: "true" for each in options.without}, quick=False)
    async with testbed.cleanup:
        print("Starting a cluster for this run", flush=True)
        logs = testbed.cluster.process("haproxy").log_file.parent
        kept = options.json.with_name(f"{options.json.stem}-logs")
        testbed.cleanup.callback(shutil.copytree, logs, kept, dirs_exist_ok=True)
        for name in options.faults or FAULTS:
            verdict = await run_fault(testbed, FAULTS[name], check_timings=not options.counts_only)
            verdicts.append(verdict)
            timings = ", ".join(f"{what.lower()} {s} s" for what, s in verdict.timings_s.items())
            print(f"{name}: {'MISSED' if verdict.misses else 'held'} ({timings})", flush=True)
            for miss in verdict.misses:
                print(f"  {miss}", flush=True)


def show(verdicts: list[Verdict]) -> None:
    table = Table("Fault", *(Column(title, justify="right") for title in COLUMNS.values()), "")
    for verdict in verdicts:
        figures = (f"{getattr(verdict, name):,}" for name in COLUMNS)
        table.add_row(verdict.fault, *figures, "[red]MISSED" if verdict.misses else "[green]held")
    Console(width=None if sys.stdout.isatty() else 130).print(table)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m loadtest.drill", description="Kill each part under load, and count losses."
    )
    parser.add_argument("faults", nargs="*", help=f"default: all of {', '.join(FAULTS)}")
    parser.add_argument(
        "--without",
        choices=SAFEGUARDS,
        action="append",
        default=[],
        help="turn a safeguard off, to see the drill fail",
    )
    parser.add_argument(
        "--counts-only", action="store_true", help="for a busy machine: no time limits"
    )
    parser.add_argument("--json", type=Path, default=Path("reports/drill.json"), metavar="FILE")
    options = parser.parse_args()
    if unknown := set(options.faults) - FAULTS.keys():
        parser.error(f"no such fault: {', '.join(unknown)}. Choose from {', '.join(FAULTS)}.")
    return options


def main() -> int | str:
    for package in ("loadtest.drill.traffic", "loadtest.drill.faults"):
        list(import_modules(package))
    options = _arguments()
    logging.getLogger("smarthome.client").setLevel(logging.ERROR)  # The audit counts refusals.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options.json.parent.mkdir(parents=True, exist_ok=True)
    verdicts: list[Verdict] = []
    try:
        uvloop.run(drill(options, verdicts))
    except CommandError as error:
        return f"The drill could not go on: {error}"
    except KeyboardInterrupt:
        return 130
    finally:
        show(verdicts)
        report = json.dumps([asdict(each) for each in verdicts], indent=1)
        options.json.write_text(f"{report}\n", encoding="utf-8")
        print(f"The figures are in {options.json}, and the cluster's logs beside it.")
    return int(any(each.misses for each in verdicts))


if __name__ == "__main__":
    sys.exit(main())
