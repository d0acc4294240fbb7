"""Uploading firmware images, and downloading them as their maker or as a device."""

import asyncio
import contextlib
import hashlib
import random
from urllib.parse import urlsplit

import httpx
import pytest
from support.firmware import bearer, downloader, image_url, upload
from support.fleets import claim, make_batch, release
from support.seed_data import SWITCH
from support.sharing import join
from support.waiting import eventually

MIB = 2**20
CHUNK = 256 * 2**10
CONTENT = random.Random(1).randbytes(MIB + CHUNK + 17)


@pytest.fixture
async def valve(me, home):
    await me.post("/device-types", {"key": "valve", "name": "Valve", "properties": [SWITCH]})
    return await me.add_device(home, "valve")


@pytest.fixture
async def http():
    async with downloader() as client:
        yield client


@contextlib.asynccontextmanager
async def raw_connection(url):
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    with contextlib.closing(writer):
        yield reader, writer


async def used_bytes(person):
    return (await person.get("/fleet/storage"))["used_bytes"]


async def test_a_device_downloads_an_image_whole_or_in_ranges(world, me, valve, http):
    image = await upload(me, "valve", '1.1 "ß"', CONTENT, notes="One\nTwo", signature="c2ln+/=")
    size, sha256 = len(CONTENT), hashlib.sha256(CONTENT).hexdigest()
    expected = {"type": "valve", "version": '1.1 "ß"', "notes": "One\nTwo", "signature": "c2ln+/="}
    assert image.items() >= (expected | {"size": size, "sha256": sha256}).items()
    assert await me.get(f"/firmware/{image['id']}") == image
    assert await me.items("/device-types/valve/firmware") == await me.items("/firmware") == [image]
    assert await me.items("/device-types/light/firmware") == []
    assert await used_bytes(me) == size

    mine = await me.http.get(f"/firmware/{image['id']}/image")
    assert mine.content == CONTENT
    assert mine.headers["content-disposition"] == 'attachment; filename="valve-1.1____.bin"'

    async def fetch(wanted, **more):
        headers = bearer(valve["token"]) | {"Range": wanted} | more
        return await http.get(image_url(world, image), headers=headers)

    for wanted, start, stop in (
        ("0-0", 0, 1),
        (f"{CHUNK - 1}-{CHUNK}", CHUNK - 1, CHUNK + 1),
        ("1000-", 1000, size),
        ("-20", size - 20, size),
        (f"{MIB}-{10**20}", MIB, size),
    ):
        part = await fetch(f"bytes={wanted}", **{"If-Range": f'"{sha256}"'})
        assert (part.status_code, part.content) == (206, CONTENT[start:stop])
        assert part.headers["content-range"] == f"bytes {start}-{stop - 1}/{size}"
    for wanted in (f"bytes={size}-", "bytes=-0"):
        beyond = await fetch(wanted)
        assert (beyond.status_code, beyond.headers["content-range"]) == (416, f"bytes */{size}")
    ignored = [await fetch(each) for each in ("bytes=5-1", "bytes=0-1,5-6", "lines=1-2", "bytes=-")]
    for whole in (*ignored, await fetch("bytes=5-", **{"If-Range": '"another"'})):
        assert (whole.status_code, whole.content) == (200, CONTENT)

    await me.delete(f"/firmware/{image['id']}")
    assert (await fetch("bytes=0-")).status_code == 404
    assert (await me.items("/firmware"), await used_bytes(me)) == ([], 0)
    log = await me.items(f"/homes/{(await me.get('/fleet'))['id']}/audit-log")
    assert [each["action"] for each in log if each["kind"] == "firmware"] == ["deleted", "uploaded"]


