"""A maker's firmware page."""

import hashlib

import pytest
from playwright.async_api import expect
from support.seed_data import SWITCH

CONTENT = bytes(range(256)) * 6144


@pytest.mark.slow
async def test_a_maker_uploads_checks_downloads_and_deletes_an_image(browse, me, screen):
    async def choose(content):
        file = {"name": "valve.bin", "mimeType": "application/octet-stream", "buffer": content}
        await tab.field("Image file").set_input_files(file)

    async def from_menu(action):
        await tab.press("More for Valve 1.1.0")
        await tab.press(action)

    await me.post("/device-types", {"key": "valve", "name": "Valve", "properties": [SWITCH]})
    tab = await browse(me, "/fleet/firmware")
    await tab.sees("No images yet")
    await tab.press("Upload an image")
    await tab.fill(
        {"Version": "1.1.0", "Notes": "Shuts <b>faster</b>.\nA & B", "Signature": "a+b="}
    )
    await choose(b"")
    await tab.press("Upload")
    await tab.sees("That file is empty.")
    await choose(CONTENT)
    await tab.check("firmware-upload")
    await tab.submit("Upload")
    await expect(tab.row("1.1.0")).to_contain_text("Shuts <b>faster</b>.")
    await tab.sees("Your images take 1.5 MiB of 512 MiB.")
    await tab.check("firmware-images")
    [image] = await me.items("/device-types/valve/firmware")
    assert (image["notes"], image["signature"]) == ("Shuts <b>faster</b>.\nA & B", "a+b=")

    tab.allow("status of 409")
    await tab.press("Upload an image")
    await tab.fill({"Version": "1.1.0"})
    await choose(CONTENT * 4)
    await tab.press("Upload")
    await tab.sees("This type already has that version")
    await tab.press("Cancel")

    await from_menu("Checksum and id")
    await tab.sees(hashlib.sha256(CONTENT).hexdigest())
    await tab.check("firmware-checksum")
    await tab.press("Close")
    async with tab.page.expect_download() as started:
        await from_menu("Download")
    download = await started.value
    assert download.suggested_filename == "valve-1.1.0.bin"
    assert (await download.path()).read_bytes() == CONTENT
    await tab.follow("Roll out Valve 1.1.0")
    await expect(tab.field("Image")).to_have_value(image["id"])
    await tab.go("Firmware")
    await from_menu("Delete")
    await tab.submit("Delete")
    await tab.sees("No images yet")
