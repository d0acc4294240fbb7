"""Runs the two brokers, and the Erlang port mapper through which `rabbitmqctl` finds them."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path

from smarthome.cluster.layout import LOCALHOST, OPS_DIR, Port
from smarthome.cluster.plan import Plan
from smarthome.cluster.processes import Command
from smarthome.cluster.tools import from_conda_forge, on_path
from smarthome.datadir import write_file


@dataclass(frozen=True)
class Installation:
    scripts: Path
    erlang: Path


def find() -> Installation:
    """Use a RabbitMQ 4 on PATH, or fetch one."""
    server, epmd = on_path("rabbitmq-server"), on_path("epmd")
    if server and epmd:
        # A distribution's wrapper switches to its own user, so go to the scripts behind it.
        for script in (server, Path("/usr/lib/rabbitmq/bin/rabbitmq-server")):
            scripts = script.resolve().parent
            if any(scripts.parent.glob("plugins/rabbit-4.*")):
                return Installation(scripts, epmd.parent)
    prefix = from_conda_forge("rabbitmq-server", "4.2")
    return Installation(prefix / "lib/rabbitmq/sbin", prefix / "bin")


def epmd_command(plan: Plan) -> Command:
    """Left to itself, a broker would start a shared port mapper that nothing ever stops."""
    port = str(plan.layout.port(Port.EPMD))
    return Command([find().erlang / "epmd", "-address", LOCALHOST, "-port", port], plan.data_dir)


def server_command(plan: Plan, broker: str) -> Command:
    return _command(plan, broker, "rabbitmq-server", "-noinput")


def control_command(plan: Plan, broker: str, *arguments: str) -> Command:
    return _command(plan, broker, "rabbitmqctl", *arguments)


def _command(plan: Plan, broker: str, script: str, *arguments: str) -> Command:
    installation, layout, home = find(), plan.layout, plan.folder(broker)
    write_file(home / ".erlang.cookie", plan.secrets.ensure("erlang_cookie"), 0o400)
    # A copy, because the broker rewrites this file when a plugin is enabled.
    write_file(home / "enabled_plugins", (OPS_DIR / "enabled_plugins").read_text())
    erlang_port = Port.MASTER_ERLANG if broker == "broker-master" else Port.STANDBY_ERLANG
    env = {
        "PATH": f"{installation.erlang}:{os.environ.get('PATH', os.defpath)}",
        "HOME": str(home),
        "LC_ALL": "C.UTF-8",
        "ERL_EPMD_ADDRESS": LOCALHOST,
        "ERL_EPMD_PORT": str(layout.port(Port.EPMD)),
        "ERL_CRASH_DUMP_SECONDS": "0",
        "RABBITMQ_NODENAME": f"{broker}@localhost",
        "RABBITMQ_DIST_PORT": str(layout.port(erlang_port)),
        "RABBITMQ_CONFIG_FILE": str(OPS_DIR / "rabbitmq.conf"),
        "RABBITMQ_CONFIG_FILES": str(home / "conf.d"),
        "RABBITMQ_ADVANCED_CONFIG_FILE": str(home / "advanced.config"),
        "RABBITMQ_CONF_ENV_FILE": str(OPS_DIR / "rabbitmq-env.conf"),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(home / "enabled_plugins"),
        "RABBITMQ_MNESIA_BASE": str(home / "data"),
        "RABBITMQ_LOG_BASE": str(home),
        # With this the script becomes the broker, in place of a shell that waits for it.
        "RABBITMQ_ALLOW_INPUT": "true",
        "BROKER_NAME": broker,
        "BROKER_HOST": layout.ip(broker),
        "BROKER_PASSWORD": plan.secrets.ensure("broker_password"),
        "AMQP_PORT": str(layout.port(Port.AMQP)),
        "MANAGEMENT_PORT": str(layout.port(Port.MANAGEMENT)),
        "METRICS_PORT": str(layout.port(Port.BROKER_METRICS)),
    }
    return Command([installation.scripts / script, *arguments], home, env)


def is_ready(plan: Plan, broker: str) -> bool:
    """Make the same check as HAProxy: open AMQP, and expect the broker's greeting."""
    address = (plan.layout.ip(broker), plan.layout.port(Port.AMQP))
    try:
        with socket.create_connection(address, timeout=2) as connection:
            connection.sendall(b"AMQP\x00\x00\x09\x01")
            return b"RabbitMQ" in connection.recv(4096)
    except OSError:
        return False
