import contextlib
import secrets
import sqlite3
import time

from playwright.async_api import expect


def add_dead_letter(deployment, operation):
    """No input is known to crash a handler, so put a letter where the workers would."""
    letter = (secrets.token_hex(8), operation, operation, "KeyError: 'x'", 3, time.time())
    with contextlib.closing(sqlite3.connect(deployment.data_dir / "smarthome.db")) as database:
        columns = "id, source, operation, error, tries, created_at"
        database.execute(f"INSERT INTO dead_letters ({columns}) VALUES (?, ?, ?, ?, ?, ?)", letter)
        database.commit()


async def test_an_operator_sees_the_system_and_runs_it(world, operator, me, browse, screen):
    tab = await browse(operator, "/homes")
    await tab.go("Console")
    await tab.sees("All 5 parts are up")
    await tab.sees("one process plays every part")
    await expect(tab.role("list", "Database")).to_contain_text("SQLite")
    await expect(tab.role("list", "Load balancer")).to_have_count(0)
    await tab.check("console")

    await tab.follow("Logs")
    try:
        await tab.fill({"Level": "ERROR", "Target": "Gateways"})
        await tab.press("Apply")
        await expect(tab.row("gateway-1")).to_contain_text("appliedERROR")
        await expect(tab.row("web-1")).not_to_contain_text("applied")
        await tab.check("console-logs")
    finally:
        await operator.put("/admin/log-level", {"level": "INFO"})

    add_dead_letter(world.deployment, f"Crash_{screen}")
    await tab.follow("Dead letters")
    await expect(tab.row(f"Crash_{screen}")).to_contain_text("KeyError")
    await tab.check("console-dead-letters")
    await tab.press(f"Discard Crash_{screen}")
    await tab.submit("Discard")
    await expect(tab.row(f"Crash_{screen}")).to_have_count(0)

    await tab.follow("Users")
    await tab.field("Search users").fill(me.email)
    await expect(tab.row("joined")).to_have_count(1)
    await tab.check("console-users")
    await tab.press(f"Reset the password of {me.email}")
    await tab.submit("Reset")
    await tab.press("Copy: Password")
    await world.log_in(me.email, await tab.page.evaluate("String(getSelection())"))


async def test_an_operator_adds_a_user_and_others_are_kept_out(world, operator, me, browse):
    tab = await browse(operator, "/console/users")
    email = f"{secrets.token_hex(8)}@example.com"
    await tab.press("Add user")
    await tab.submit("Add", {"Name": "Grace", "Email": email})
    await tab.press("Copy: Password")
    await world.log_in(email, await tab.page.evaluate("String(getSelection())"))

    await (await browse(me, "/console")).sees("This is for operators")
