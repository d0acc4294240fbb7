import httpx
import pytest
from fastapi.routing import APIRoute

from frontend_api.app import create_api
from frontend_api.lookups import is_lookup


def test_the_short_way_covers_devices_and_no_route_with_other_arguments():
    routes = [each for each in create_api().routes if isinstance(each, APIRoute)]
    paths = {each.path for each in routes if is_lookup(each)}
    assert "/api/v1/devices/{device_id}" in paths
    assert not paths & {"/api/v1/jobs/{job_id}/result", "/api/v1/device-types/{type_key}"}


@pytest.mark.only_on("embedded")
async def test_it_answers_as_fastapi_does(world, me, neighbour):
    def essence(response: httpx.Response):
        changing = ("date", "x-request-id")
        headers = {k: v for k, v in response.headers.items() if k not in changing}
        return response.status_code, headers, response.content

    home = await me.add_home()
    lamp = await me.add_device(home)
    listed = (await me.http.get(f"/homes/{home['id']}/devices")).content
    assert (await me.http.get(f"/devices/{lamp['id']}")).content in listed
    for person, status in ((neighbour, 404), (world.visitor(), 401)):
        short, long = [await person.http.get(f"/devices/{each}") for each in (lamp["id"], "other")]
        assert short.status_code == status
        assert essence(short) == essence(long)
