"""The scripts in examples/, run as the tutorial says, against a cluster's real brokers."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from support import deployments
from support.programs import Program
from support.waiting import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = [pytest.mark.only_on("cluster"), pytest.mark.timeout(300)]


def node(status, name):
    return next(each for each in status["nodes"] if each["name"] == name)


def amqp_url(status):
    """HAProxy takes AMQP on the brokers' port, at its own address."""
    master = node(status, "broker-master")
    return master["amqp_url"].replace(f"@{master['ip']}:", f"@{node(status, 'haproxy')['ip']}:")


def command(script, *arguments):
    return [sys.executable, EXAMPLES / script, *arguments]


def left_on_the_broker(status):
    """Return the queues and exchanges that are neither the product's nor RabbitMQ's."""
    url, console = urlsplit(amqp_url(status)), status["consoles"][status["active_broker"]]
    with httpx.Client(auth=(url.username, url.password), timeout=20, trust_env=False) as http:
        queues, exchanges = (
            [each["name"] for each in http.get(f"{console}/api/{kind}").raise_for_status().json()]
            for kind in ("queues", "exchanges")
        )
    return [n for n in queues + exchanges if n and not n.startswith(("smarthome.", "amq."))]


async def run(deployment, script, *arguments):
    """Return the lines that a script prints. It must end cleanly and leave nothing behind."""
    status = deployment.status()
    done = subprocess.run(
        command(script, *arguments),
        env=deployments.environment(AMQP_URL=amqp_url(status)),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, "")
    await eventually(lambda: not left_on_the_broker(status))
    return done.stdout.splitlines()


async def test_two_workers_share_the_jobs_and_finish_a_dead_workers_job(deployment):
    first, *rest = await run(deployment, "work_queue.py")
    assert first == "worker-0 took job 1 and died"
    workers, jobs = zip(*(line.split(" finished ") for line in rest), strict=True)
    assert set(workers) == {"worker-1", "worker-2"}
    assert sorted(jobs) == ["job 1 (redelivered)", *(f"job {n}" for n in range(2, 7))]


async def test_each_reply_reaches_the_front_end_and_the_call_that_asked(deployment):
    lines = await run(deployment, "rpc.py")
    assert sorted(re.sub(r"^examples\.\w+\.", "", line) for line in lines) == [
        "reply.queue_192.0.2.11: 3 squared is 9",
        "reply.queue_192.0.2.11: 5 squared is 25",
        "reply.queue_192.0.2.12: 2 squared is 4",
        "reply.queue_192.0.2.12: 4 squared is 16",
    ]


async def test_a_broadcast_reaches_everyone_who_already_listens(deployment):
    assert sorted(await run(deployment, "fanout.py")) == [
        "web-1 set its log level to DEBUG",
        "web-1 set its log level to INFO",
        "web-2 set its log level to DEBUG",
        "web-2 set its log level to INFO",
        "web-3 set its log level to INFO",
    ]


async def test_the_failover_client_also_works_when_nothing_fails(deployment):
    assert (await run(deployment, "failover.py", "3"))[-1] == "3 calls, and the counter is 3"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the native cluster needs Linux")
async def test_each_call_counts_once_across_a_broker_kill(tmp_path):
    with deployments.cluster() as cluster:
        status = cluster.status()
        env = deployments.environment(AMQP_URL=amqp_url(status))
        with Program(command("failover.py", "40"), tmp_path / "output", env) as example:
            await example.wait_for_output("call-3 returned")
            os.kill(node(status, "broker-master")["pid"], signal.SIGKILL)
            await eventually(lambda: example.process.poll() is not None, 90)
        output = example.output()
        assert example.process.returncode == 0, output
        assert re.findall(r"call-(\d+) returned (\d+)", output) == [
            (str(n), str(n)) for n in range(1, 41)
        ]
        assert output.endswith("40 calls, and the counter is 40\n")
        after_the_kill = output.partition("call-3 returned")[2]
        for line in ("client has no answer", "client is connected", "worker is connected"):
            assert line in after_the_kill

        status = cluster.status()
        assert status["active_broker"] == "broker-standby"
        await eventually(lambda: not left_on_the_broker(status))