async def test_an_image_is_only_for_its_makers_devices_of_that_type(
    world, me, neighbour, valve, lamp, http
):
    image, for_lights = await upload(me, "valve"), await upload(me, "light")
    await neighbour.post("/device-types", {"key": "valve", "name": "V", "properties": [SWITCH]})
    their_home = await neighbour.add_home()
    namesake = await neighbour.add_device(their_home, "valve")
    await join(neighbour, their_home, "member", me)
    lent = await me.add_device(their_home, "valve")

    async def status(token, wanted=image):
        return (await http.get(image_url(world, wanted), headers=bearer(token))).status_code

    assert [await status(each["token"]) for each in (valve, lent)] == [200, 200]
    assert [await status(each["token"]) for each in (lamp, namesake)] == [404, 404]
    assert await status(lamp["token"], for_lights) == 404  # Anyone may have made a light.
    assert [await status(each) for each in (neighbour.token, "shd_0", "shu_0")] == [404, 401, 401]
    await world.visitor(valve["token"]).get(f"/firmware/{image['id']}", status=401)

    await neighbour.delete(f"/homes/{their_home['id']}/members/{me.id}")
    await me.delete(f"/devices/{valve['id']}")
    assert [await status(each["token"]) for each in (valve, lent)] == [401, 404]
    await me.delete("/device-types/valve")
    assert await me.items("/device-types/valve/firmware") == [image]


async def test_a_version_keeps_its_image_and_bad_uploads_leave_nothing(me, valve):
    async def in_pieces(content):
        yield content[:1000]
        yield content[1000:]

    content = CONTENT[: 2 * CHUNK]
    twins = await asyncio.gather(*(upload(me, "valve", "1", in_pieces(content)) for _ in "ab"))
    image = await upload(me, "valve", " 1 ", content)
    assert twins == [image, image]
    for other, details in ((b"short", {}), (content[::-1], {}), (content, {"notes": "New"})):
        refusal = await upload(me, "valve", "1", other, status=409, **details)
        assert refusal["code"] == "version_exists"
    assert (await me.http.get(f"/firmware/{image['id']}/image")).content == content

    assert (await upload(me, "valve", "2", b"", status=422))["code"] == "empty_image"
    assert (await upload(me, "shelly", status=422))["code"] == "no_firmware"
    await upload(me, "nothing", status=404)
    for version in ("", "x" * 65, "a\nb"):
        assert (await upload(me, "valve", version, status=422))["errors"][0]["field"] == "version"
    path, version = "/device-types/valve/firmware", {"version": "2"}
    await me.post(path, params=version, files={"image": b"x"}, status=400)
    zipped = {"Content-Encoding": "gzip"}
    await me.post(path, params=version, content=b"x", headers=zipped, status=400)
    assert (await me.items("/firmware"), await used_bytes(me)) == ([image], len(content))


@pytest.mark.only_on("embedded", "cluster")
async def test_an_upload_that_breaks_off_is_never_seen_and_frees_its_room(world, me, valve):
    async def uses(size):
        return await used_bytes(me) == size

    async with raw_connection(world.deployment.url) as (_, writer):
        writer.write(
            f"POST /api/v1/device-types/valve/firmware?version=1 HTTP/1.1\r\nHost: a\r\n"
            f"Authorization: Bearer {me.token}\r\nContent-Length: {MIB}\r\n\r\n".encode()
            + CONTENT[: CHUNK + 1]
        )
        await eventually(lambda: uses(MIB))
        assert await me.items("/firmware") == []
    await eventually(lambda: uses(0))
    await upload(me, "valve", "1")


@pytest.mark.only_on("embedded", "cluster")
async def test_the_gateways_port_serves_images_to_simple_clients_and_no_more(
    world, me, valve, http
):
    url = image_url(world, await upload(me, "valve", "1", CONTENT))
    async with raw_connection(url) as (reader, writer):
        request = f"GET {urlsplit(url).path} HTTP/1.0\r\nAuthorization: Bearer {valve['token']}"
        for piece in (request[:4], request[4:], "\r\n\r\n"):
            writer.write(piece.encode())
            await me.get("/firmware")  # Meanwhile the piece arrives by itself.
        head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    assert (head.split()[1], body) == (b"200", CONTENT)

    assert (await http.get(url, headers=bearer(me.token))).content == CONTENT
    for other in (url.partition("/firmware/")[0] + "/homes", url.removesuffix("/image")):
        assert (await http.get(other, headers=bearer(me.token))).status_code == 404


