"""What the launchers say when they cannot start, and what they keep between starts."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from support.deployments import port_flags
from whitebox.ports import free_public_ports

from smarthome.cluster.processes import wait_until
from smarthome.credentials import SecretStore

SMARTHOME = [sys.executable, "-m", "smarthome"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the native cluster needs Linux")


def environment(**variables):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("SMARTHOME_")}
    return clean | variables


def smarthome(*arguments, **variables):
    command = [*SMARTHOME, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**variables), capture_output=True, text=True, timeout=60
    )


def options(ports, data_dir):
    return [*port_flags(ports.port), f"--data-dir={data_dir}"]


def assert_one_line(done, *words):
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert all(word in done.stderr for word in words), done.stderr


@contextmanager
def embedded(data_dir, output, **variables):
    ports = free_public_ports()
    command = [*SMARTHOME, "up", *options(ports, data_dir)]
    with (
        output.open("w") as file,
        subprocess.Popen(command, env=environment(**variables), stdout=file) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or "ready" in output.read_text(), 60)
            assert ports.url in output.read_text()
            yield ports.url
        finally:
            process.terminate()
    assert process.returncode == 0


def can_sign_in(url, email, password):
    body = {"email": email, "password": password}
    return httpx.post(f"{url}/api/v1/auth/login", json=body, trust_env=False).status_code == 200


@pytest.mark.parametrize(
    ("command", "taken", "option"),
    [
        ("up", "port", "--port"),
        ("up", "stomp_port", "--stomp-port"),
        ("up", "mqtt_port", "--mqtt-port"),
        pytest.param("cluster up", "gateway_port", "--port", marks=linux_only),
    ],
)
def test_a_taken_port_gets_one_line(tmp_path, command, taken, option):
    ports = free_public_ports()
    with socket.create_server(("127.0.0.1", getattr(ports, taken))):
        done = smarthome(*command.split(), *options(ports, tmp_path))
    assert_one_line(done, str(getattr(ports, taken)), option)


def test_a_bad_setting_is_named(tmp_path):
    done = smarthome("up", "--data-dir", tmp_path, SMARTHOME_LOG_LEVEL="loud")
    assert_one_line(done, "SMARTHOME_LOG_LEVEL", "DEBUG")


@linux_only
def test_a_missing_program_gets_one_line(monkeypatch):
    from smarthome.cluster import haproxy
    from smarthome.errors import CommandError

    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    with pytest.raises(CommandError, match="haproxy is missing"):
        haproxy.find()


@pytest.mark.parametrize("command", ["credentials", pytest.param("cluster down", marks=linux_only)])
def test_a_folder_that_was_never_started_is_named(tmp_path, command):
    assert_one_line(smarthome(*command.split(), "--data-dir", tmp_path), str(tmp_path), "up`")


@pytest.mark.slow
def test_the_generated_sign_in_is_shown_and_outlives_a_restart(tmp_path):
    data, output = tmp_path / "my home", tmp_path / "output"
    with embedded(data, output):
        second = smarthome("up", *options(free_public_ports(), data))
        assert_one_line(second, "Another smarthome", "--data-dir")
    operator = json.loads(smarthome("credentials", "--json", "--data-dir", data).stdout)["operator"]
    assert operator["password"] in output.read_text()
    assert data.stat().st_mode & 0o077 == 0
    with embedded(data, output) as url:
        assert can_sign_in(url, operator["user"], operator["password"])


def test_a_chosen_password_is_neither_shown_nor_stored(tmp_path):
    data, output, password = tmp_path / "data", tmp_path / "output", "chosen by the operator"
    chosen = {"SMARTHOME_ADMIN_EMAIL": "ada@example.com", "SMARTHOME_ADMIN_PASSWORD": password}
    with embedded(data, output, **chosen) as url:
        assert can_sign_in(url, "ada@example.com", password)
    files = [output, *(path for path in data.rglob("*") if path.is_file())]
    assert not [path for path in files if password.encode() in path.read_bytes()]
    shown = json.loads(smarthome("credentials", "--json", "--data-dir", data).stdout)
    assert shown == {"operator": {"user": "ada@example.com", "password": None}}


@pytest.mark.slow
def test_the_only_operator_gets_back_in_with_a_reset(tmp_path):
    data, output = tmp_path / "data", tmp_path / "output"

    def stored():
        operator = SecretStore.of(data).sign_ins()["operator"]
        return operator.user, operator.password

    with embedded(data, output) as url:
        forgotten = stored()
        for _ in range(10):
            can_sign_in(url, forgotten[0], "was it this one?")
        done = smarthome("reset-password", "--data-dir", data)
        assert stored()[1] in done.stdout
        assert can_sign_in(url, *stored()) and not can_sign_in(url, *forgotten)
    assert_one_line(smarthome("reset-password", "x@example.com", "--data-dir", data), "x@example")


@linux_only
def test_a_cluster_does_not_start_empty_beside_a_household_s_data(tmp_path):
    (tmp_path / "smarthome.db").touch()
    done = smarthome("cluster", "up", *options(free_public_ports(), tmp_path))
    assert_one_line(done, "--data-dir", "smarthome restore")
