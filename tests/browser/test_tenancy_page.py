import json
from pathlib import Path

import pytest
from playwright.async_api import expect
from support.sharing import join, let_in

pytestmark = pytest.mark.slow


async def test_a_resident_takes_their_data_and_the_owner_ends_the_tenancy(me, home, browse, screen):
    await me.add_device(home, "plug", "Meter")
    owner = await browse(me, None)
    # Once the home is let, the page's first look at its inbox would be refused.
    async with owner.page.expect_response("**/notifications?*"):
        await owner.page.goto(f"/homes/{home['id']}")
    await owner.sees("Meter")
    await expect(owner.page.get_by_role("link", name="Tenancy", include_hidden=True)).to_have_count(
        0
    )

    person = await join(me, home, "resident")
    await person.add_device(home, "light", "Night light")
    resident = await browse(person, f"/homes/{home['id']}")
    await resident.go("Tenancy")
    await resident.sees("What the owner's staff see")
    await expect(resident.role("button", "Move out")).to_have_count(0)
    await resident.press("Export as CSV")
    await expect(resident.role("link", "Download")).to_be_visible()
    await resident.check("tenancy-resident")
    async with resident.page.expect_download() as download:
        await resident.follow("Download as JSON")
    data = json.loads(Path(await (await download.value).path()).read_text())
    assert [each["name"] for each in data["devices"]] == ["Meter", "Night light"]

    await owner.page.goto(f"/homes/{home['id']}/tenancy")
    await owner.press("Move out")
    await owner.sees("It deletes the household's 1 device.")
    await owner.sees("It keeps the readings of 1 meter.")
    await owner.check("move-out")
    resident.will_lose(home)
    await owner.submit("Move out", {"Reference": "<b>A-17"})
    await expect(owner.row("<b>A-17")).to_be_visible()
    await owner.sees("Not let")
    await owner.check("tenancy-staff")
    await resident.sees("This is not here")


async def test_staff_are_told_that_their_export_rests_while_the_home_is_let(me, home, browse):
    broker = await me.add_device(home, "mqtt")
    await let_in(await join(me, home, "resident"), home, me)
    tab = await browse(me, f"/homes/{home['id']}/devices/{broker['id']}")
    await tab.sees("this shows nothing and takes no commands")
    await tab.check("mqtt-let")
