"""Chromium never meets a push service: it is handed ours, and then what that one has decrypted."""

import json

import pytest
from playwright.async_api import expect
from support.chromium import LAN_NAME
from support.people import PASSWORD
from support.push_service import SUBSCRIPTIONS, new_phone
from support.waiting import eventually

OUR_SERVICE = """(address) => {
    const made = {
        ...address,
        toJSON: () => address,
        unsubscribe: async () => localStorage.removeItem("subscribed with"),
    };
    PushManager.prototype.getSubscription = async () =>
        localStorage.getItem("subscribed with") ? made : null;
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
        if (localStorage.getItem("no internet")) throw new DOMException("", "AbortError");
        localStorage.setItem("subscribed with", applicationServerKey);
        return made;
    };
}"""
SHOWN = """async () => (await registration.getNotifications())
    .map(({ title, body, actions }) => ({ title, body, actions: actions.map((a) => a.title) }))"""
# A browser opens a window only for a real tap, so this returns the address that it was asked for.
TAP = """async (action) => {
    let opened, handled;
    clients.openWindow = async (url) => void (opened = url);
    const [notification] = await registration.getNotifications();
    const event = new NotificationEvent("notificationclick", { notification, action });
    event.waitUntil = (promise) => (handled = promise);
    dispatchEvent(event);
    await handled;
    return opened;
}"""
MOVE = """async (address) => {
    let handled;
    PushManager.prototype.subscribe = async () => ({ toJSON: () => address });
    const event = new ExtendableEvent("pushsubscriptionchange");
    event.waitUntil = (promise) => (handled = promise);
    dispatchEvent(event);
    await handled;
}"""
IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Safari/604.1"


async def turn_on(browse, person, phone):
    tab = await browse(person, None, service_workers="allow", permissions=["notifications"])
    await tab.page.context.add_init_script(f"({OUR_SERVICE})({json.dumps(phone.address)})")
    await tab.page.goto("/account")
    await tab.press("Notify this phone")
    await tab.fill({"Name": "Pocket", "Send": "Important and urgent"})
    await tab.check("notify-this-phone")
    await tab.submit("Turn on")
    await expect(tab.row("Pocket")).to_contain_text("Important and urgent")
    return tab


async def receive(tab, payload):
    """Have the service worker get a push message. Return it, once it shows the notification."""
    [worker] = await eventually(lambda: tab.page.context.service_workers)
    tools, found = await tab.page.context.new_cdp_session(tab.page), []
    tools.on("ServiceWorker.workerRegistrationUpdated", lambda e: found.extend(e["registrations"]))
    await tools.send("ServiceWorker.enable")
    await eventually(lambda: found)
    to = {"origin": found[0]["scopeURL"], "registrationId": found[0]["registrationId"]}
    # Chromium drops a notification that is listed while it is still being shown.
    await worker.evaluate("""() => {
        const show = ServiceWorkerRegistration.prototype.showNotification;
        self.shown = new Promise((done) => {
            registration.showNotification = (...all) => show.apply(registration, all).then(done);
        });
    }""")
    await tools.send("ServiceWorker.deliverPushMessage", to | {"data": json.dumps(payload)})
    await worker.evaluate("shown")
    return worker


@pytest.mark.slow
async def test_an_alarm_reaches_the_phone_and_is_acknowledged_there(
    world, me, home, browse, screen
):
    phone, sensor = await new_phone(me), await me.add_device(home, "leak_sensor", "Sink")
    tab = await turn_on(browse, me, phone)
    assert await tab.page.evaluate("localStorage['subscribed with']") == phone.public_key
    await tab.check("this-phone")

    await (await world.connect(sensor)).report({"leak": True})
    payload = (await phone.next()).payload
    worker = await receive(tab, payload)
    [shown] = await worker.evaluate(SHOWN)
    assert shown["title"] == "Home: leak alarm"
    assert shown["actions"] == ["Acknowledge", "Show device"]
    await tab.page.goto(await worker.evaluate(TAP, ""))
    await expect(tab.row("leak alarm")).to_have_attribute("aria-current", "true")
    await tab.check("opened-alert")

    await receive(tab, payload)
    assert (await worker.evaluate(TAP, "device")).endswith(f"/devices/{sensor['id']}")
    await receive(tab, payload)
    assert await worker.evaluate(TAP, "acknowledge") is None
    assert (await me.items("/alerts"))[0]["acknowledged_by"]["id"] == me.id


