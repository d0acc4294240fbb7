"""Deployments under test, started through the `smarthome` command."""

import contextlib
import itertools
import json
import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx

SMARTHOME = [sys.executable, "-m", "smarthome"]
SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
OPERATOR_EMAIL = "operator@example.com"
PORTS_PER_BLOCK = 4


def environment(**variables):
    """This process's environment without its own SMARTHOME_* settings."""
    return {k: v for k, v in os.environ.items() if not k.startswith("SMARTHOME_")} | variables


def smarthome(*arguments, env=None, check=True, timeout=200):
    done = subprocess.run(
        [*SMARTHOME, *map(str, arguments)],
        env=environment(**(env or {})),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def own_share(ports):
    """This pytest worker's part of a range, shuffled."""
    count = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    share = ports[number % count :: count]
    return random.SystemRandom().sample(share, len(share))


# A port looks free until its server has started, so no two callers may be given the same.
# These lie below those of clusters, `PublicPorts.any_free` and the kernel.
_PORT_BLOCKS = itertools.cycle(own_share(range(16_000, 21_000, PORTS_PER_BLOCK)))


def free_ports(count=PORTS_PER_BLOCK):
    """Return the first of `count` free ports in a row, which are at most a block."""
    while True:
        first = next(_PORT_BLOCKS)
        with contextlib.ExitStack() as held, contextlib.suppress(OSError):
            for port in range(first, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


def port_flags(first):
    """The options that put a deployment on the ports that `free_ports()` found."""
    return ["--port", str(first), "--stomp-port", str(first + 2), "--mqtt-port", str(first + 3)]


@dataclass
class Deployment:
    kind: str  # "embedded", "cluster", or "external" for --url
    url: str
    gateway_url: str
    stomp_address: tuple[str, int]
    mqtt_address: tuple[str, int]
    operator: tuple[str, str] | None
    data_dir: Path | None = None

    def cluster(self, *arguments):
        return smarthome("cluster", *arguments, "--data-dir", self.data_dir).stdout

    def status(self):
        return json.loads(self.cluster("status", "--json"))

    def log(self, node):
        """What a node has logged. The embedded deployment's nodes share one log."""
        name = f"logs/{node}.log" if self.kind == "cluster" else "output.log"
        return (self.data_dir / name).read_text()


def _plan(kind, data_dir, variables):
    port = free_ports()
    operator = (OPERATOR_EMAIL, secrets.token_hex(12))
    deployment = Deployment(
        kind,
        f"http://127.0.0.1:{port}",
        f"ws://127.0.0.1:{port + 1}",
        ("127.0.0.1", port + 2),
        ("127.0.0.1", port + 3),
        operator,
        Path(data_dir),
    )
    flags = [*port_flags(port), "--data-dir", str(data_dir)]
    env = {"SMARTHOME_ADMIN_EMAIL": operator[0], "SMARTHOME_ADMIN_PASSWORD": operator[1]}
    return deployment, flags, env | (variables or {})


@contextlib.contextmanager
def _folder(data_dir):
    if data_dir:
        Path(data_dir).mkdir(parents=True, exist_ok=True)
        yield data_dir
    else:
        # Not pytest's folder: PostgreSQL runs as another user, who could not enter that.
        with tempfile.TemporaryDirectory(prefix="smarthome-test-") as folder:
            yield folder


@contextlib.contextmanager
def embedded(*extra_flags, variables=None, data_dir=None, command=SMARTHOME):
    """`smarthome up`. With an earlier run's `data_dir`, the operator is still that run's."""
    with _folder(data_dir) as folder:
        deployment, flags, env = _plan("embedded", folder, variables)
        with (Path(folder) / "output.log").open("w") as output:
            process = subprocess.Popen(
                [*command, "up", *flags, *extra_flags],
                env=environment(SMARTHOME_LOG_FORMAT="json", PYTHONUNBUFFERED="1") | env,
                cwd=folder,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        try:
            deadline = time.monotonic() + 90
            while "smarthome is ready" not in deployment.log("all"):
                assert process.poll() is None and time.monotonic() < deadline, deployment.log("all")
                time.sleep(0.05)
            yield deployment
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@contextlib.contextmanager
def cluster(*extra_flags, variables=None, data_dir=None):
    with _folder(data_dir) as folder:
        deployment, flags, env = _plan("cluster", folder, variables)
        try:
            smarthome("cluster", "up", *flags, *extra_flags, env=env)
            yield deployment
        finally:
            smarthome("cluster", "down", "--data-dir", folder, check=False)


def external(url):
    """A running deployment. Tests that need an operator read SMARTHOME_ADMIN_*, or skip."""
    url = url.rstrip("/")
    password = os.environ.get("SMARTHOME_ADMIN_PASSWORD")
    email = os.environ.get("SMARTHOME_ADMIN_EMAIL", "admin@example.com")
    meta = httpx.get(f"{url}/api/v1/meta").raise_for_status().json()
    return Deployment(
        "external",
        url,
        meta["gateway_url"],
        (urlsplit(url).hostname, int(os.environ.get("SMARTHOME_STOMP_PORT", 61613))),
        (meta["mqtt"]["host"], meta["mqtt"]["plain_port"] or meta["mqtt"]["port"]),
        (email, password) if password else None,
    )
