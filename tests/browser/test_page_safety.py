"""What the app loads, and what a page from elsewhere cannot do with its cookie."""

import asyncio
import contextlib

from playwright.async_api import expect

FIRST_LOAD_BYTES = 70_000

_TRANSFERRED = (
    """() => performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0)"""
)
_OPENS = """url => new Promise((resolve) => {
    const socket = new WebSocket(url);
    socket.onopen = () => resolve(true);
    socket.onclose = () => resolve(false);
})"""
_POST = """([url, options]) => fetch(url, { method: "POST", credentials: "include", ...options })
    .then(() => "sent", () => "blocked")"""


async def test_the_app_is_small_and_it_and_the_docs_load_only_their_own_files(
    world, me, home, lamp, browse
):
    tab = await browse(me, None)
    asked = []
    tab.page.on("request", lambda request: asked.append(request.url))
    policy = (await tab.page.goto("/")).headers["content-security-policy"]
    await expect(tab.role("switch", "Lamp: Power")).to_be_visible()
    transferred = await tab.page.evaluate(_TRANSFERRED)
    print(f"first load: {transferred} bytes")
    assert 10_000 < transferred < FIRST_LOAD_BYTES

    assert (await tab.page.goto("/docs")).headers["content-security-policy"] == policy
    await tab.page.get_by_text("/api/v1/auth/me", exact=True).click()
    await tab.press("Try it out")
    await tab.press("Execute")
    await tab.sees(me.email)
    assert [url for url in asked if not url.startswith((world.deployment.url, "data:"))] == []
    assert tab.errors == []

    assert "default-src 'self'" in policy and "unsafe" not in policy
    tab.allow("Content Security Policy")
    await tab.page.evaluate(
        "document.head.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))"
    )
    assert not await tab.page.evaluate("'ran' in window")


@contextlib.asynccontextmanager
async def another_site():
    """An empty page on another port of this host, to which SameSite makes no difference."""

    async def answer(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Elsewhere")

    with contextlib.closing(await asyncio.start_server(answer, "127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def test_another_site_cannot_use_the_session(world, me, home, browse):
    api = f"{world.deployment.url}/api/v1"
    live = f"ws{api.removeprefix('http')}/homes/{home['id']}/live"
    tab = await browse(me, "/account")
    assert await tab.page.evaluate(_OPENS, live)

    tab.allow("403|CORS|ERR_FAILED")
    async with another_site() as elsewhere:
        await tab.page.goto(elsewhere)
        assert not await tab.page.evaluate(_OPENS, live)
        logout = f"{api}/auth/logout"
        await tab.page.evaluate(_POST, [logout, {"mode": "no-cors"}])
        marked = {"headers": {"X-Requested-With": "app"}}
        assert await tab.page.evaluate(_POST, [logout, marked]) == "blocked"
    assert (await me.get("/auth/me"))["email"] == me.email
