"""What a manager is told about a template's jobs, and before a deletion or a removal."""

import pytest
from support.buildings import add_flat
from support.receivers import add_webhook, receiving
from support.sharing import join, member_path
from support.templates import add_template, apply, furnished, link_of, named, set_night, told

pytestmark = pytest.mark.slow


async def run(person, template, csv):
    job = await person.post(f"/templates/{template['id']}/homes", {"csv": csv}, status=202)
    rows = await person.job_rows(job)
    return rows, (await person.get(f"/jobs/{job['id']}"))["report"]


async def test_a_job_names_the_rules_that_it_left_out_and_serials_that_are_taken(me):
    show = await furnished(me)
    template = await add_template(me, show.building, show.home)
    with receiving() as receiver:
        hook = await add_webhook(me, show.building, receiver.url, "Office")
    rule = (await named(me, template, "automations"))["Shut off"]
    actions = [*rule["actions"], {"type": "webhook", "webhook_id": hook["id"]}]
    await me.patch(f"/automations/{rule['id']}", {"actions": actions})
    await me.delete(f"/webhooks/{hook['id']}")

    rows, report = await run(me, template, "name,Valve serial,Floor\nA,v-1,1\nB,V-2,1\nC,V-2,2")
    left_out = (
        "“Shut off” was left out. It uses a webhook that was deleted. "
        "Correct the automation in the template, then apply that."
    )
    assert rows[0]["message"] == left_out
    assert report["problems"] == [left_out, "Line 4, C: The serial number V-2 is also on line 3."]
    assert report["notes"] == ["These columns were not used: Floor."]

    _, report = await run(me, template, "name,Valve serial\nB,V-2\nD,V-1")
    assert report["counts"] == {"created": 0, "exists": 1, "failed": 1}
    assert report["problems"] == ["Line 3, D: The serial number V-1 is already in A."]


async def test_a_slots_device_keeps_its_name_and_an_apply_is_logged_once_for_each_change(me):
    show = await furnished(me)
    template = await add_template(me, show.building, show.home, link=True)
    flat = await add_flat(me, show.building, "Old flat", timezone=show.home["timezone"])
    bath = await me.post(f"/homes/{flat['id']}/rooms", {"name": "Bath"})
    stopcock = await me.add_device(flat, "plug", "Stopcock", room_id=bath["id"])
    slots = {(await named(me, template, "devices"))["Valve"]["id"]: stopcock["id"]}
    await me.post(link_of(flat), {"template_id": template["id"], "slots": slots}, status=201)
    assert "Valve" not in await told(me, flat)

    await set_night(me, template, at="23:00")
    log = f"/homes/{show.building['id']}/audit-log"
    before = len(await me.items(log))
    await apply(me, template)
    assert [(e["home_name"], e["action"]) for e in (await me.items(log))[:-before]] == [
        ("Standard flat", "applied"),
        ("Show flat", "changed"),
    ]
    assert "Stopcock" in await named(me, flat, "devices")
    assert (await me.get(f"/homes/{template['id']}/consequences"))["items"] == []


async def test_removing_staff_warns_of_the_tokens_that_only_they_were_given(me):
    show = await furnished(me)
    other = await join(me, show.building, "owner")
    path = f"{member_path(show.building, other)}/consequences"
    template = await add_template(other, show.building, show.home)
    assert (await me.get(path))["items"] == []
    await run(other, template, "name\nA\nB")
    for change in ({}, {"role": "viewer"}):
        [warning] = (await me.get(path, **change))["items"]
        assert "that only they were given: 8." in warning["detail"]
    assert (await me.get(path, role="member"))["items"] == []
