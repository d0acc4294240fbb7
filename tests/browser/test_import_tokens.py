import csv

import pytest
from playwright.async_api import expect


@pytest.mark.slow
async def test_the_hints_example_imports_and_its_tokens_stay_at_hand(me, home, browse, screen):
    tab = await browse(me, f"/homes/{home['id']}/settings")
    example = await tab.page.locator(".example-file").inner_text()
    file = {"name": "devices.csv", "mimeType": "text/csv", "buffer": example.encode()}
    await tab.field("CSV file").set_input_files(file)
    await tab.press("Import")
    await tab.sees("2 added")
    for number in range(3):
        body = {"csv": f"name,type\nPlug {number},plug"}
        await me.job_rows(await me.post(f"/homes/{home['id']}/imports", body, status=202))

    await tab.page.reload()
    await tab.press("Show all 4 imports")
    await expect(tab.row("2 added").get_by_role("link", name="Result")).to_be_visible()
    async with tab.page.expect_download() as started:
        await tab.follow("All tokens")
    rows = csv.DictReader((await (await started.value).path()).read_text("utf-8-sig").splitlines())
    names = [row["name"] for row in rows if row["token"]]
    assert names == ["Ceiling light", "Meter", "Plug 0", "Plug 1", "Plug 2"]
    await tab.check("import-tokens")
