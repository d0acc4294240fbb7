import asyncio

from support.sharing import join

FILE = """name,type,room
Ceiling light,light,Kitchen
Ceiling light,Light,Hall
=Door,Door or window contact,kitchen
Toaster,toaster,Pantry
ceiling LIGHT,light,Hall
,plug,Hall
"""


async def start(me, home, text):
    return await me.post(f"/homes/{home['id']}/imports", {"csv": text}, status=202)


async def test_rooms_of_one_name_are_told_apart_as_in_the_app(me, home):
    path = f"/homes/{home['id']}"
    halls = [(await me.post(f"{path}/rooms", {"name": "Hall"}))["id"] for _ in range(2)]
    await me.job_rows(await start(me, home, "name,type,room\nA,light,Hall\nB,light,Hall (2)\n"))
    assert [each["room_id"] for each in await me.items(f"{path}/devices")] == halls


async def test_each_row_has_a_result_and_a_second_run_adds_nothing(world, me, home):
    job = await start(me, home, FILE)
    rows = await me.job_rows(job)
    assert [(row["line"], row["result"], row["message"][:12]) for row in rows] == [
        ("2", "created", ""),
        ("3", "created", ""),
        ("4", "created", ""),
        ("5", "failed", "The type mus"),
        ("6", "failed", "Line 3 has t"),
        ("7", "failed", "The name is "),
    ]
    report = (await me.get(f"/jobs/{job['id']}"))["report"]
    assert report["counts"] == {"created": 3, "exists": 0, "failed": 3}
    rooms = await me.items(f"/homes/{home['id']}/rooms")
    assert [room["name"] for room in rooms] == ["Kitchen", "Hall"]

    await (await world.connect(rows[2])).report({"open": True})
    assert (rows[2]["name"], (await me.export(home))[0]["device"]) == ("'=Door", "'=Door")
    await (await me.with_scope("read")).get(f"/jobs/{job['id']}/result", status=403)
    await (await join(me, home)).get(f"/jobs/{job['id']}/result", status=403)

    await me.patch(f"/devices/{rows[0]['device_id']}", {"name": "Renamed", "room_id": None})
    again = await me.job_rows(
        await start(me, home, FILE.replace("Toaster,toaster", "Toaster,plug"))
    )
    assert [row["result"] for row in again[:4]] == ["exists", "exists", "exists", "created"]
    assert [(row["device_id"], row["token"]) for row in again[:3]] == [
        (row["device_id"], "") for row in rows[:3]
    ]
    assert len(await me.items(f"/homes/{home['id']}/devices")) == 4


async def test_two_runs_at_once_add_each_device_once(me, home):
    text = "name,type,room\n" + "".join(f"Plug {n},plug,Flat {n % 7}\n" for n in range(90))
    jobs = await asyncio.gather(start(me, home, text), start(me, home, text))
    first, second = [await me.job_rows(job) for job in jobs]
    for one, other in zip(first, second, strict=True):
        assert {one["result"], other["result"]} == {"created", "exists"}
    assert len(first) == len(await me.items(f"/homes/{home['id']}/devices")) == 90
    assert len(await me.items(f"/homes/{home['id']}/rooms")) == 7


async def test_a_file_can_be_the_body_and_a_bad_one_names_its_fault(me, home, lamp):
    path, as_csv = f"/homes/{home['id']}/imports", {"Content-Type": "text/csv"}
    text = "Flat 7;;\r\n\r\nNAME;Type;Notes\r\nLamp;plug;x\r\nTür;contact;\r\n;;\r\n"
    job = await me.post(path, content=text.encode("utf-8-sig"), headers=as_csv, status=202)
    assert [row["result"] for row in await me.job_rows(job)] == ["failed", "created"]
    assert (await me.get(f"/jobs/{job['id']}"))["report"]["problems"] == [
        "These columns were not used: Notes.",
        "Line 4: A device of the type light has this name and room.",
    ]
    for content, cause in ((text.encode("cp1252"), "Line 5 is not UTF-8"), (b"a\0b", "NUL")):
        problem = await me.post(path, content=content, headers=as_csv, status=422)
        assert problem["errors"][0]["field"] == "csv" and cause in problem["detail"]
