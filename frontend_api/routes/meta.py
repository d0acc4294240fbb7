import shlex
import shutil
import sysconfig
from pathlib import Path

from fastapi import Request
from pydantic import Field

from frontend_api.backend import OpenBackend, app_url
from frontend_api.mqtt_address import mqtt_address
from frontend_api.openapi import PUBLIC
from frontend_api.routes import api_router
from smarthome_core.fields import Output
from smarthome_core.gateway_address import gateway_url
from smarthome_core.messages.mqtt_address import MqttAddress
from smarthome_core.settings import SignUp

router = api_router("meta")

_LOOPBACK = {"127.0.0.1", "::1", "localhost"}


class Meta(Output):
    version: str
    public_url: str
    gateway_url: str = Field(description="Add `/device`, `/shelly`, `/stomp` or `/mqtt`.")
    mqtt: MqttAddress
    sign_up: SignUp
    command: str = Field(description="How to run `smarthome` in a shell on your computer.")


@router.get("/meta", openapi_extra=PUBLIC)
async def get_meta(request: Request, backend: OpenBackend) -> Meta:
    """The addresses to give to people and to devices."""
    settings = backend.replica.node.settings
    app = app_url(request)
    return Meta(
        version=request.app.version,
        public_url=app,
        gateway_url=gateway_url(settings, app, has_proxy=settings.behind_proxy),
        mqtt=mqtt_address(settings, request),
        sign_up=settings.sign_up,
        command=_command_for(request),
    )


def _command_for(request: Request) -> str:
    """A virtual environment is seldom on the PATH. Its place is nothing to tell another machine."""
    is_local = request.client and {request.client.host, request.url.hostname} <= _LOOPBACK
    program = is_local and shutil.which("smarthome", path=sysconfig.get_path("scripts"))
    return shlex.quote(Path(program).as_posix()) if program else "smarthome"
