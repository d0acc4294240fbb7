"""Which port MQTT gets, and what people and devices are told of it."""

import socket
from dataclasses import replace

import pytest
from starlette.requests import HTTPConnection
from support.deployments import free_ports
from whitebox.ports import free_public_ports

from frontend_api.mqtt_address import mqtt_address
from smarthome import host
from smarthome.errors import CommandError
from smarthome.host import PublicPorts
from smarthome_core.settings import Settings

TLS = {"tls_certificate": "site.pem"}


@pytest.fixture
def default_port(monkeypatch):
    monkeypatch.setattr(host, "DEFAULT_MQTT_PORT", free_ports(1))
    return host.DEFAULT_MQTT_PORT


def test_a_free_default_is_taken_and_named(default_port):
    ports = PublicPorts().with_default_mqtt_port()
    assert ports.rows(Settings())["MQTT"] == f"127.0.0.1:{default_port}"


def test_a_taken_default_is_left_with_a_notice(default_port):
    with socket.create_server(("127.0.0.1", default_port)):
        ports = replace(free_public_ports(), mqtt_port=None).with_default_mqtt_port()
        ports.require_free()
    assert f"/mqtt, because port {default_port} is in use" in ports.rows(Settings())["MQTT"]


def test_the_default_yields_to_our_other_ports_and_to_a_zero(default_port):
    assert not PublicPorts(stomp_port=default_port).with_default_mqtt_port().mqtt_port
    ports = PublicPorts(mqtt_port=0).with_default_mqtt_port()
    assert ports.rows(Settings())["MQTT"] == "only ws://127.0.0.1:8081/mqtt"


@pytest.mark.parametrize("name", ["stomp_port", "mqtt_port", "mqtt_plain_port"])
def test_one_port_for_two_things_is_refused(name):
    ports = free_public_ports()
    with pytest.raises(CommandError, match=f"Port {ports.gateway_port} is for the gateway"):
        replace(ports, **{name: ports.gateway_port}).require_free()


def test_a_plain_port_comes_with_a_warning():
    rows = PublicPorts(mqtt_port=8883, mqtt_plain_port=1883).rows(Settings(**TLS))
    assert rows["MQTT"] == "127.0.0.1:8883 (TLS)"
    assert rows["MQTT without TLS"].startswith("127.0.0.1:1883  Warning")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {}),
        ({"mqtt_port": 0}, {"port": None}),
        ({"public_mqtt_port": 0}, {"port": None}),
        ({"public_mqtt_port": 8883}, {"port": 8883}),
        ({"public_url": "https://app.test"}, {"host": "app.test"}),
        ({"public_url": "https://app.test", "gateway_url": "ws://[::1]:81"}, {"host": "::1"}),
        (TLS | {"mqtt_plain_port": 1883}, {"tls": True, "plain_port": 1883}),
    ],
)
def test_the_address_that_devices_are_given(settings, expected):
    scope = {"type": "http", "path": "/", "headers": [(b"host", b"home.test:8080")]}
    address = mqtt_address(Settings(**settings), HTTPConnection(scope))
    usual = {"host": "home.test", "port": 1884, "tls": False, "plain_port": None}
    assert address.model_dump() == usual | expected
