import hashlib

import pytest
from whitebox.harness import USER

from backend_worker.accounts.credentials import authenticate, hash_token, issue_token
from backend_worker.accounts.sessions import store_last_uses
from smarthome_core.messages.homes import ListHomes
from smarthome_core.messages.stomp import CheckLogin
from smarthome_core.messages.tokens import ListTokens

pytestmark = pytest.mark.only_on("embedded", "cluster")


async def new_token(harness, **limits):
    async with harness.workers[0].work() as work:
        token, _ = await issue_token(work, USER.id, kind="api", name="T", scope="read", **limits)
    return token


async def use(harness, token):
    async with harness.workers[0].work() as work:
        [holder] = await authenticate(work, [(token, ListHomes(page={}))])
        assert not work.has_written
    return holder


async def test_a_last_use_is_stored_once_a_minute_and_outlasts_the_workers(harness):
    token, start = await new_token(harness), harness.now
    for after_s, stored_s in ((0, 0), (59, 0), (61, 61)):
        harness.now = start + after_s
        await use(harness, token)
        async with harness.workers[0].work() as work:
            await store_last_uses(work)
        await harness.restart()
        [listed] = (await harness.call(ListTokens(page={}))).items
        assert listed.last_used_at.timestamp() == start + stored_s


async def test_workers_and_gateways_of_an_earlier_release_get_no_limited_token(harness):
    limited = await new_token(harness, home_ids=[harness.home.id])
    assert hash_token(limited) != hashlib.sha256(limited.encode()).hexdigest()
    refusal = await harness.call(CheckLogin(email=USER.email), await use(harness, limited))
    assert refusal.kind == "unauthenticated"
