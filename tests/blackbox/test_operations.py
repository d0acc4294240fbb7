import asyncio
import json
import secrets
from urllib.parse import urlsplit

import httpx
import pytest
from support.deployments import smarthome
from support.waiting import eventually

WEB = ["web-1", "web-2", "web-3"]


@pytest.fixture
async def set_level(operator):
    async def set_level(level, target="all"):
        return await operator.put("/admin/log-level", {"level": level, "target": target})

    yield set_level
    await set_level("INFO")


async def levels(operator):
    return {node["name"]: node["log_level"] for node in await operator.items("/admin/nodes")}


async def test_health_and_documentation_are_at_the_root(world):
    visitor = world.visitor()
    for path in ("/healthz", "/readyz", "/openapi.json"):
        response = await visitor.http.get(world.deployment.url + path)
        assert response.status_code == 200 and response.headers["X-Served-By"]


async def test_only_an_operator_may_see_nodes_or_set_levels(me):
    await me.get("/admin/nodes", status=403)
    await me.put("/admin/log-level", {"level": "DEBUG"}, status=403)


async def test_a_level_reaches_its_target_and_no_other(operator, set_level):
    nodes = await operator.items("/admin/nodes")
    for target in ("web", "gateway", "worker"):
        names = sorted(node["name"] for node in nodes if node["role"] == target)
        assert names and (await set_level("ERROR", target))["nodes"] == names
        assert (
            sorted(n for n, level in (await levels(operator)).items() if level == "ERROR") == names
        )
        await set_level("INFO", target)
    refused = await operator.put("/admin/log-level", {"level": "LOUD"}, status=422)
    assert refused["errors"][0]["field"] == "level"


@pytest.mark.only_on("embedded", "cluster")
async def test_the_level_changes_what_is_really_logged(world, operator, set_level, lamp):
    deployment = world.deployment

    async def request():
        """Return the replica that served a request, and what marks it in the log."""
        mark = secrets.token_hex(8)
        return (await operator.http.get(f"/homes/{mark}")).headers["X-Served-By"], mark

    quiet_replica, quiet = await request()
    arguments = ("log-level", "DEBUG", "--target", "web", "--url", deployment.url)
    done = await asyncio.to_thread(smarthome, *arguments, "--token", operator.token)
    assert "web-1" in done.stdout and "gateway-1" not in done.stdout
    replica, loud = await request()
    await eventually(lambda: loud in deployment.log(replica))
    assert quiet not in deployment.log(quiet_replica)

    def gateway_logged_the_lamp():
        lines = [
            line for line in deployment.log(device.served_by).splitlines() if lamp["id"] in line
        ]
        return any(json.loads(line)["logger"].startswith("netty_gateway") for line in lines)

    device = await world.connect(lamp)
    await device.report({"on": True})
    assert not gateway_logged_the_lamp()
    await set_level("DEBUG", "gateway")
    await device.report({"on": False})
    await eventually(gateway_logged_the_lamp)


@pytest.mark.only_on("cluster")
async def test_a_process_that_starts_later_takes_the_level(world, operator, set_level):
    world.deployment.cluster("stop", "web-2")
    try:
        outcome = await set_level("DEBUG", "web")
        assert (outcome["nodes"], outcome["absent"]) == (["web-1", "web-3"], ["web-2"])
    finally:
        world.deployment.cluster("start", "web-2")
    assert (await levels(operator))["web-2"] == "DEBUG"
    mark = secrets.token_hex(8)
    for _ in range(6):
        await operator.get(f"/homes/{mark}", status=404)
    await eventually(lambda: mark in world.deployment.log("web-2"))


@pytest.mark.only_on("cluster")
async def test_a_worker_that_is_stopped_does_not_look_crashed(world, operator):
    world.deployment.cluster("stop", "worker-2")
    try:
        nodes = (await operator.get("/admin/topology"))["nodes"]
    finally:
        world.deployment.cluster("start", "worker-2")
    assert [node["health"] for node in nodes if node["name"] == "worker-2"] == ["stopped"]


@pytest.mark.only_on("cluster")
async def test_the_broker_holds_the_published_topology(world, operator):
    status = world.deployment.status()
    broker = next(node for node in status["nodes"] if node["name"] == status["active_broker"])
    sign_in = urlsplit(broker["amqp_url"])
    async with httpx.AsyncClient(
        auth=(sign_in.username, sign_in.password), trust_env=False
    ) as http:
        pages = {name: await http.get(url) for name, url in status["consoles"].items()}
        assert [page.status_code for page in pages.values()] == [200, 200, 200]
        bindings = (await http.get(f"{status['consoles'][broker['name']]}/api/bindings")).json()
    routes = {(b["source"], b["routing_key"], b["destination"]) for b in bindings if b["source"]}

    front_ends = [n["ip"] for n in status["nodes"] if n["name"].startswith(("web", "gateway"))]
    replies = {route for route in routes if "recive" in route[2]}
    assert len(replies) == 6 and replies == {
        (
            "smarthome.rpc.exchange",
            f"smarthome.rpc.recive.routekey_{ip}",
            f"smarthome.rpc.recive.queue_{ip}",
        )
        for ip in front_ends
    }
    for kind in ("rpc", "telemetry", "jobs"):
        route = ("smarthome.rpc.exchange", f"smarthome.{kind}.routekey", f"smarthome.{kind}.queue")
        assert route in routes
    sources = [source for source, _, _ in routes]
    assert sources.count("smarthome.fanout.exchange") == 5
    assert sources.count("smarthome.netty.fanout.exchange") == 3
    listed = {node["reply_queue"] for node in await operator.items("/admin/nodes")}
    assert {queue for _, _, queue in replies} <= listed


@pytest.mark.only_on("cluster")
async def test_every_replica_and_both_workers_serve_traffic(world, operator, set_level):
    await set_level("DEBUG", "worker")
    responses = [await operator.http.get("/homes") for _ in range(30)]
    assert sorted({response.headers["X-Served-By"] for response in responses}) == WEB
    ids = [response.headers["X-Request-ID"] for response in responses]
    logs = [world.deployment.log(worker) for worker in ("worker-1", "worker-2")]
    assert all(any(request_id in log for request_id in ids) for log in logs)
