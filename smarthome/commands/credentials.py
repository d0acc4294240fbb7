import json
from dataclasses import asdict

import typer

from smarthome.errors import CommandError
from smarthome.options import AsJson, DataDir


def register(app: typer.Typer) -> None:
    app.command()(credentials)


def credentials(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show the generated sign-ins. A password that was changed since is not known here."""
    from smarthome.credentials import SecretStore, sign_in_rows, table
    from smarthome.datadir import default_data_dir

    folders = (
        [data_dir] if data_dir else [default_data_dir("embedded"), default_data_dir("cluster")]
    )
    try:
        started = [folder for folder in folders if SecretStore.of(folder).sign_ins()]
    except PermissionError as error:
        raise CommandError(f"Cannot read {error.filename}. Run this as its owner.") from None
    if not started:
        raise CommandError(
            f"Nothing has been started in {' or '.join(map(str, folders))}. "
            "Run `smarthome up`, or name its --data-dir."
        )
    if not as_json:
        for folder in started:
            typer.echo(f"{folder}\n{table(sign_in_rows(SecretStore.of(folder)))}")
    elif len(started) > 1:
        raise CommandError(f"Choose {started[0]} or {started[1]} with --data-dir.")
    else:
        sign_ins = SecretStore.of(started[0]).sign_ins()
        typer.echo(json.dumps({role: asdict(sign_in) for role, sign_in in sign_ins.items()}))
