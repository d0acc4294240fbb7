import time

from pydantic import Field

from frontend_api.backend import Backend, Paging
from frontend_api.routes import api_router
from smarthome_core.fields import Id, Number
from smarthome_core.messages import commands
from smarthome_core.messages.base import Page
from smarthome_core.messages.commands import Command, NewCommand

router = api_router("commands")


class CommandRequest(NewCommand):
    wait_s: Number = Field(0, ge=0, le=4, description="Wait this long for the outcome.")


@router.post("/devices/{device_id}/commands", status_code=202)
async def send_command(device_id: Id, body: CommandRequest, backend: Backend) -> Command:
    """Stores the command. It waits for an offline device until `ttl_s` runs out."""
    until = time.monotonic() + body.wait_s
    command = await backend.call(
        commands.SendCommand(device_id=device_id, command=body, wants_outcome=body.wait_s > 0)
    )
    return await backend.replica.outcomes.wait(command, backend.context, until=until)


@router.get("/devices/{device_id}/commands")
async def list_commands(device_id: Id, page: Paging, backend: Backend) -> Page[Command]:
    """Newest first."""
    return await backend.forward(commands.ListCommands(device_id=device_id, page=page))


@router.get("/commands/{command_id}")
async def get_command(command_id: Id, backend: Backend) -> Command:
    return await backend.forward(commands.GetCommand(command_id=command_id))


@router.delete("/commands/{command_id}")
async def cancel_command(command_id: Id, backend: Backend) -> Command:
    """Withdraws a command that has not been sent yet."""
    return await backend.forward(commands.CancelCommand(command_id=command_id))
