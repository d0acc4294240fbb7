"""The operator's certificate, at the HAProxy of a real cluster and in `smarthome up`."""

import asyncio
import json
import os
import re
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from unittest import mock

import httpx
import pytest
from aiomqtt import Client, MqttCodeError, MqttError
from support import deployments
from support.deployments import smarthome
from support.people import PASSWORD
from support.waiting import eventually
from websockets.asyncio.client import connect

from smarthome.certificate import Certificate, checked_certificate
from smarthome.errors import CommandError
from smarthome.host import PublicPorts
from smarthome_core.settings import Settings

# Larger than every buffer on the way.
IMAGE = os.urandom(600_000)


def make_certificate(folder, names="IP:127.0.0.1"):
    """Makes cert.pem and key.pem, and returns the file that holds both."""
    folder.mkdir(exist_ok=True)
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    command = ["openssl", *request.split(), "-addext", f"subjectAltName={names}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    both = folder / "site.pem"
    both.write_text((folder / "cert.pem").read_text() + (folder / "key.pem").read_text())
    return both


def trusting(pem):
    return ssl.create_default_context(cafile=pem.with_name("cert.pem"))


def client_of(deployment, pem):
    url = f"{deployment.url.replace('http', 'https')}/api/v1"
    return httpx.AsyncClient(base_url=url, verify=trusting(pem), trust_env=False, timeout=20)


@pytest.fixture
def pem(tmp_path):
    return make_certificate(tmp_path)


def test_a_wrong_file_is_named_with_what_to_do(pem):
    assert checked_certificate(pem) == pem
    with pytest.raises(CommandError, match=r"cert\.pem must hold .* private key"):
        checked_certificate(pem.with_name("cert.pem"))
    with pytest.raises(CommandError, match=r"cannot read .*missing\.pem"):
        checked_certificate(pem.with_name("missing.pem"))
    with pytest.raises(CommandError, match=r"cannot read .*missing\.key"):
        Certificate(pem, pem.with_name("missing.key"))
    with pytest.raises(CommandError, match=r"cert\.pem its unencrypted private key"):
        Certificate(pem, pem.with_name("cert.pem"))


def test_a_host_that_the_certificate_is_not_for_is_warned_of(tmp_path):
    certificate = Certificate(make_certificate(tmp_path, "IP:::1,DNS:Pi.local,DNS:*.example.com"))
    assert not any(map(certificate.warning, ("pi.local", "home.example.com", "0::1")))
    for host in ("example.com", "a.b.example.com", "127.0.0.1"):
        assert f"pi.local, *.example.com, ::1, so browsers will refuse it at {host}." in (
            certificate.warning(host)
        )


def test_an_expired_certificate_is_warned_of(pem):
    certificate = Certificate(pem)
    assert certificate.warning("127.0.0.1") is None
    with mock.patch("smarthome.certificate.datetime") as clock:
        clock.now.return_value = datetime.now(UTC) + timedelta(days=365)
        assert re.match(r"The certificate expired on \d{4}-", certificate.warning("127.0.0.1"))


@pytest.mark.parametrize(
    ("has_proxy", "plain_devices", "devices", "mqtt"),
    [
        (True, False, "wss://pi.local:8080/device", "pi.local:1884 (TLS)"),
        (True, True, "wss://pi.local:8080/device", "pi.local:1884 (TLS)"),
        (False, False, "wss://pi.local:8081/device", "pi.local:1884 (TLS)"),
        (False, True, "ws://pi.local:8081/device", "pi.local:1884"),
    ],
)
def test_devices_are_given_the_port_that_serves_them(has_proxy, plain_devices, devices, mqtt):
    settings = Settings(
        public_url="https://pi.local:8080", tls_certificate="site.pem", plain_devices=plain_devices
    )
    rows = PublicPorts(mqtt_port=1884).rows(settings, has_proxy=has_proxy)
    assert (rows["Devices"], rows["MQTT"]) == (devices, mqtt)
    assert rows["STOMP"] == mqtt.replace("1884", "61613")


@pytest.mark.slow
@pytest.mark.timeout(400)
@pytest.mark.skipif(sys.platform != "linux", reason="the native cluster needs Linux")
async def test_every_port_speaks_tls_and_nothing_else_but_the_plain_one_for_mqtt(pem):
    plain_port = deployments.free_ports(1)
    variables = {
        "SMARTHOME_TLS_CERTIFICATE": str(pem),
        "SMARTHOME_MQTT_PLAIN_PORT": str(plain_port),
    }
    with deployments.cluster("--demo", variables=variables) as deployment:
        gateway_url = deployment.status()["url"].replace("https", "wss")
        headers = await check_every_port(deployment, pem, gateway_url, plain_port)
        assert headers["Strict-Transport-Security"]
        assert "SMARTHOME_MQTT_PLAIN_PORT" in deployment.log("haproxy")


@pytest.mark.slow
async def test_one_process_speaks_tls_to_all_and_to_its_own_demo_and_commands(pem):
    plain_port = deployments.free_ports(1)
    variables = {"SMARTHOME_MQTT_PLAIN_PORT": str(plain_port)}
    with deployments.embedded(
        "--demo", "--tls-certificate", pem, variables=variables
    ) as deployment:
        url = deployment.url.replace("http", "https")
        gateway_url = deployment.gateway_url.replace("ws", "wss")
        await check_every_port(deployment, pem, gateway_url, plain_port)

        shown = smarthome("credentials", "--json", "--data-dir", deployment.data_dir).stdout
        demo = json.loads(shown)["demo"]
        async with client_of(deployment, pem) as http:
            await http.post(
                "/auth/login", json={"email": demo["user"], "password": demo["password"]}
            )
            [home] = (await http.get("/homes")).json()["items"]
            devices = (await http.get(f"/homes/{home['id']}/devices")).json()["items"]
        assert {"light", "mqtt"} <= {each["type"] for each in devices if each["online"]}

        email, password = deployment.operator
        operator = {"SMARTHOME_ADMIN_EMAIL": email, "SMARTHOME_ADMIN_PASSWORD": password}
        trust = {"SSL_CERT_FILE": str(pem.with_name("cert.pem"))}
        done = smarthome("log-level", "info", "--url", url, env=operator | trust)
        assert "web-1" in done.stdout
        for address, advice in ((url, "SSL_CERT_FILE"), (deployment.url, "its https:// address")):
            refused = smarthome("log-level", "info", "--url", address, env=operator, check=False)
            assert advice in refused.stderr
        log = deployment.log("all")
        assert f"{gateway_url}/device" in log
        assert not re.search('Warning: The|"level": ?"error"|demo_', log), log


@pytest.mark.slow
async def test_a_household_keeps_its_devices_plain_and_renews_without_a_restart(pem, tmp_path):
    certificate, key = pem.with_name("cert.pem"), pem.with_name("key.pem")
    flags = ["--tls-certificate", certificate, "--tls-key", key, "--plain-devices"]
    renewed = make_certificate(tmp_path / "renewed")
    with deployments.embedded(*flags) as deployment:
        async with client_of(deployment, pem) as http:
            _, lamp, _ = await sign_up(http)
            meta = (await http.get("/meta")).json()
        assert (meta["gateway_url"], meta["mqtt"]["tls"]) == (deployment.gateway_url, False)
        async with connect(
            f"{meta['gateway_url']}/device?token={lamp['token']}", proxy=None
        ) as lit:
            assert json.loads(await lit.recv())["params"]["device_id"] == lamp["id"]

            earlier = client_of(deployment, pem)
            renewed.with_name("cert.pem").rename(certificate)
            await eventually(lambda: "kept the earlier certificate" in deployment.log("all"))
            async with earlier:
                assert (await earlier.get("/meta")).is_success
            renewed.with_name("key.pem").rename(key)
            await eventually(lambda: "took the renewed certificate" in deployment.log("all"))
            async with client_of(deployment, pem) as http:
                assert (await http.get("/meta")).is_success
            await (await lit.ping())


async def sign_up(http):
    """Return the answer to it, and a new home's lamp and MQTT sign-in."""
    account = {"email": "me@example.com", "password": PASSWORD}
    session = await http.post("/auth/register", json=account)
    assert "Secure" in session.headers["Set-Cookie"]
    http.headers["Authorization"] = f"Bearer {session.json()['token']}"
    home = (await http.post("/homes", json={"name": "Home"})).json()
    lamp, broker = [
        (await http.post(f"/homes/{home['id']}/devices", json={"name": kind, "type": kind})).json()
        for kind in ("light", "mqtt")
    ]
    return session, lamp, broker["mqtt"]


async def check_every_port(deployment, pem, gateway_url, plain_port):
    """Return the headers of an answer."""
    trust = trusting(pem)
    async with client_of(deployment, pem) as http:
        session, lamp, broker = await sign_up(http)
        meta = (await http.get("/meta")).json()
        for plain in (deployment.url, deployment.gateway_url.replace("ws", "http")):
            with pytest.raises(httpx.TransportError):
                await http.get(f"{plain}/healthz")

        image = (await http.post("/device-types/light/firmware?version=2", content=IMAGE)).json()
        devices_port = deployment.gateway_url.replace("ws", "https")
        assert (
            await http.get(f"{devices_port}/api/v1/firmware/{image['id']}/image")
        ).content == IMAGE

    assert meta["gateway_url"] == gateway_url
    address = f"{gateway_url}/device?token={lamp['token']}"
    async with connect(address, ssl=trust, proxy=None) as device:
        assert json.loads(await device.recv())["params"]["device_id"] == lamp["id"]

    reader, writer = await asyncio.open_connection(*deployment.stomp_address, ssl=trust)
    sign_in = f"login:me@example.com\npasscode:{session.json()['token']}"
    writer.write(f"CONNECT\naccept-version:1.2\nhost:/\n{sign_in}\n\n\0".encode())
    assert await reader.readline() == b"CONNECTED\n"
    writer.write(b"DISCONNECT\nreceipt:bye\n\n\0")
    assert b"receipt-id:bye" in await asyncio.wait_for(reader.read(), 10)
    writer.close()

    host, port = deployment.mqtt_address
    assert meta["mqtt"] == {"host": host, "port": port, "tls": True, "plain_port": plain_port}
    await check_mqtt(pem, broker, plain_port, websocket_port=httpx.URL(gateway_url).port)
    return session.headers


async def check_mqtt(pem, broker, plain_port, websocket_port):
    def client(port, **options):
        login = {name: broker[name] for name in ("username", "password")}
        return Client(broker["host"], port, **login, **options)

    # All that Tasmota offers on an ESP32.
    trust = trusting(pem)
    trust.maximum_version = ssl.TLSVersion.TLSv1_2
    trust.set_ciphers("ECDHE-RSA-AES128-GCM-SHA256")
    websocket = {"transport": "websockets", "websocket_path": "/mqtt", "tls_context": trust}
    async with client(broker["port"], tls_context=trust) as subscriber:
        await subscriber.subscribe("greeting")
        for publisher in (client(plain_port), client(websocket_port, **websocket)):
            async with publisher:
                await publisher.publish("greeting", "hello", qos=1)
            assert (await asyncio.wait_for(anext(subscriber.messages), 10)).payload == b"hello"
    with pytest.raises(MqttError):
        async with client(broker["port"], timeout=2):
            pass
    with pytest.raises(MqttCodeError, match=r"code:13[45]"):  # A refusal still arrives.
        async with Client(
            broker["host"], broker["port"], password="wrong", username="x", tls_context=trust
        ):
            pass
