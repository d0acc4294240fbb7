import asyncio
from typing import Annotated

import typer

from smarthome.errors import CommandError
from smarthome.options import DataDir


def register(app: typer.Typer) -> None:
    app.command()(reset_password)


def reset_password(
    email: Annotated[str | None, typer.Argument(show_default="the only operator")] = None,
    data_dir: DataDir = None,
) -> None:
    """Give an account a new password, without signing in. The system can keep running."""
    from backend_worker.accounts.recovery import recover_account
    from smarthome.credentials import table
    from smarthome.storage import opened
    from smarthome_core.errors import PlatformError

    with opened(data_dir) as store:
        try:
            issued = asyncio.run(recover_account(store.settings, email))
        except PlatformError as refusal:
            raise CommandError(refusal.message) from None
    rows: dict[str, object] = {"Email": issued.user.email, "New password": issued.password}
    typer.echo(f"The password is reset, and every session is signed out.\n{table(rows)}")
    store.secrets.replace_password(issued.user.email, issued.password)
