from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from smarthome.options import DataDir


class Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    CRITICAL = "critical"


class Target(StrEnum):
    WEB = "web"
    GATEWAY = "gateway"
    WORKER = "worker"
    ALL = "all"


def register(app: typer.Typer) -> None:
    app.command("log-level")(log_level)


def log_level(
    level: Annotated[Level, typer.Argument(case_sensitive=False, help="The new level.")],
    target: Annotated[Target, typer.Option(help="Which processes change.")] = Target.ALL,
    url: Annotated[
        str, typer.Option(envvar="SMARTHOME_URL", help="The app's address.")
    ] = "http://127.0.0.1:8080",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="SMARTHOME_TOKEN",
            help="An operator's token.",
            show_default="sign in as the operator",
        ),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Change what the running processes log. Those that start later take the level too."""
    import asyncio

    change = {"level": level.name, "target": target.value}
    outcome = asyncio.run(_broadcast(change, url, token, data_dir))
    typer.echo(f"{level.name} applied by: {', '.join(outcome['nodes']) or 'no process'}")
    if missing := outcome["missing"]:
        typer.echo(f"No answer from: {', '.join(missing)}. They take the level when they return.")
    if absent := outcome.get("absent"):
        typer.echo(f"Not running: {', '.join(absent)}. They take the level when they start.")


async def _broadcast(
    change: dict[str, str], url: str, token: str | None, data_dir: Path | None
) -> dict[str, Any]:
    from smarthome.api import Api
    from smarthome.signin import sign_in_without_token

    async with Api(url, token) as api:
        if not token:
            await sign_in_without_token(api, ["operator"], data_dir)
        return await api.call("PUT", "/admin/log-level", change)
