import asyncio

import pytest
from support import deployments
from support.deployments import smarthome
from support.factors import add_app, add_passkey
from support.people import PASSWORD, World


@pytest.mark.slow
@pytest.mark.only_on("embedded")
async def test_every_factor_works_under_the_new_systems_key(deployment, me, tmp_path):
    app, passkey = await add_app(me), await add_passkey(me)
    unanswered = {"passkey": await passkey.get(me)}
    file, new = tmp_path / "factors.backup", tmp_path / "new"
    await asyncio.to_thread(smarthome, "backup", file, "--data-dir", deployment.data_dir)
    await asyncio.to_thread(smarthome, "restore", file, "--data-dir", new)
    with deployments.embedded(data_dir=new) as restored:
        later = World(restored)
        async with later.cleanup:
            visitor, form = later.visitor(), {"email": me.email, "password": PASSWORD}
            await visitor.post("/auth/login", form, status=401)
            await visitor.post("/auth/login", form | {"code": app.code()})
            await visitor.post("/auth/login", form | {"code": app.recovery_codes[0]})
            await visitor.post("/auth/passkey-login", unanswered, status=409)
            await visitor.post("/auth/passkey-login", {"passkey": await passkey.get(visitor)})
