"""One headless Chromium, which tests attach to. Starting it costs more than most journeys."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Not a secure context, like the address that a phone on the LAN would use.
LAN_NAME = "smarthome.test"

_FLAGS = [
    "--headless",
    "--no-sandbox",  # It cannot start as root, or in most containers, with one.
    "--remote-debugging-port=0",
    f"--host-resolver-rules=MAP {LAN_NAME} 127.0.0.1, MAP localhost 127.0.0.1, "
    "MAP * ~NOTFOUND, EXCLUDE 127.*",
    "--no-proxy-server",
    "--no-first-run",
    "--no-startup-window",
    "--hide-scrollbars",
    "--password-store=basic",
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-gpu",
    "--disable-features=HttpsUpgrades,Translate,MediaRouter,OptimizationHints,PaintHolding,"
    # Each new window would load these unseen, which takes more CPU than opening the tab.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,"
    "InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess",
]


def find(names=("chromium", "chromium-browser", "google-chrome")):
    """`make setup` may have linked it into the virtualenv."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return next(filter(None, (shutil.which(name, path=folders) for name in names)), None)


@contextlib.contextmanager
def running(program):
    """Yield the address for `connect_over_cdp`."""
    with tempfile.TemporaryDirectory(prefix="chromium-", ignore_cleanup_errors=True) as profile:
        log, announced = Path(profile, "output.log"), Path(profile, "DevToolsActivePort")
        with log.open("w") as output:
            process = subprocess.Popen(
                [program, *_FLAGS, f"--user-data-dir={profile}"],
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            deadline = time.monotonic() + 90
            while not (announced.exists() and len(parts := announced.read_text().split()) == 2):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield "ws://127.0.0.1:{}{}".format(*parts)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
