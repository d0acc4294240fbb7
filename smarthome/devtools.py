"""Gives the Makefile the programs that building and testing need, linked into the virtualenv.

`python -m smarthome.devtools node helm mosquitto chromium curl jq`
"""

import os
import shlex
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from smarthome.cluster.processes import Command, last_line
from smarthome.cluster.tools import from_apt, from_conda_forge, on_path
from smarthome.datadir import write_file
from smarthome.errors import CommandError

BIN = Path(sys.executable).parent


def node() -> None:
    if sys.platform != "linux":
        raise CommandError("Building the browser app needs Node.js 20.19 or later. Install it.")
    prefix = from_conda_forge("nodejs", "22")
    for program in ("node", "npm"):
        _link(prefix / "bin" / program)


def helm() -> None:
    if sys.platform != "linux":
        raise CommandError("Install Helm to check the chart.")
    _link(from_conda_forge("kubernetes-helm", "4") / "bin/helm")


def mosquitto() -> None:
    # Unpacked for root too, because installing the package would start a broker on this machine.
    if shutil.which("mosquitto") is None:
        _link(on_path("mosquitto") or from_apt("mosquitto", "usr/sbin/mosquitto"))
    for client in ("mosquitto_pub", "mosquitto_sub"):
        if shutil.which(client) is None:
            _link(from_apt("mosquitto-clients", f"usr/bin/{client}"))


def _unpacked(program: str) -> None:
    if shutil.which(program) is None:
        _link(from_apt(program, f"usr/bin/{program}"))


def chromium() -> None:
    if any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        return
    if os.geteuid() == 0 and shutil.which("apt-get"):
        print("Installing chromium with apt-get", flush=True)
        quiet = {"DEBIAN_FRONTEND": "noninteractive"}
        Command(["apt-get", "update"], BIN, quiet).run(900)
        install = ["apt-get", "install", "-y", "--no-install-recommends", "chromium"]
        installed, output = Command([*install, "fonts-dejavu-core"], BIN, quiet).run(1800)
        if not installed:
            raise CommandError(f"chromium could not be installed ({last_line(output)}).")
        return
    program = _with_own_fonts(from_apt("chromium", "usr/lib/chromium/chromium"))
    with tempfile.TemporaryDirectory() as profile:
        options = ["--headless", "--no-sandbox", "--disable-background-networking"]
        page = ["--dump-dom", "data:text/html,<input value=text>"]
        works, output = Command([program, *options, f"--user-data-dir={profile}", *page], BIN).run(
            60
        )
    if not works:
        raise CommandError(f"chromium does not run unless it is installed ({last_line(output)}).")
    _link(program)


def _with_own_fonts(program: Path) -> Path:
    """Chromium crashes on a machine without fonts, so show it those that were unpacked with it."""
    folder = program.parent / "with-fonts"
    folder.mkdir(exist_ok=True)
    fonts, script = folder / "fonts.conf", folder / program.name
    fonts.write_text(
        '<fontconfig><dir prefix="relative">../usr/share/fonts</dir><dir>/usr/share/fonts</dir>'
        '<cachedir prefix="xdg">fontconfig</cachedir></fontconfig>'
    )
    command = shlex.join(["env", f"FONTCONFIG_FILE={fonts}", str(program)])
    write_file(script, f'#!/bin/sh\nexec {command} "$@"\n', 0o755)
    return script


def _link(program: Path) -> None:
    (BIN / program.name).unlink(missing_ok=True)
    (BIN / program.name).symlink_to(program)


def main(names: list[str]) -> None:
    special = {"node": node, "helm": helm, "mosquitto": mosquitto, "chromium": chromium}
    for name in names:
        try:
            special.get(name, partial(_unpacked, name))()
        except CommandError as error:
            if name == "node" or os.environ.get("CI") == "true":
                sys.exit(f"smarthome: {error}")
            print(f"WARNING: tests that need {name} will be skipped. {error}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
