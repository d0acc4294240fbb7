"""The native launcher finds its own processes and addresses, and never anyone else's."""

import signal
import subprocess
import sys

import psutil
import pytest

from smarthome.cluster.layout import Layout, Port, claim_layout
from smarthome.cluster.plan import Plan
from smarthome.cluster.processes import Command, Process, wait_until
from smarthome.host import PublicPorts, listen

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the native cluster needs Linux")


@pytest.fixture
def sleeper(tmp_path):
    process = Process(tmp_path, "sleeper")
    process.start(Command(["sleep", "60"], tmp_path))
    yield process
    process.kill()


def test_a_frozen_process_is_alive_and_a_killed_one_is_not(sleeper):
    pid = sleeper.pid
    sleeper.send(signal.SIGSTOP)
    assert wait_until(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED, 10)
    assert sleeper.pid == pid
    sleeper.kill()
    assert sleeper.pid is None
    assert not psutil.pid_exists(pid)


def test_a_reused_process_id_is_not_signalled(tmp_path):
    with subprocess.Popen(["sleep", "60"]) as stranger:
        (tmp_path / "run").mkdir()
        (tmp_path / "run/web-1.pid").write_text(f"{stranger.pid} an-earlier-boot 1234")
        ours = Process(tmp_path, "web-1")
        ours.kill()
        stranger.terminate()
    assert ours.pid is None
    assert stranger.returncode == -signal.SIGTERM


def test_clusters_that_start_together_get_different_addresses():
    with claim_layout(PublicPorts()) as first, claim_layout(PublicPorts()) as second:
        assert not set(first.endpoints()) & set(second.endpoints())


def test_a_slot_is_taken_while_any_of_its_processes_lives():
    with claim_layout(PublicPorts()) as first:
        survivor = listen(first.ip("postgres"), first.port(Port.POSTGRES))
    with survivor, claim_layout(PublicPorts()) as second:
        assert second != first


def test_the_saved_plan_keeps_settings_but_not_the_operators_password(tmp_path):
    variables = {"SMARTHOME_LOG_LEVEL": "DEBUG", "SMARTHOME_ADMIN_PASSWORD": "chosen"}
    Plan(tmp_path, PublicPorts(port=9000), Layout(3), variables).save()
    kept = {"SMARTHOME_LOG_LEVEL": "DEBUG"}
    assert Plan.load(tmp_path) == Plan(tmp_path, PublicPorts(port=9000), Layout(3), kept)
