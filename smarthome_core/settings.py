"""Configuration. Each field is also the environment variable `SMARTHOME_<NAME>`."""

import ipaddress
import os
import socket
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

LogLevel = Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
SignUp = Literal["open", "invitation", "closed"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SMARTHOME_", env_ignore_empty=True)

    public_url: str | None = Field(
        None, description="The address of the app that users are shown. Default: the one in use."
    )
    gateway_url: str | None = Field(
        None,
        description="The `ws://` or `wss://` address, without a path, that devices are given. "
        "Default: the app's host, on the next port.",
    )
    admin_email: str = Field("admin@example.com", description="The first operator's sign-in.")
    admin_password: SecretStr | None = Field(
        None, description="The first operator's password. Launchers generate one if it is unset."
    )
    tls_certificate: Path | None = Field(
        None,
        description="Compose and the cluster: a PEM file with the certificate chain and its key. "
        "Every public port then speaks TLS only.",
    )
    sign_up: SignUp = Field(
        "open", description="Who may make an account. An operator can always add one."
    )
    sign_ups_per_hour: int = Field(10_000, ge=1, description="New accounts from one address.")
    requests_per_s: int = Field(
        100,
        ge=1,
        description="The steady rate at which one web replica serves one token, or one address "
        "that is not signed in.",
    )
    connections_per_address: int | None = Field(
        None,
        ge=1,
        description="Compose and the cluster: HAProxy closes further connections from one "
        "address. Default: no limit of its own.",
    )
    homes_per_account: int = Field(1000, ge=1, description="Homes that one account may make.")
    devices_per_account: int = Field(
        20_000, ge=1, description="Devices in all the homes that one account owns."
    )
    log_level: LogLevel = Field("INFO", description="The level until an operator sets another.")
    log_format: Literal["json", "console"] = Field("json", description="How log lines look.")
    outbound_allowed_networks: str = Field(
        "",
        description="Private networks that webhooks and ntfy may reach all the same, "
        "such as `192.168.1.0/24,10.0.0.5/32`.",
    )
    history_days: int = Field(
        730, ge=0, description="How long raw readings and commands are kept. 0 keeps them for good."
    )
    summary_days: int = Field(
        0,
        ge=0,
        description="How long hourly summaries are kept, if longer than raw readings. "
        "0 keeps them for good.",
    )

    node_name: str = Field(
        default_factory=socket.gethostname, description="This process's name. Default: host name."
    )
    node_ip: str | None = Field(
        None, description="This process's own address, which names its reply queue."
    )
    device_messages_per_s: int = Field(
        2000,
        ge=1,
        description="What one account's devices may send through one gateway before they are "
        "slowed. Thirty seconds' worth may come at once.",
    )
    listen_host: str = Field("127.0.0.1", description="The address that this process binds.")
    http_port: int = Field(8080, description="Where a web replica listens.")
    gateway_port: int = Field(8081, description="Where a gateway takes WebSockets.")
    stomp_port: int = Field(61613, description="Where a gateway takes STOMP over TCP.")
    monitor_port: int | None = Field(
        None, description="A private port on which any process serves `/readyz` and `/metrics`."
    )
    behind_proxy: bool = Field(
        False,
        description="Trust `X-Request-ID` and `X-Forwarded-*`. The proxy must overwrite them.",
    )
    amqp_url: SecretStr | None = Field(None, description="The brokers' address at HAProxy.")
    haproxy_stats_url: str | None = Field(
        None,
        description="Web replicas only: HAProxy's statistics page, from which the operator's "
        "console learns the health of both brokers. It is read with the sign-in of `amqp_url`.",
    )
    database_url: SecretStr | None = Field(
        None,
        description="Workers only: `postgresql://USER:PASSWORD@HOST/NAME` or `sqlite:///FILE`.",
    )
    secret_key: SecretStr | None = Field(
        None, description="Workers only: encrypts the stored results of writes. Launchers make it."
    )

    unsafe_no_resend: bool = Field(False, description="Only to prove that the drill can fail.")
    unsafe_no_dedup: bool = Field(False, description="Only to prove that the drill can fail.")

    @field_validator("outbound_allowed_networks")
    @classmethod
    def _networks(cls, text: str) -> str:
        listed = filter(None, map(str.strip, text.split(",")))
        return ",".join(str(ipaddress.ip_network(each, strict=False)) for each in listed)

    def own_address(self) -> str:
        return self.node_ip or socket.gethostbyname(socket.gethostname())

    def secret(self, name: Literal["amqp_url", "database_url", "secret_key"]) -> str:
        """Return a setting that this process cannot start without."""
        value: SecretStr | None = getattr(self, name)
        if value is None:
            raise SystemExit(f"Set SMARTHOME_{name.upper()} and start again.")
        return value.get_secret_value()


def load_settings() -> Settings:
    """Read the environment, then files such as `smarthome_amqp_url` in `SMARTHOME_SECRETS_DIR`."""
    return Settings(_secrets_dir=os.environ.get("SMARTHOME_SECRETS_DIR"))
