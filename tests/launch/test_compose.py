"""What compose.yaml promises, as far as that can be checked without a Docker engine."""

import re
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from smarthome import compose, demo_process
from smarthome.compose import INTERNAL_PORTS, make_secrets
from smarthome.credentials import SecretStore
from smarthome.demo import LockedOut
from smarthome_core.settings import load_settings

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
LONG_RUNNING = sorted(set(SERVICES) - {"load"})


def test_only_haproxy_is_published_and_only_on_this_machine_by_default():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["haproxy"]
    for port in SERVICES["haproxy"]["ports"]:
        assert port.startswith(("127.0.0.1:", "${SMARTHOME_HOST:-127.0.0.1}:"))


@pytest.mark.parametrize("name", LONG_RUNNING)
def test_each_container_is_checked_restarted_and_limited(name):
    service = SERVICES[name]
    assert service["healthcheck"]["test"]
    assert service["restart"] == "unless-stopped"
    assert service["mem_limit"]
    assert service["cap_drop"] == ["ALL"]


@pytest.mark.parametrize("name", ["haproxy", "web", "gateway"])
def test_what_faces_the_internet_cannot_read_the_database_password(name):
    mounts = SERVICES[name]["volumes"]
    sources = [each["source"] if isinstance(each, dict) else each.split(":")[0] for each in mounts]
    assert "bus-secrets" in sources and "secrets" not in sources


@pytest.mark.parametrize("name", ["broker-master", "broker-standby", "postgres"])
def test_images_that_would_start_as_root_do_not(name):
    assert SERVICES[name]["user"] in ("rabbitmq", "postgres")


def test_neither_metrics_nor_the_plain_inside_ports_are_published():
    targets = {int(port.rpartition(":")[2]) for port in SERVICES["haproxy"]["ports"]}
    assert not targets & {INTERNAL_PORTS.port, INTERNAL_PORTS.gateway_port, 9100, 5672}


@pytest.mark.parametrize("name", ["web", "gateway", "worker"])
def test_replicas_have_nothing_that_two_could_not_share(name):
    assert not {"container_name", "hostname", "ports"} & SERVICES[name].keys()


def test_haproxy_holds_9000_sockets_within_its_open_file_limit():
    config = (ROOT / "ops/haproxy.cfg").read_text()
    total = int(re.search(r"MAX_CONNECTIONS-(\d+)", config)[1])
    public = int(re.search(r"MAX_PUBLIC_CONNECTIONS-(\d+)", config)[1])
    assert 9000 < public < total
    assert 2 * total + 400 <= SERVICES["haproxy"]["ulimits"]["nofile"]["hard"] <= 20_000


def test_secrets_are_made_once_and_found_by_the_services(tmp_path, monkeypatch):
    secrets, bus_secrets = SecretStore(tmp_path / "all"), SecretStore(tmp_path / "bus")

    def seen_through(each):
        monkeypatch.setenv("SMARTHOME_SECRETS_DIR", str(each.folder))
        return load_settings()

    make_secrets(secrets, bus_secrets)
    worker, web = seen_through(secrets), seen_through(bus_secrets)
    assert worker.database_url and worker.secret_key and worker.admin_password
    assert web.amqp_url == worker.amqp_url
    assert not (web.database_url or web.secret_key or web.admin_password)

    monkeypatch.delenv("SMARTHOME_SECRETS_DIR")
    make_secrets(secrets, bus_secrets)
    assert seen_through(secrets) == worker


def test_a_demo_that_is_locked_out_says_so_and_does_not_fail_the_start(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("SMARTHOME_HOST", "127.0.0.1")
    monkeypatch.setenv("SMARTHOME_PORT", "8080")
    monkeypatch.setattr(compose, "SECRETS", SecretStore(tmp_path))
    monkeypatch.setattr(compose, "READY_FILE", tmp_path / "ready")
    monkeypatch.setattr(compose, "signal", Mock())
    monkeypatch.setattr(demo_process, "run", Mock(side_effect=LockedOut("The demo is off.")))
    compose.main("demo")
    assert compose.READY_FILE.exists() and compose.signal.pause.called
    assert "The demo is off." in capsys.readouterr().out
