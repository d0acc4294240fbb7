"""Finds a sign-in for a command that was given no token."""

import ipaddress
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from smarthome.api import Api, ApiError
from smarthome.credentials import SecretStore
from smarthome.datadir import default_data_dir
from smarthome.errors import CommandError
from smarthome.host import checked_settings


async def sign_in_without_token(api: Api, roles: Sequence[str], data_dir: Path | None) -> str:
    """Try the operator in the environment, then the stored `roles`. Return who got in."""
    for email, password in _candidates(api.url, roles, data_dir):
        try:
            await api.sign_in(email, password)
        except ApiError as refusal:
            if refusal.code == "second_factor_required":
                raise CommandError(
                    f"{email} has a second factor, so its password is not enough. "
                    "Make an API token in the app, under Account, and give it with --token."
                ) from None
            if refusal.status != 401:
                raise
        else:
            return email
    raise CommandError(
        f"Found no sign-in that {api.url} accepts. Give --token, set SMARTHOME_ADMIN_EMAIL and "
        "SMARTHOME_ADMIN_PASSWORD, or name a local deployment's --data-dir."
    )


def _candidates(url: str, roles: Sequence[str], data_dir: Path | None) -> Iterator[tuple[str, str]]:
    settings = checked_settings()
    if settings.admin_password is not None:
        yield settings.admin_email, settings.admin_password.get_secret_value()
    if data_dir is not None:
        folders = [data_dir]
    elif _is_this_machine(url):
        folders = [default_data_dir("embedded"), default_data_dir("cluster")]
    else:
        return  # This machine's passwords are not offered to another host unasked.
    for folder in folders:
        try:
            sign_ins = SecretStore.of(folder).sign_ins()
        except PermissionError as error:
            raise CommandError(f"Cannot read {error.filename}. Give --token instead.") from None
        for role in roles:
            if (sign_in := sign_ins.get(role)) and sign_in.password:
                yield sign_in.user, sign_in.password


def _is_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
