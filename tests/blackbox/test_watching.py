import asyncio
import json
import re
from urllib.parse import urlsplit

import httpx
import pytest
from support.people import PASSWORD
from support.sockets import DeviceSocket, Peer
from support.waiting import eventually


@pytest.fixture
async def debug_logs(world, operator):
    """Returns what each process has logged, at the most talkative level."""
    deployment = world.deployment
    on_cluster = deployment.kind == "cluster"
    nodes = [node["name"] for node in deployment.status()["nodes"]] if on_cluster else ["all"]
    await operator.put("/admin/log-level", {"level": "DEBUG"})
    yield lambda: {node: deployment.log(node) for node in nodes}
    await operator.put("/admin/log-level", {"level": "INFO"})


def entries_with(logs, text):
    lines = (line for log in logs.values() for line in log.splitlines(keepends=True))
    return [json.loads(line) for line in lines if text in line and line.endswith("\n")]


@pytest.mark.only_on("embedded", "cluster")
async def test_one_request_id_reaches_from_the_balancer_to_the_gateway(world, me, lamp, debug_logs):
    await world.connect(lamp)
    response = await me.http.post(
        f"/devices/{lamp['id']}/commands",
        json={"set": {"on": True}, "wait_s": 4},
        headers={"X-Request-ID": "chosen-by-the-client"},
    )
    request_id = response.headers["X-Request-ID"]
    assert request_id != "chosen-by-the-client"
    expected = {"frontend_api", "backend_worker", "netty_gateway"}
    if world.deployment.kind == "cluster":
        expected.add("haproxy")

    def nodes_that_logged():
        entries = entries_with(debug_logs(), request_id)
        assert all(entry["request_id"] == request_id for entry in entries)
        return {entry.get("logger", entry["node"]).partition(".")[0] for entry in entries}

    await eventually(lambda: nodes_that_logged() == expected)


async def stomp_sign_in(world, email, passcode):
    reader, writer = await asyncio.open_connection(*world.deployment.stomp_address)
    world.cleanup.callback(writer.close)
    headers = f"accept-version:1.2\nhost:/\nlogin:{email}\npasscode:{passcode}"
    writer.write(f"CONNECT\n{headers}\n\n\0".encode())
    return (await reader.readline()).decode().strip()


@pytest.mark.only_on("embedded", "cluster")
async def test_no_secret_is_logged_at_debug(world, operator, debug_logs):
    deployment, visitor = world.deployment, world.visitor()
    me, wrong = await world.register(), "wrong-but-nearly-right"
    home, program = await me.add_home(), await me.with_scope("admin")
    lamp, shelly = await me.add_device(home), await me.add_device(home, "shelly")
    link = await me.post(f"/homes/{home['id']}/invitations", {"role": "viewer"})
    hook = await me.post(
        f"/homes/{home['id']}/webhooks",
        {"name": "Never called", "url": "http://127.0.0.1/hook?key=part-of-the-address"},
    )

    await visitor.post("/auth/login", {"email": me.email, "password": wrong}, status=401)
    await visitor.post("/auth/login", {"email": wrong, "password": [wrong]}, status=422)
    await visitor.post("/invitations/preview", {"token": link["token"]})
    await world.visitor(wrong).get("/homes", status=401)
    await visitor.get("/homes", token=me.token, status=401)
    await me.watch(home)
    await world.open(Peer, f"{deployment.gateway_url}/shelly?token={shelly['token']}", None)
    url = f"{deployment.gateway_url}/device?token={lamp['token']}"
    await (await world.open(DeviceSocket, url, None, True)).report({"on": True})
    await me.command(lamp, {"on": False}, wait_s=4)
    assert await stomp_sign_in(world, me.email, program.token) == "CONNECTED"
    assert await stomp_sign_in(world, me.email, wrong) == "ERROR"
    rotated = await me.post(f"/devices/{lamp['id']}/token")
    change = {"current_password": PASSWORD, "new_password": "the-second-password"}
    await me.post("/auth/password", change)
    reset = await operator.http.post(f"/admin/users/{me.id}/password-reset")
    await eventually(lambda: len(entries_with(debug_logs(), reset.headers["X-Request-ID"])) >= 2)

    generated = (deployment.data_dir / "secrets").iterdir()
    hidden = [
        *(each["token"] for each in (lamp, shelly, link, rotated)),
        *(person.token for person in (me, program, operator)),
        *(path.read_text() for path in generated if "email" not in path.name),
        *change.values(),
        *(wrong, hook["secret"], "part-of-the-address", reset.json()["password"]),
        deployment.operator[1],
    ]
    for node, log in debug_logs().items():
        assert not [secret for secret in hidden if secret in log], node


async def test_the_public_ports_show_no_metrics(world):
    gateway = urlsplit(world.deployment.gateway_url.replace("ws", "http", 1))
    for root in (world.deployment.url, f"{gateway.scheme}://{gateway.netloc}"):
        assert "# HELP" not in (await world.visitor().http.get(f"{root}/metrics")).text


@pytest.mark.only_on("cluster")
async def test_every_process_has_metrics_that_follow_its_work(world, me, lamp):
    status = world.deployment.status()

    async def scrape():
        async with httpx.AsyncClient(trust_env=False, timeout=20) as http:
            return {
                node["name"]: (await http.get(node["metrics_url"])).raise_for_status().text
                for node in status["nodes"]
                if node["name"] != "postgres"
            }

    def total(pages, series):
        found = re.findall(rf"^{re.escape(series)} (\S+)$", "".join(pages.values()), re.MULTILINE)
        return sum(map(float, found))

    before = await scrape()
    device = await world.connect(lamp)
    command = await me.command(lamp, {"on": True})
    await me.until(f"/commands/{command['id']}", status="confirmed")
    after = await scrape()

    for series in (
        'smarthome_request_seconds_count{route="send_command"}',
        'smarthome_responses_total{status="202"}',
        'smarthome_rpc_seconds_count{operation="SendCommand"}',
        'smarthome_commands_total{outcome="confirmed"}',
        'smarthome_queue_age_seconds_count{queue="smarthome.telemetry.queue"}',
    ):
        assert total(after, series) > total(before, series), series
    assert total(after, f'smarthome_connections{{node="{device.served_by}",role="gateway"}}') >= 1
    for name, page in after.items():
        if name.startswith(("web", "gateway", "worker")):
            assert f'smarthome_broker{{broker="{status["active_broker"]}",node="{name}"}} 1' in page
    assert 'smarthome_queue_depth{queue="smarthome.rpc.queue"}' in after["worker-1"]
    assert "haproxy_process_current_connections" in after["haproxy"]
    assert "rabbitmq_alarms_memory_used_watermark" in after["broker-standby"]
