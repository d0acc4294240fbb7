from support.stomp_wire import sign_in


async def test_an_owner_purges_and_deletes_a_queue(me, home, browse, screen):
    wire, events = await sign_in(me), f"/queue/home.{home['id']}.heating-controller"
    await wire.send("/queue/jobs", "a", "b")
    await wire.subscribe(events)
    tab = await browse(me, "/account")
    await tab.sees("2 messages · 0 subscribers")
    await tab.check("queues")

    await tab.press("Actions for /queue/jobs")
    await tab.press("Purge")
    await tab.submit("Purge")
    await tab.sees("0 messages · 0 subscribers")
    for destination in ("/queue/jobs", events):
        await tab.press(f"Actions for {destination}")
        await tab.row(destination).get_by_role("button", name="Delete").click()
        await tab.submit("Delete")
    await tab.sees("No queues yet")
    assert await me.items("/queues") == []
