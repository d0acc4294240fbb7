import asyncio
from typing import Annotated

import typer

from smarthome.errors import CommandError
from smarthome.options import DataDir


def register(app: typer.Typer) -> None:
    app.command()(reset_second_factor)


def reset_second_factor(
    email: Annotated[str | None, typer.Argument(show_default="the only operator")] = None,
    data_dir: DataDir = None,
) -> None:
    """Remove an account's passkeys, authenticator app and recovery codes, without signing in."""
    from backend_worker.accounts.recovery import recover_second_factor
    from smarthome.storage import opened
    from smarthome_core.errors import PlatformError

    with opened(data_dir) as store:
        try:
            user = asyncio.run(recover_second_factor(store.settings, email))
        except PlatformError as refusal:
            raise CommandError(refusal.message) from None
    typer.echo(f"{user.email} has no second factor now, and every session is signed out.")
    if user.needs_second_factor:
        typer.echo("This server requires one, so the app asks for a new one at the next sign-in.")
    if user.disabled:
        typer.echo("The account is disabled. An operator enables it in the console.")
