"""Generated from the OpenAPI document, so a new route that leaves no audit entry fails here."""

import pytest
from support.fleets import make_batch
from support.routes import destructiveness, every_route
from support.rules import add_scene
from support.seed_building import seed_building
from support.seed_data import PROPERTIES, SWITCH, add_children, seed_home

NOT_AUDITED = {
    # They use the home, and change nothing of how it is set up.
    "POST /devices/{device_id}/commands",
    "DELETE /commands/{command_id}",
    "POST /scenes/{scene_id}/runs",
    "POST /automations/{automation_id}/runs",
    "POST /alerts/{alert_id}/acknowledgement",
    "POST /notifications/read",
    "POST /ntfy-topics/{topic_id}/test",
    "POST /webhooks/{webhook_id}/test",
    # They only read.
    "POST /buildings/{building_id}/statements",
    "POST /device-types/{type_key}/consequences",
    "POST /homes/{home_id}/automation-drafts",
    "POST /homes/{home_id}/condition-checks",
    "POST /homes/{home_id}/exports",
    # What they delete is the account's own.
    "DELETE /device-types/{type_key}",
    "DELETE /queues/{queue_id}",
    "DELETE /queues/{queue_id}/messages",
    "DELETE /tokens/{token_id}",
    "DELETE /sessions/{session_id}",
    # A phone is its person's own.
    "PATCH /push/subscriptions/{subscription_id}",
    "DELETE /push/subscriptions/{subscription_id}",
    "POST /push/subscriptions/{subscription_id}/test",
}


async def real_changes(me, seeded):
    """For the routes whose usual request finds nothing to change."""
    ids, home = seeded.ids, f"/homes/{seeded.home['id']}"
    lamp = await me.add_device(seeded.home)
    socket, [relay] = await add_children(me, seeded.home, "relay")
    broken = await add_scene(me, seeded.home, (lamp, {"on": True}), (relay, {"on": True}))
    await socket.call("describe", child="relay", properties=[SWITCH | {"key": "other"}])
    slots = (await me.get(f"/templates/{ids['template_id']}"))["slots"]
    slot = next(each for each in slots if each["type"] == "lock")
    handover = {"successor_id": ids["staff_id"], "ids": [ids["topic_id"]]}
    batch, _ = await make_batch(me)
    await me.world.log_in(me.email)
    other = next(each for each in await me.items("/sessions") if not each["current"])
    return {
        "DELETE /sessions/{session_id}": {"url": f"/sessions/{other['id']}"},
        "POST /batches/{batch_id}/revoke": {"url": f"/batches/{batch['id']}/revoke"},
        "PATCH /devices/{device_id}": {"json": {"tags": ["new"]}},
        "PATCH /scenes/{scene_id}": {"json": {"name": "Renamed"}},
        "POST /scenes/{scene_id}/repair": {"url": f"/scenes/{broken['id']}/repair"},
        "PATCH /homes/{home_id}/template-link": {"json": {"slots": {slot["id"]: None}}},
        "POST /homes/{home_id}/members/{user_id}/handover": {
            "url": f"{home}/members/{me.id}/handover",
            "json": handover,
        },
        "PUT /device-types/{type_key}": {
            "json": {"name": "More", "properties": [*PROPERTIES, SWITCH | {"key": "more"}]}
        },
    }


@pytest.mark.slow
@pytest.mark.only_on("embedded", "cluster")  # Only these may call a webhook on loopback.
async def test_every_write_in_a_home_or_building_leaves_an_entry_with_its_author(world, me):
    seeded = await seed_home(me)
    keepers = (await seed_building(me, seeded))["building_id"], (await me.get("/fleet"))["id"]
    changes = await real_changes(me, seeded)

    async def newest_entry():
        logs = [await me.get(f"/homes/{e}/audit-log", user_id=me.id, limit=1) for e in keepers]
        return max(log["items"][0]["id"] for log in logs)

    writes = [each for each in await every_route(world) if each.method != "GET"]
    silent = set()
    for route in sorted((each for each in writes if each.names_a_tenant), key=destructiveness):
        if str(route) == "POST /templates/{template_id}/updates":
            await me.post(f"/homes/{seeded.ids['template_id']}/rooms", {"name": "New"})
        before = await newest_entry()
        answer = await me.http.request(**route.request(seeded) | changes.get(str(route), {}))
        assert answer.is_success, f"{route}: {answer.text}"
        if answer.status_code == 202 and "progress" in answer.json():
            await me.until(f"/jobs/{answer.json()['id']}", status="done")
        if await newest_entry() == before:
            silent.add(str(route))
    assert silent == NOT_AUDITED
