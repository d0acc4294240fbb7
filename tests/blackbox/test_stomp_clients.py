"""The clients that people use, and the manual's examples."""

import asyncio
import json
import os
import queue
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import stomp
from stomp.adapter.ws import WSStompConnection
from support.waiting import TIMEOUT_S

ROOT = Path(__file__).parents[2]
NODE = ("node", "--input-type=module", "--eval")


class Inbox(stomp.ConnectionListener):
    def __init__(self):
        self.messages, self.receipts = queue.Queue(), queue.Queue()
        self.on_message, self.on_receipt = self.messages.put, self.receipts.put

    def message(self):
        return self.messages.get(timeout=TIMEOUT_S)


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "WebSocket"])
async def test_stomp_py(me, deployment, version):
    if version == "WebSocket":
        gateway = urlsplit(deployment.gateway_url)
        client = WSStompConnection([(gateway.hostname, gateway.port)], ws_path="/stomp")
    else:
        kind = getattr(stomp, f"Connection{version.replace('.', '')}")
        client = kind([deployment.stomp_address])
    client.set_listener("inbox", inbox := Inbox())

    def named(message):
        if version == "1.1":
            return message.headers["message-id"], message.headers["subscription"]
        return [message.headers["message-id" if version == "1.0" else "ack"]]

    client.connect(me.email, me.token, wait=True)
    client.subscribe("/queue/jobs", id="jobs", ack="client")
    client.subscribe("/topic/news", id="news")
    aborted, committed = client.begin(), client.begin()
    client.send("/queue/jobs", "never", transaction=aborted)
    client.send("/queue/jobs", "grüße\0!", headers={"time": "12:30"}, transaction=committed)
    client.abort(aborted)
    client.commit(committed)
    job = inbox.message()
    assert (job.body, job.headers["time"]) == ("grüße\0!", "12:30")
    if version != "1.0":
        client.nack(*named(job))
        job = inbox.message()
        assert job.headers["redelivered"] == "true"
    client.ack(*named(job), receipt="acknowledged")
    assert inbox.receipts.get(timeout=TIMEOUT_S).headers["receipt-id"] == "acknowledged"
    client.send("/topic/news", "hello")
    assert inbox.message().body == "hello"
    client.disconnect()
    assert [each["messages"] for each in await me.items("/queues")] == [0]


async def run(*command, **variables):
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=ROOT / "frontend_api" / "web",  # Where the JavaScript packages are.
        env=os.environ | variables,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), TIMEOUT_S)
    finally:
        if process.returncode is None:
            process.kill()
    assert process.returncode == 0
    return json.loads(output)


async def test_stompjs(me, deployment):
    script = Path(__file__).with_name("stompjs_journey.js").read_text()
    url = f"{deployment.gateway_url}/stomp"
    assert await run(*NODE, script, URL=url, EMAIL=me.email, TOKEN=me.token) == "passed"
    assert [each["messages"] for each in await me.items("/queues")] == [0]


@pytest.mark.parametrize("language", ["python", "js"])
async def test_the_manuals_example(me, world, lamp, language):
    manual, deployment = (ROOT / "docs" / "integrator" / "stomp.md").read_text(), world.deployment
    [example] = re.findall(rf"```{language}\n(.*?)```", manual, re.DOTALL)
    example = example.replace('("localhost", 61613)', repr(deployment.stomp_address))
    example = example.replace("ws://localhost:8081", deployment.gateway_url)
    await world.connect(lamp)
    program, token = NODE if language == "js" else (sys.executable, "-c"), me.token
    reply = await run(*program, example, EMAIL=me.email, TOKEN=token, DEVICE_ID=lamp["id"])
    assert reply["status"] == "confirmed"
    assert (await me.get(f"/devices/{lamp['id']}"))["state"] == {"on": True}
