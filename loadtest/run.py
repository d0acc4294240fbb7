"""Runs the Locust profile, prints its figures and exits non-zero on a miss.

python -m loadtest.run --url http://127.0.0.1:8080 [--profile published]
"""

# Importing Locust patches the standard library for gevent, which must precede other imports.
import locust  # isort: skip

import argparse
import json
import logging
import random
import sys
import time
import urllib.request
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gevent
from gevent.event import Event
from locust.env import Environment
from locust.html import get_html_report
from locust.runners import Runner
from locust.stats import stats_history

from loadtest.locustfile import Household
from loadtest.stats import SLOW_S, LoadStats
from smarthome.host import raise_open_file_limit

SIGN_UP_GRACE_S = 60.0  # how long after the ramp the hold waits for users still signing up
SIGN_UPS_AT_ONCE = 20
PROGRESS_EVERY_S = 15.0


@dataclass(frozen=True)
class Profile:
    users: int
    ramp_s: float
    hold_s: float
    sign_up_first: bool = False
    """The ramp then starts when all have their accounts, so that no password is hashed in it."""


PROFILES = {
    "quick": Profile(500, 30, 60),
    "published": Profile(500, 4 * 60, 20 * 60),
    "large": Profile(2500, 30, 5 * 60, sign_up_first=True),
}


def run(url: str, profile: Profile, html_file: Path) -> dict[str, Any]:
    Household.host = url
    # The stop timeout lets requests in flight finish, so that one stuck at the end still counts.
    environment = Environment(
        user_classes=[Household], host=url, events=locust.events, stop_timeout=3 * SLOW_S
    )
    runner = environment.create_local_runner()
    stats = LoadStats(profile.users)

    def count(
        request_type: str, name: str, response_time: float, exception: object, **_: Any
    ) -> None:
        stats.add(request_type, name, response_time, exception)

    environment.events.request.add_listener(count)  # type: ignore[no-untyped-call]
    helpers = [gevent.spawn(stats_history, runner), gevent.spawn(_show_progress, runner)]
    try:
        _ramp_and_hold(runner, profile, stats)
    except KeyboardInterrupt:
        stats.problems.append("The run was interrupted.")
    runner.quit()
    gevent.killall(helpers)
    if runner.cpu_warning_emitted:
        stats.problems.append("Locust itself used over 90% of a core, so its times are not valid.")
    stats.problems += [f"The test crashed: {error['msg']}" for error in runner.exceptions.values()]
    html_file.parent.mkdir(parents=True, exist_ok=True)
    html = get_html_report(environment, show_download_link=False)  # type: ignore[no-untyped-call]
    html_file.write_text(html, encoding="utf-8")
    return stats.summary()


def _ramp_and_hold(runner: Runner, profile: Profile, stats: LoadStats) -> None:
    started = time.monotonic()
    if profile.sign_up_first:
        _sign_up_and_ramp(runner, profile)
    else:
        runner.start(profile.users, spawn_rate=profile.users / profile.ramp_s)
        _await_sign_ups(profile.users, started + profile.ramp_s + SIGN_UP_GRACE_S)
    held_from, cpu_before = time.monotonic(), time.process_time()
    stats.ramp_s, stats.holding = held_from - started, True
    try:
        if Household.signed_up:
            gevent.sleep(profile.hold_s)
    finally:
        stats.hold_s, stats.holding = time.monotonic() - held_from, False
        if Household.signed_up and stats.hold_s:
            stats.generator_cores = (time.process_time() - cpu_before) / stats.hold_s
    if Household.signed_up < profile.users:
        stats.problems.append(f"Only {Household.signed_up:,} of {profile.users:,} users took part.")


def _sign_up_and_ramp(runner: Runner, profile: Profile) -> None:
    all_signed_up = Event()

    def wait_for_turn() -> None:
        all_signed_up.wait()
        gevent.sleep(random.uniform(0, profile.ramp_s))

    Household.before_first_request = wait_for_turn
    # In steps, so that the pace is that of the machine.
    for users in [*range(SIGN_UPS_AT_ONCE, profile.users, SIGN_UPS_AT_ONCE), profile.users]:
        runner.start(users, spawn_rate=SIGN_UPS_AT_ONCE, wait=False)
        _await_sign_ups(users, time.monotonic() + SIGN_UP_GRACE_S)
    all_signed_up.set()
    gevent.sleep(profile.ramp_s)


