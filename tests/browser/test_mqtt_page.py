from playwright.async_api import expect
from support.mqtt_wire import announce_switch, connect


async def test_the_shown_password_brings_a_device_and_locks_are_chosen(
    world, me, home, browse, screen
):
    locked = {"key": "locked", "kind": "boolean", "writable": True}  # With no `max_ttl_s`.
    await me.post("/device-types", {"key": "bolt", "name": "Bolt", "properties": [locked]})
    lock = await me.add_device(home, "bolt", "Front door")
    tab = await browse(me, f"/homes/{home['id']}")
    await tab.press("Add device")
    await tab.field("MQTT devices").check()
    await tab.submit("Add", {"Name": "Broker"})
    password = await tab.front.locator(".field:has(> :text-is('Password')) code").inner_text()
    await tab.front.get_by_text("Zigbee2MQTT", exact=True).click()
    await tab.sees(f'password: "{password}"')
    if screen == "phone":  # Only among the slow tests, since a check takes a second or more.
        await tab.check("mqtt-credentials")

    fan = await connect(world, {"token": password}, "<i>esp</i>")
    await announce_switch(fan, "fan")
    await fan.publish("fan/state", "nonsense")
    await fan.publish("other/topic", "<b>x</b>" * 50, retain=True)
    erase = {"name": "Erase", "cmd_t": "rf/erase", "dev": {"ids": "rf", "name": "Receiver"}}
    await fan.publish("homeassistant/switch/rf/config", erase)
    await tab.press("Done")
    await expect(tab.role("link", "Receiver")).to_be_visible()
    await expect(
        tab.page.locator("li.device", has_text="Receiver").get_by_role("switch")
    ).to_have_count(0)
    await tab.follow("Broker")
    await expect(tab.role("link", "fan")).to_be_visible()
    await expect(tab.role("list", "Clients")).to_contain_text("<i>esp</i>")
    await expect(tab.role("list", "Problems")).to_contain_text("fan/state")
    for text in ("<b>x</b>", "retained", "the first 300 of 400 bytes", "not understood"):
        await expect(tab.row("other/topic")).to_contain_text(text)

    for name in ("Show this home to Home Assistant", "Include Front door"):
        await expect(tab.role("switch", name)).not_to_be_checked()
        await tab.role("switch", name).click()
        await expect(tab.role("switch", name)).to_be_checked()
    status = await me.get(f"/devices/{tab.page.url.rpartition('/')[2]}/mqtt")
    assert status["export"] == {"enabled": True, "lock_ids": [lock["id"]]}
    await tab.check("mqtt-page")
