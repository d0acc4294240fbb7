"""Writing automations, and reading their runs."""

from support.waiting import eventually

NOTIFY = {"type": "notification", "message": "Look"}


def state(device, key, **comparison):
    """A trigger, or a condition."""
    return {"type": "state", "device_id": device["id"], "property": key, **comparison}


def command(device, **values):
    return {"type": "command", "device_id": device["id"], "set": values}


async def add_rule(person, home, trigger, *actions, status=201, **more):
    body = {"name": "Rule", "triggers": [trigger], "actions": actions or [NOTIFY]} | more
    return await person.post(f"/homes/{home['id']}/automations", body, status=status)


async def add_scene(person, home, *settings, name="Evening", status=201):
    """Each setting is a device and its values."""
    devices = [{"device_id": device["id"], "set": values} for device, values in settings]
    body = {"name": name, "devices": devices}
    return await person.post(f"/homes/{home['id']}/scenes", body, status=status)


async def runs_of(person, rule):
    """Oldest first."""
    return (await person.items(f"/automations/{rule['id']}/runs"))[::-1]


async def runs_become(person, rule, *statuses):
    runs = []

    async def match():
        runs[:] = await runs_of(person, rule)
        return tuple(run["status"] for run in runs) == statuses

    try:
        await eventually(match)
    except AssertionError:
        raise AssertionError(f"the runs never were {statuses}: {runs}") from None
    return runs