def _await_sign_ups(users: int, deadline: float) -> None:
    while Household.signed_up + Household.failed_sign_ups < users and time.monotonic() < deadline:
        gevent.sleep(0.1)


def _show_progress(runner: Runner) -> None:
    started = time.monotonic()
    while True:
        gevent.sleep(PROGRESS_EVERY_S)
        total = runner.stats.total
        print(
            f"{time.monotonic() - started:5.0f} s: {Household.signed_up:,} users, "
            f"{total.num_requests:,} requests and reports, {total.num_failures:,} failed",
            flush=True,
        )


def _print_summary(summary: dict[str, Any]) -> None:
    print(
        f"\n{summary['users']:,} users, {summary['ramp_s']:g} s up, {summary['hold_s']:g} s held, "
        f"offering {summary['offered_per_s']:g} requests/s. "
        f"Locust itself used {summary['generator_cores']:.0%} of a core.\n"
    )
    headings = ("count", "per s", "mean ms", "p95 ms", "p99 ms", "max ms", "failed")
    print(f"{'':20}" + "".join(f"{heading:>9}" for heading in headings))
    for key, label in (
        ("hold", "HTTP, hold"),
        ("reports", "Device reports, hold"),
        ("sign_up", "Sign-up"),
        ("outside_hold", "Outside the hold"),
    ):
        print(f"{label:20}" + "".join(f"{value:>9,}" for value in summary[key].values()))
    print()
    for error, count in summary["errors"].items():
        print(f"{count:>7,} x {error}")
    print("Passed." if summary["passed"] else "FAILED. " + " ".join(summary["problems"]))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m loadtest.run", description="Load a running deployment with Locust."
    )
    parser.add_argument("--url", default=Household.host, help="the app's address")
    parser.add_argument(
        "--profile",
        choices=PROFILES,
        default="quick",
        help="500 users: quick is 30 s up and 60 s held, published is 4 minutes and 20; "
        "large signs 2,500 up first, and holds them for 5 minutes",
    )
    parser.add_argument("--users", type=int, help="instead of the profile's")
    parser.add_argument("--ramp-s", type=float, help="instead of the profile's")
    parser.add_argument("--hold-s", type=float, help="instead of the profile's")
    parser.add_argument("--html", type=Path, default=Path("reports/load.html"), metavar="FILE")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    options = parser.parse_args()
    for name in ("users", "ramp_s", "hold_s"):
        if getattr(options, name) is None:
            setattr(options, name, getattr(PROFILES[options.profile], name))
        elif not getattr(options, name) > 0:
            parser.error(f"--{name.replace('_', '-')} must be above 0")
    return options


def main() -> None:
    options = _arguments()
    url = options.url.rstrip("/")
    logging.basicConfig(level=logging.WARNING)
    try:
        urllib.request.urlopen(f"{url}/api/v1/meta", timeout=SLOW_S).close()
    except (OSError, ValueError) as error:
        sys.exit(f"No deployment answers at {url} ({error}). Start one, or give --url.")
    if (needed := 2 * options.users + 100) > (limit := raise_open_file_limit()):
        sys.exit(f"This needs {needed:,} open files; the limit is {limit:,}. Raise `ulimit -Hn`.")
    sizes = {"users": options.users, "ramp_s": options.ramp_s, "hold_s": options.hold_s}
    summary = run(url, replace(PROFILES[options.profile], **sizes), options.html)
    _print_summary(summary)
    print(f"Locust's report: {options.html}")
    if options.json:
        options.json.parent.mkdir(parents=True, exist_ok=True)
        options.json.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    sys.exit(0 if summary["passed"] else 1)


if __name__ == "__main__":
    main()
