"""Finds the database of the deployment in a data folder, for commands that work on it directly."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from smarthome.credentials import SecretStore
from smarthome.datadir import default_data_dir, locked
from smarthome.embedded import DATABASE_FILE
from smarthome.errors import CommandError
from smarthome.host import checked_settings
from smarthome_core.settings import Settings

CLUSTER_FILE = "cluster.json"


@dataclass(frozen=True)
class Storage:
    data_dir: Path
    settings: Settings
    """With the `database_url` and the `secret_key` that its workers have."""
    is_new: bool
    """Nothing has been started there yet."""

    @property
    def database_url(self) -> str:
        return self.settings.secret("database_url")

    @property
    def secrets(self) -> SecretStore:
        return SecretStore.of(self.data_dir)


@contextmanager
def opened(data_dir: Path | None, *, create: bool = False) -> Iterator[Storage]:
    """A stopped cluster's PostgreSQL runs meanwhile. `create` allows a new embedded deployment."""
    settings = checked_settings()
    with ExitStack() as stack:
        try:
            folder = data_dir or _default_folder()
            is_new = not (settings.database_url or _is_used(folder))
            if is_new and not create:
                raise CommandError(f"Nothing has been started in {folder}. Name its --data-dir.")
            if is_new:
                stack.enter_context(locked(folder))
            url, key = settings.database_url, settings.secret_key
            if (folder / CLUSTER_FILE).exists():
                url, key = stack.enter_context(_cluster_database(folder))
            secrets = SecretStore.of(folder)
            if key is None and create:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                secrets.ensure("secret_key")
            found = {
                "database_url": url or SecretStr(f"sqlite:///{folder / DATABASE_FILE}"),
                "secret_key": key or _secret(secrets.get("secret_key")),
            }
        except PermissionError as error:
            raise CommandError(f"Cannot use {error.filename}. Run this as its owner.") from None
        yield Storage(folder, settings.model_copy(update=found), is_new)


def _is_used(folder: Path) -> bool:
    return (folder / DATABASE_FILE).exists() or (folder / CLUSTER_FILE).exists()


def _default_folder() -> Path:
    embedded, cluster = default_data_dir("embedded"), default_data_dir("cluster")
    if _is_used(embedded) and _is_used(cluster):
        raise CommandError(f"Choose {embedded} or {cluster} with --data-dir.")
    return cluster if _is_used(cluster) else embedded


def _secret(text: str | None) -> SecretStr | None:
    return SecretStr(text) if text else None


@contextmanager
def _cluster_database(folder: Path) -> Iterator[tuple[SecretStr, SecretStr | None]]:
    from smarthome.cluster.launcher import Cluster

    cluster = Cluster(folder)
    plan = cluster.plan
    is_stopped = not (cluster.process("postgres").pid or "SMARTHOME_DATABASE_URL" in plan.variables)
    try:
        if is_stopped:
            cluster.start("postgres")
        yield SecretStr(plan.database_url), _secret(plan.variables.get("SMARTHOME_SECRET_KEY"))
    finally:
        if is_stopped:
            cluster.stop("postgres")