async def test_a_unit_downloads_whoever_has_it_until_its_batch_is_revoked(
    world, me, neighbour, http
):
    batch, (sold, unsold) = await make_batch(me, "plug", 2)
    image, theirs = await upload(me, "plug"), await upload(neighbour, "plug")

    async def statuses(wanted=image):
        url = image_url(world, wanted)
        answers = [await http.get(url, headers=bearer(each["token"])) for each in (sold, unsold)]
        return [each.status_code for each in answers]

    assert await statuses() == [200, 200]
    await world.connect(unsold)
    device = await claim(neighbour, await neighbour.add_home(), sold)
    assert (await statuses(), await statuses(theirs)) == ([200, 200], [404, 404])
    await neighbour.get(f"/firmware/{image['id']}/image", status=404)
    await me.post(f"/batches/{batch['id']}/revoke")
    assert await statuses() == [200, 401]
    await release(neighbour, device)
    assert await statuses() == [401, 401]


@pytest.mark.slow
@pytest.mark.only_on("embedded", "cluster")
async def test_the_largest_image_passes_and_one_byte_more_does_not(me, valve):
    async def of_unknown_size():
        yield largest
        yield b"x"

    largest, me.http.timeout = random.Random(2).randbytes(32 * MIB), 60
    for too_large in (largest + b"x", of_unknown_size()):
        assert "32 MiB" in (await upload(me, "valve", "1", too_large, status=413))["detail"]
    assert await used_bytes(me) == 0
    image = await upload(me, "valve", "1", largest)
    back = await me.http.get(f"/firmware/{image['id']}/image")
    assert hashlib.sha256(back.content).hexdigest() == image["sha256"]
    assert image["sha256"] == hashlib.sha256(largest).hexdigest()
    await me.delete(f"/firmware/{image['id']}")


@pytest.mark.slow
@pytest.mark.only_on("embedded", "cluster")
async def test_a_crowd_of_slow_downloads_shuts_nobody_out(world, me, neighbour):
    """There are more of them than the requests that HAProxy lets in under load."""
    _, units = await make_batch(me, "plug", 500)
    url = image_url(world, await upload(me, "plug", "1", CONTENT * 4))
    theirs = await upload(neighbour, "plug", "1", CONTENT)

    async def begin(unit):
        reader, writer = await held.enter_async_context(raw_connection(url))
        request = f"GET {urlsplit(url).path} HTTP/1.0\r\nAuthorization: Bearer {unit['token']}"
        writer.write(f"{request}\r\n\r\n".encode())
        return (await reader.readline()).split()[1]

    async with contextlib.AsyncExitStack() as held:
        for start in range(0, len(units), 100):
            assert set(await asyncio.gather(*map(begin, units[start : start + 100]))) == {b"200"}
        assert (await neighbour.http.get(f"/firmware/{theirs['id']}/image")).content == CONTENT
        await asyncio.gather(*(neighbour.get("/homes") for _ in range(50)))
        assert b"429" in [await begin(units[0]) for _ in range(25)]


@pytest.mark.slow
@pytest.mark.only_on("embedded", "cluster")
async def test_a_download_whose_image_is_deleted_is_cut_short(me, valve):
    image = await upload(me, "valve", "1", CONTENT * 16)
    async with me.http.stream("GET", f"/firmware/{image['id']}/image") as download:
        await me.delete(f"/firmware/{image['id']}")
        with pytest.raises((httpx.RemoteProtocolError, httpx.ReadError)):
            await download.aread()
