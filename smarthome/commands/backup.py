import asyncio
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Annotated

import typer

from smarthome.errors import CommandError
from smarthome.options import DataDir

STANDARD_STREAM = Path("-")


def register(app: typer.Typer) -> None:
    app.command()(backup)
    app.command()(restore)


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it; - for standard output.")],
    data_dir: DataDir = None,
) -> None:
    """Copy everything to one file, as it is at this moment. The system can keep running."""
    from backend_worker.backup.saving import save
    from smarthome.storage import opened

    with _as_command_error("The backup failed"), opened(data_dir) as store, _output(file) as output:
        demo_password = store.secrets.get("demo_password")
        rows = asyncio.run(save(store.settings, output, demo_password=demo_password))
    where = "standard output" if file == STANDARD_STREAM else file
    typer.echo(f"Saved {rows:,} rows to {where}. Keep it private.", err=file == STANDARD_STREAM)


def restore(
    file: Annotated[Path, typer.Argument(help="What `backup` wrote; - for standard input.")],
    data_dir: DataDir = None,
) -> None:
    """Fill an empty system from a backup. For a cluster, run `smarthome cluster up` first."""
    from backend_worker.backup import restoring
    from smarthome.storage import opened

    with (
        _as_command_error("Nothing was restored"),
        nullcontext(sys.stdin.buffer) if file == STANDARD_STREAM else file.open("rb") as source,
        opened(data_dir, create=True) as store,
    ):
        done = asyncio.run(restoring.restore(store.settings, source))
    if done.operator_email:
        store.secrets.choose_operator(done.operator_email, password_given=True)
    if done.header.demo_password:
        store.secrets.put("demo_password", done.header.demo_password)
    typer.echo(
        f"Restored {done.rows:,} rows, as of {done.header.made_at:%Y-%m-%d %H:%M} UTC. "
        "Passwords and tokens are the backup's, the operator's too."
    )
    if store.is_new:
        typer.echo(f"Start it with: smarthome up --data-dir {store.data_dir}")


@contextmanager
def _as_command_error(outcome: str) -> Iterator[None]:
    from backend_worker.backup.archive import BackupError

    try:
        yield
    except BackupError as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        raise CommandError(f"{outcome}: {str(error) or 'the database did not answer'}.") from None


@contextmanager
def _output(path: Path) -> Iterator[IO[bytes]]:
    """A file appears only once it is whole, so a failed run leaves the last backup in place."""
    if path == STANDARD_STREAM:
        if sys.stdout.isatty():
            raise CommandError("Redirect the output to a file. Under Compose, use `exec -T`.")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if not path.parent.is_dir():
        raise CommandError(f"There is no folder {path.parent}.")
    _require_replaceable(path)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _require_replaceable(path: Path) -> None:
    from backend_worker.backup.archive import BackupError, Reader

    if not path.exists():
        return
    refusal = CommandError(f"{path} exists and is not a backup. Choose another name.")
    if not path.is_file():
        raise refusal
    if path.stat().st_size:
        with path.open("rb") as file:
            try:
                Reader(file)
            except BackupError:
                raise refusal from None
