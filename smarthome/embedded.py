"""The embedded deployment: the three services in one event loop, on a broker in memory."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

from smarthome.certificate import Certificate, context_for_own_ports
from smarthome.credentials import DEMO_EMAIL, SecretStore, resident_rows, sign_in_rows, table
from smarthome.datadir import locked
from smarthome.errors import CommandError
from smarthome.host import PublicPorts, raise_open_file_limit
from smarthome_core.handover import Handover
from smarthome_core.logs import configure_logging, get_logger
from smarthome_core.node import Node
from smarthome_core.settings import Settings

DATABASE_FILE = "smarthome.db"
DEMO_WAIT_S = 60

log = get_logger(__name__)


def run(
    settings: Settings,
    data_dir: Path,
    ports: PublicPorts,
    *,
    tls_key: Path | None = None,
    demo: bool,
    demo_building: bool = False,
) -> None:
    """Serve until SIGINT or SIGTERM, then drain."""
    path = settings.tls_certificate
    certificate = Certificate(path, tls_key) if path else None
    ports = ports.with_default_mqtt_port()
    ports.require_free()
    with locked(data_dir):
        secrets = SecretStore.of(data_dir)
        settings = _embedded_settings(settings, data_dir, ports)
        configure_logging(settings)
        raise_open_file_limit()
        if sys.platform == "win32":
            from asyncio import run as run_loop
        else:
            from uvloop import run as run_loop
        # The runner turns the first Ctrl-C into a cancellation, and a second into an exit.
        with suppress(KeyboardInterrupt, asyncio.CancelledError):
            run_loop(
                _serve(
                    settings, ports, secrets, certificate, demo=demo, demo_building=demo_building
                )
            )


def _embedded_settings(settings: Settings, data_dir: Path, ports: PublicPorts) -> Settings:
    secrets, database = SecretStore.of(data_dir), data_dir / DATABASE_FILE
    if secrets.get("admin_email") is None or not (settings.database_url or database.exists()):
        secrets.choose_operator(settings.admin_email, password_given=bool(settings.admin_password))
    update: dict[str, object] = {
        "listen_host": ports.host,
        "http_port": ports.port,
        "gateway_port": ports.gateway_port,
        "stomp_port": ports.stomp_port,
        "mqtt_port": ports.mqtt_port or 0,
        "database_url": settings.database_url or SecretStr(f"sqlite:///{database}"),
    }
    if sys.stderr.isatty() and "log_format" not in settings.model_fields_set:
        update["log_format"] = "console"
    return secrets.fill_settings(settings).model_copy(update=update)


async def _serve(
    settings: Settings,
    ports: PublicPorts,
    secrets: SecretStore,
    certificate: Certificate | None,
    *,
    demo: bool,
    demo_building: bool,
) -> None:
    _cancel_on_sigterm()
    async with AsyncExitStack() as stack:
        nodes = await stack.enter_async_context(_services(settings, certificate))
        if certificate:
            stack.callback(asyncio.create_task(certificate.follow_renewals()).cancel)
        if demo or demo_building:
            password = secrets.ensure("demo_password")
            await stack.enter_async_context(
                _demo(settings, ports, password, with_building=demo_building)
            )
        rows = _address_rows(settings, ports, certificate) | sign_in_rows(secrets)
        rows |= resident_rows(demo_building) | {"Data": secrets.folder.parent}
        print(f"\nsmarthome is ready. Ctrl-C stops it.\n{table(rows)}\n", flush=True)
        await asyncio.wait([node.fatal for node in nodes], return_when=asyncio.FIRST_COMPLETED)
        _raise_if_failed(nodes)


def _address_rows(
    settings: Settings, ports: PublicPorts, certificate: Certificate | None
) -> dict[str, object]:
    """With a certificate, the address shown is one that it is for."""
    if not certificate:
        return ports.rows(settings, has_proxy=False)
    if not certificate.covers(ports.host):
        names = [name for name in certificate.names if "*" not in name]
        ports = replace(ports, host=next(iter(names), ports.host))
    rows = ports.rows(settings, has_proxy=False)
    app = urlsplit(str(rows["App"]))
    if app.scheme != "https":
        rows["Warning"] = "SMARTHOME_PUBLIC_URL must now begin with https://, or links will fail."
    elif warning := certificate.warning(app.hostname or ""):
        rows["Warning"] = warning
    return rows


def _raise_if_failed(nodes: list[Node]) -> None:
    for node in nodes:
        if node.fatal.done():
            raise CommandError(node.fatal.result())


def _cancel_on_sigterm() -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None

    def stop() -> None:
        if not task.cancelling():  # a repeated signal must not cut the drain short
            task.cancel()

    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stop))


@asynccontextmanager
async def _services(
    settings: Settings, certificate: Certificate | None
) -> AsyncIterator[list[Node]]:
    """Start the worker first and stop it last, so that the others can drain through it."""
    from backend_worker import service as worker
    from frontend_api import service as web
    from netty_gateway import service as gateway
    from smarthome_core.bus.memory import MemoryBroker

    broker, handover, nodes = MemoryBroker(), Handover(), []
    tls = certificate.context if certificate else None
    device_tls = tls if settings.devices_use_tls else None
    run_gateway = partial(gateway.running, handover=handover, tls=device_tls)
    async with AsyncExitStack() as stack:
        # The web replica comes last: once its /readyz answers, devices can connect too.
        for running, name, ip, monitor_port in (
            (worker.running, "worker-1", "127.0.0.31", settings.monitor_port),
            (run_gateway, "gateway-1", "127.0.0.21", None),
            (partial(web.running, handover=handover, tls=tls), "web-1", "127.0.0.11", None),
        ):
            own = settings.model_copy(
                update={"node_name": name, "node_ip": ip, "monitor_port": monitor_port}
            )
            node = await stack.enter_async_context(running(own, broker.transport()))
            nodes.append(node)
            ready = asyncio.create_task(node.ready.wait())
            stack.callback(ready.cancel)
            outcomes: list[asyncio.Future[Any]] = [ready, node.fatal]
            await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
            _raise_if_failed(nodes)
        yield nodes


@asynccontextmanager
async def _demo(
    settings: Settings, ports: PublicPorts, password: str, *, with_building: bool
) -> AsyncIterator[None]:
    """Run the demo beside the services. Its failure is logged and does not stop them."""
    from smarthome.demo import run_demo

    startup_over = asyncio.Event()
    has_tls = settings.tls_certificate is not None
    url = ports.url.replace("http", "https" if has_tls else "http", 1)
    gateway_url = ports.gateway_url.replace("ws", "wss" if settings.devices_use_tls else "ws", 1)

    async def run_and_log_failure() -> None:
        try:
            await run_demo(
                url,
                gateway_url,
                DEMO_EMAIL,
                password,
                startup_over.set,
                with_building=with_building,
                tls=context_for_own_ports() if has_tls else None,
            )
        except Exception:
            log.exception("demo_stopped")
            startup_over.set()

    task = asyncio.create_task(run_and_log_failure())
    try:
        try:
            await asyncio.wait_for(startup_over.wait(), DEMO_WAIT_S)
        except TimeoutError:
            log.warning("demo_not_ready", waited_s=DEMO_WAIT_S)
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
