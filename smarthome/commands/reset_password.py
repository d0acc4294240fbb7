import asyncio
import sys
from typing import Annotated

import typer

from smarthome.errors import CommandError
from smarthome.options import DataDir


def register(app: typer.Typer) -> None:
    app.command()(reset_password)


def reset_password(
    email: Annotated[str | None, typer.Argument(show_default="the only operator")] = None,
    data_dir: DataDir = None,
    revoke_api_tokens: Annotated[
        bool | None,
        typer.Option(
            "--revoke-api-tokens/--keep-api-tokens",
            help="Also revoke its API tokens and unused invitation links, as after a break-in.",
            show_default="ask at a terminal, otherwise keep",
        ),
    ] = None,
) -> None:
    """Give an account a new password, without signing in. The system can keep running."""
    from backend_worker.accounts.recovery import recover_account
    from smarthome.credentials import table
    from smarthome.storage import opened
    from smarthome_core.errors import PlatformError

    with opened(data_dir) as store:
        if revoke_api_tokens is None:
            question = "Also revoke its API tokens and unused invitation links?"
            at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
            revoke_api_tokens = at_terminal and typer.confirm(question, default=True)
        try:
            issued = asyncio.run(
                recover_account(store.settings, email, revoke_api_tokens=revoke_api_tokens)
            )
        except PlatformError as refusal:
            raise CommandError(refusal.message) from None
    rows: dict[str, object] = {"Email": issued.user.email, "New password": issued.password}
    typer.echo(f"The password is reset, and every session is signed out.\n{table(rows)}")
    if revoke_api_tokens:
        typer.echo("Its API tokens and unused invitation links are revoked.")
    else:
        typer.echo("Its API tokens stay valid. After a break-in, add --revoke-api-tokens.")
    if issued.user.second_factor:
        typer.echo("Its second factor stays. `smarthome reset-second-factor` removes that.")
    if issued.user.disabled:
        typer.echo("The account is disabled. An operator enables it in the console.")
    store.secrets.replace_password(issued.user.email, issued.password)
