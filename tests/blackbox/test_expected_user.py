async def test_a_request_for_another_user_does_nothing(me, neighbour):
    theirs, mine = ({"X-Expected-User": each.id} for each in (neighbour, me))
    for path, body in (("/homes", {"name": "Hut"}), ("/auth/logout", None)):
        assert (await me.post(path, body, headers=theirs, status=401))["code"] == "other_user"
    await me.request("GET", "/homes", headers=theirs, status=401)
    assert (await me.request("GET", "/homes", headers=mine))["items"] == []