@pytest.mark.slow
async def test_it_follows_its_owner_through_signing_out_and_in(world, me, home, browse):
    phone, elsewhere = await new_phone(me), await world.log_in(me.email)
    tab = await turn_on(browse, me, phone)
    tab.allow("status of 401")
    phone.service.statuses = [403]
    await tab.press("Test Pocket")
    await tab.sees("The server answered 403.")
    await tab.press("More for Pocket")
    await tab.press("Edit")
    await tab.submit("Save", {"Send": "Everything"})
    await tab.press("Sign out")
    await expect(tab.field("Password")).to_be_visible()
    assert await elsewhere.items(SUBSCRIPTIONS) == []

    acknowledge = {"alert_id": home["id"], "user_id": me.id}
    worker = await receive(tab, (await phone.next()).payload | {"acknowledge": acknowledge})
    await worker.evaluate(TAP, "acknowledge")
    [again] = await worker.evaluate(SHOWN)
    assert again["body"].startswith("Could not acknowledge it from here") and not again["actions"]

    await tab.fill({"Email": me.email, "Password": PASSWORD})
    await tab.press("Sign in")
    await tab.sees("This phone gets notifications again.")
    await expect(tab.row("Pocket")).to_contain_text("Everything")

    [again] = await elsewhere.items(SUBSCRIPTIONS)
    await elsewhere.delete(f"{SUBSCRIPTIONS}/{again['id']}")
    await tab.page.reload()
    await tab.sees("This phone no longer gets notifications.")
    assert await elsewhere.items(SUBSCRIPTIONS) == []
    await tab.page.goto(f"/homes/{home['id']}")
    await tab.sees("This phone gets no alarms")
    await tab.check("push-stopped")

    await tab.follow("Turn them on")
    await tab.press("Notify this phone")
    await tab.submit("Turn on")
    await tab.press("More for Computer")
    await tab.press("Turn off")
    await tab.submit("Turn off")
    await expect(tab.role("button", "Notify this phone")).to_be_visible()
    assert await tab.page.evaluate("localStorage['subscribed with']") is None
    await tab.page.goto(f"/homes/{home['id']}")
    await tab.sees("Nothing here yet")
    await expect(tab.page.locator(".notice")).to_have_count(0)


@pytest.mark.slow
async def test_it_says_so_when_someone_else_has_ended_it_by_signing_in(me, home, neighbour, browse):
    tab = await turn_on(browse, me, await new_phone(me))
    tab.will_lose_session()

    async def change_to(person):
        await tab.press("Sign out")
        await tab.fill({"Email": person.email, "Password": PASSWORD})
        await tab.press("Sign in")
        await expect(tab.role("button", "Notify this phone")).to_be_visible()

    await neighbour.add_home("Next door")
    await change_to(neighbour)
    await tab.press("Notify this phone")
    await tab.submit("Turn on")
    await change_to(me)
    await tab.page.goto(f"/homes/{home['id']}")
    await tab.sees("This phone gets no alarms")
    await tab.press("leave them off")
    await expect(tab.page.locator(".notice")).to_have_count(0)


@pytest.mark.slow
async def test_it_follows_a_new_address_and_is_not_given_up_for_a_bad_moment(me, home, browse):
    first, second = await new_phone(me), await new_phone(me)
    tab = await turn_on(browse, me, first)
    [worker] = await eventually(lambda: tab.page.context.service_workers)
    await worker.evaluate(MOVE, second.address)
    await tab.press("Test Pocket")
    assert (await second.next()).payload["title"] == "Test" and not first.service.requests

    await me.add_home("Cottage")
    await tab.page.evaluate(
        "delete localStorage['subscribed with']; localStorage['no internet'] = 1"
    )
    await tab.page.reload()
    await tab.sees("This phone may get no notifications.")
    await expect(tab.row("Pocket")).to_contain_text("Left out: Cottage")
    await tab.check("home-left-out")

    await tab.page.evaluate("delete localStorage['no internet']")
    async with tab.page.expect_response(lambda answer: answer.request.method == "POST"):
        await tab.page.reload()
    await tab.press("Test Pocket")
    assert (await first.next()).payload["title"] == "Test"
    assert [each["min_priority"] for each in await me.items(SUBSCRIPTIONS)] == ["high"]


@pytest.mark.slow
async def test_the_page_says_why_push_cannot_work(world, me, home, browse):
    on_the_lan = world.deployment.url.replace("127.0.0.1", LAN_NAME)
    denied = "Object.defineProperty(Notification, 'permission', { value: 'denied' })"
    for reason, script, options in (
        ("Notifications need HTTPS", "", {"url": on_the_lan}),
        ("Add to Home Screen", "delete window.PushManager", {"user_agent": IPHONE}),
        ("This browser cannot get notifications", "delete window.PushManager", {}),
        ("Notifications are blocked", denied, {}),
    ):
        tab = await browse(me, None, **options)
        await tab.page.add_init_script(script or ";")
        await tab.page.goto(f"/homes/{home['id']}/alerts")
        await tab.follow("Notify this phone")
        await tab.sees(reason)
        await tab.check("no-push")
        await expect(tab.role("button", "Notify this phone")).to_have_count(0)
