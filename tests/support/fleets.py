"""A maker's batches, and claims of their units."""


async def make_batch(maker, type="plug", count=1):
    """Return the batch, and its file's rows. `world.connect` takes a row as it takes a device."""
    job = await maker.post("/batches", {"type": type, "count": count}, status=202)
    rows = await maker.job_rows(job)
    return await maker.get(f"/batches/{job['id']}"), rows


async def claim(person, home, unit, status=201, **more):
    body = {"code": unit["claim_code"], **more}
    return await person.post(f"/homes/{home['id']}/claims", body, status=status)


async def release(person, device, status=204):
    return await person.delete(f"/devices/{device['id']}/claim", status=status)
