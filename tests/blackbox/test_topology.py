import pytest
from support.waiting import eventually


async def test_only_an_operator_may_see_the_topology(me):
    await me.get("/admin/topology", status=403)


async def test_the_topology_names_the_living_nodes_and_one_active_broker(operator):
    topology = await operator.get("/admin/topology")
    living = {node["name"] for node in topology["nodes"] if node["health"] == "up"}
    assert living == {node["name"] for node in await operator.items("/admin/nodes")}
    [active] = [broker for broker in topology["brokers"] if broker["active"]]
    assert active["health"] == "up"
    assert set(topology["queues"]) == {f"smarthome.{k}.queue" for k in ("rpc", "telemetry", "jobs")}


@pytest.mark.only_on("embedded")
async def test_the_embedded_deployment_claims_no_part_that_it_lacks(operator):
    topology = await operator.get("/admin/topology")
    assert topology["balancer"] is None and topology["database"]["engine"] == "SQLite"
    assert [broker["name"] for broker in topology["brokers"]] == ["embedded"]


@pytest.mark.only_on("cluster", "external")
async def test_the_full_deployment_shows_its_idle_broker_too(operator):
    if (await operator.get("/admin/topology"))["balancer"] is None:
        pytest.skip("This deployment is an embedded one.")

    async def brokers():
        topology = await operator.get("/admin/topology")
        return topology["balancer"]["health"] == "up" and topology["brokers"]

    health = {broker["name"]: broker["health"] for broker in await eventually(brokers)}
    assert health == {"broker-master": "up", "broker-standby": "up"}
