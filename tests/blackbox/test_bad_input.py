import asyncio
import json

JSON = {"Content-Type": "application/json"}


async def test_a_bad_body_names_its_field_and_stores_nothing(me):
    for body, status, field in [
        (b'{"name": ', 400, "body"),
        (b"[]", 422, "body"),
        (b"{}", 422, "name"),
        (b'{"name": 5}', 422, "name"),
        (b'{"name": "  "}', 422, "name"),
        (rb'{"name": "a\u0000b"}', 422, "name"),
        (rb'{"name": "\ud800"}', 422, "name"),
        (b'{"name": "%s"}' % (b"x" * 101), 422, "name"),
        (b'{"name": "a", "timezone": "Mars/Olympus"}', 422, "timezone"),
        (b'{"name": "a", "latitude": NaN}', 422, "latitude"),
        (b'{"name": "a", "latitude": 91}', 422, "latitude"),
        (b'{"name": "a", "nmae": "b"}', 422, "nmae"),
    ]:
        problem = await me.post("/homes", content=body, headers=JSON, status=status)
        assert [error["field"] for error in problem["errors"]] == [field], body
    assert await me.items("/homes") == []


async def test_what_cannot_be_read_at_all_is_refused_clearly(me):
    async def in_chunks():
        for _ in range(20):
            yield b" " * 2**16

    for body in (b'{"name": "%s"}' % (b"x" * 2**20), in_chunks()):
        assert (await me.post("/homes", content=body, headers=JSON, status=413))[
            "code"
        ] == "too_large"
    await me.post("/homes", content=b"\xff\xfe\xfd", headers=JSON, status=400)
    await me.post("/homes", content=b"[" * 50_000, headers=JSON, status=400)
    assert "Content-Type" in (await me.post("/homes", data={"name": "a"}, status=400))["detail"]
    for path in ("/homes/%00", "/homes/a.b", f"/devices/{'a' * 500}", "/nothing"):
        assert (await me.get(path, status=404))["code"] == "not_found"
    assert await me.items("/homes") == []


async def test_a_bad_command_harms_no_other_in_its_batch(world, me, home):
    lamps = [await me.add_device(home) for _ in range(7)]
    plug = await me.add_device(home, "plug")
    bad = [
        (lamps[0], {"set": {"brightness": 101}}, "set.brightness"),
        (lamps[0], {"set": {"brightness": True}}, "set.brightness"),
        (lamps[0], {"set": {"brightness": float("inf")}}, "set.brightness"),
        (lamps[0], {"set": {"on": "true"}}, "set.on"),
        (lamps[0], {"set": {"on": None}}, "set.on"),
        (lamps[0], {"set": {"colour": 1}}, "set.colour"),
        (lamps[0], {"set": {}}, "set"),
        (lamps[0], {"set": {"on": True}, "wait_s": 5}, "wait_s"),
        (plug, {"set": {"power": 5}}, "set.power"),
    ]

    async def refused(device, body, field):
        path = f"/devices/{device['id']}/commands"
        problem = await me.post(path, content=json.dumps(body), headers=JSON, status=422)
        assert problem["errors"][0]["field"] == field

    good = [me.command(lamp, {"on": True}) for lamp in lamps[1:]]
    await asyncio.gather(*good, *(refused(*case) for case in bad))
    counts = [len(await me.items(f"/devices/{each['id']}/commands")) for each in (*lamps, plug)]
    assert counts == [0, 1, 1, 1, 1, 1, 1, 0]


async def test_a_bad_report_harms_neither_its_neighbours_nor_the_connection(world, me, sensor):
    device = await world.connect(sensor)
    bad = [
        ({"humidity": 101}, "state.humidity"),
        ({"co2": float("nan")}, "state.co2"),
        ({"co2": 10**40}, "state.co2"),
        ({"co2": "400"}, "state.co2"),
        ({"co2": [1]}, "state.co2"),
        ({"radon": 1}, "state.radon"),
        ({}, "state"),
    ]
    sent = []
    for number, (state, field) in enumerate(bad):
        sent.append((await device.start("report", state=state), field))
        sent.append((await device.start("report", state={"co2": 400 + number}), None))
    for request_id, field in sent:
        response = await device.expect(id=request_id)
        if field is None:
            assert response["result"] == {}
        else:
            assert field in response["error"]["message"]
            assert response["error"]["data"]["retry"] is False
    assert await me.history(sensor, "co2") == [400 + number for number in range(len(bad))]


async def test_what_is_no_report_gets_a_json_rpc_error(world, lamp):
    device = await world.connect(lamp)
    for text, code in [
        ("{", -32700),
        (b"\xff", -32700),
        ("[" * 5000, -32700),
        ("[]", -32600),
        ('{"id": {}, "method": "report"}', -32600),
        ('{"id": "a", "method": "dance"}', -32601),
        ('{"id": "a", "method": "report", "params": []}', -32602),
        (json.dumps({"id": "a", "method": "report", "padding": "x" * 600_000}), -32000),
    ]:
        await device.socket.send(text)
        response = await device.expect(lambda message: "error" in message)
        assert response["error"]["code"] == code, text[:50]
    await device.report({"on": True}, a_field_from_the_future=1)


async def test_a_huge_frame_ends_only_its_own_connection(world, lamp, sensor):
    rude, polite = await world.connect(lamp), await world.connect(sensor)
    rude.socket.transport.write(b"\x81\xff" + (2**30).to_bytes(8) + bytes(4))
    assert await rude.closed() == 1009
    await polite.report({"co2": 500})
