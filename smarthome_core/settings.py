"""Configuration. Each field is also the environment variable `SMARTHOME_<NAME>`."""

import ipaddress
import os
import re
import socket
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, FilePath, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from smarthome_core.errors import Invalid

LogLevel = Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
SignUp = Literal["open", "invitation", "closed"]

_ADDRESSES = {
    "public_url": (("http", "https"), "https://home.example.com"),
    "gateway_url": (("ws", "wss"), "wss://home.example.com"),
    "haproxy_stats_url": (("http", "https"), "http://haproxy:8404"),
    "amqp_url": (("amqp", "amqps"), "amqp://USER:PASSWORD@HOST:5672/"),
}
# libpq also takes several hosts, a socket's folder, and `host=... dbname=...`.
_DATABASE = re.compile(
    r"sqlite(\+\w+)?:///.+|postgres(ql)?://([^%\s]|%[0-9A-Fa-f]{2})*|\s*\w+\s*=.*", re.DOTALL
)
_HOSTS = re.compile(r"([^/]*//(?:[^/?#]*@)?)([^/?#]*)(.*)", re.DOTALL)
_CONTACT = re.compile(
    r"(mailto:[^\s@]+@|https://)([\w-]+\.)+(?P<suffix>[A-Za-z][\w-]+)(:\d+)?(/\S*)?"
)
_LOCAL_SUFFIXES = ("arpa", "example", "internal", "invalid", "lan", "local", "localhost", "test")
_HOST_LIST = re.compile(r"[\w.:,\[\]-]+")
_ESCAPING = "In a password, write characters such as / # ? % as %2F %23 %3F %25"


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
        description="A PEM file with the certificate chain and its key. Every public port then "
        "speaks TLS only, except as the next two settings say.",
    )
    plain_devices: bool = Field(
        False,
        description="`smarthome up` with a certificate: only the app's port speaks TLS, and those "
        "of devices, STOMP and MQTT stay plain.",
    )
    mqtt_plain_port: int | None = Field(
        None,
        ge=1,
        le=65535,
        description="With a certificate: one more public port, for MQTT without TLS. Its "
        "passwords and messages can be read on the way.",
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
    firmware_mib_per_account: int = Field(
        512, ge=0, description="MiB of firmware images that one account may store."
    )
    firmware_mib_per_s: float = Field(
        32,
        gt=0,
        description="The rate at which one web replica sends firmware, to all devices together.",
    )
    units_per_account: int = Field(
        100_000, ge=0, description="Units in all the batches that one account makes."
    )
    log_level: LogLevel = Field("INFO", description="The level until an operator sets another.")
    log_format: Literal["json", "console"] = Field("json", description="How log lines look.")
    outbound_allowed_networks: str = Field(
        "",
        description="Private networks that webhooks, ntfy and Web Push may reach all the same, "
        "such as `192.168.1.0/24,10.0.0.5/32`.",
    )
    push_contact: str = Field(
        "mailto:operator@example.com",
        description="A `mailto:` or `https://` address at which push services can reach you. "
        "Apple's refuses a local name, such as `pi.local`.",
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
    database_ca: FilePath | None = Field(
        None,
        description="A PEM file of the authority that signed your own PostgreSQL's certificate. "
        "Its address then needs no `sslrootcert`, and `sslmode` defaults to `verify-full`.",
    )
    database_disk_gb: float | None = Field(
        None,
        gt=0,
        description="The size of your own PostgreSQL's disk, so that the console can warn before "
        "it is full.",
    )
    replace_secret_key: bool = Field(
        False,
        description="For one start: accept a `SMARTHOME_SECRET_KEY` other than the one that the "
        "database was used with.",
    )

    node_name: str = Field(
        default_factory=socket.gethostname, description="This process's name. Default: host name."
    )
    node_host: str = Field(
        default_factory=socket.gethostname,
        description="The machine that this process runs on. Default: host name.",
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
    mqtt_messages_per_s: int = Field(
        20_000,
        ge=1,
        description="What one account's MQTT clients may send through one gateway before they are "
        "slowed. Messages that become readings also count as devices' messages.",
    )
    listen_host: str = Field("127.0.0.1", description="The address that this process binds.")
    http_port: int = Field(8080, description="Where a web replica listens.")
    gateway_port: int = Field(8081, description="Where a gateway takes WebSockets.")
    mqtt_port: int = Field(1884, description="Where a gateway takes MQTT over TCP. 0: nowhere.")
    public_mqtt_port: int | None = Field(
        None,
        description="Web replicas only: the MQTT port that devices are given, if a proxy is in "
        "front of the gateways. 0: none.",
    )
    stomp_port: int = Field(61613, description="Where a gateway takes STOMP over TCP.")
    monitor_port: int | None = Field(
        None, description="A private port on which any process serves `/readyz` and `/metrics`."
    )
    behind_proxy: bool = Field(
        False,
        description="Trust `X-Request-ID`, `X-Forwarded-*`, and a PROXY protocol line (version 1) "
        "on the MQTT port. The proxy must send its own.",
    )
    amqp_url: SecretStr | None = Field(
        None,
        description="The brokers' address at HAProxy. For several proxies, give a name with all "
        "their IPv4 addresses, or list their hosts: `amqp://USER:PASSWORD@ONE:5672,TWO:5672/`.",
    )
    broker_hosts: str | None = Field(
        None,
        description="Workers only: `MASTER:5672,STANDBY:5672`. A worker then serves both brokers "
        "directly, with the sign-in of `amqp_url`. More than one proxy needs this.",
    )
    haproxy_stats_url: str | None = Field(
        None,
        description="Web replicas only: HAProxy's statistics page, from which the operator's "
        "console learns the health of both brokers. It is read with the sign-in of `amqp_url`, "
        "at each address of each host that is listed.",
    )
    database_url: SecretStr | None = Field(
        None,
        description="Workers only: `postgresql://USER:PASSWORD@HOST/NAME` or `sqlite:///FILE`.",
    )
    database_folder: Path | None = Field(
        None,
        description="Workers only: a folder on PostgreSQL's disk, whose free space is watched.",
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
        try:
            return ",".join(str(ipaddress.ip_network(each, strict=False)) for each in listed)
        except ValueError:
            raise ValueError("must list networks, such as 192.168.1.0/24,10.0.0.5/32") from None

    @field_validator("push_contact")
    @classmethod
    def _contact(cls, contact: str) -> str:
        """Only iPhones would miss their alarms, which is easy to overlook."""
        found = _CONTACT.fullmatch(contact)
        if not found or found["suffix"].lower() in _LOCAL_SUFFIXES:
            raise ValueError("must be at a public domain, such as mailto:you@example.com")
        return contact

    @field_validator(*_ADDRESSES)
    @classmethod
    def _address(cls, value: str | SecretStr | None, info: ValidationInfo) -> object:
        schemes, example = _ADDRESSES[str(info.field_name)]
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        may_list = info.field_name in ("amqp_url", "haproxy_stats_url")
        listed = [] if text is None else each_host(text) if may_list else [text]
        if not all(_is_address(each, schemes) for each in listed):
            hint = f". {_ESCAPING}" if isinstance(value, SecretStr) else ""
            raise ValueError(f"must be an address such as {example}{hint}")
        return value

    @field_validator("broker_hosts")
    @classmethod
    def _hosts(cls, hosts: str | None) -> str | None:
        listed = hosts and each_host(f"amqp://{hosts}")
        if listed and not (
            _HOST_LIST.fullmatch(hosts or "") and all(_is_address(u, ("amqp",)) for u in listed)
        ):
            raise ValueError("must list hosts, such as 10.0.0.5:5672,10.0.0.6:5672")
        return hosts

    @field_validator("database_url")
    @classmethod
    def _database(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not _DATABASE.fullmatch(url.get_secret_value()):
            raise ValueError(
                f"must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE. {_ESCAPING}"
            )
        return url

    @field_validator("mqtt_plain_port")
    @classmethod
    def _beside_tls(cls, port: int | None, info: ValidationInfo) -> int | None:
        if port and not info.data.get("tls_certificate"):
            raise ValueError("needs SMARTHOME_TLS_CERTIFICATE, without which MQTT is plain anyway")
        return port

    @field_validator(
        "http_port", "gateway_port", "mqtt_port", "public_mqtt_port", "stomp_port", "monitor_port"
    )
    @classmethod
    def _port(cls, port: int | None) -> int | None:
        if port is not None and not 0 <= port <= 65535:
            raise ValueError("must be a port, up to 65535")
        return port

    @property
    def devices_use_tls(self) -> bool:
        return bool(self.tls_certificate) and (self.behind_proxy or not self.plain_devices)

    def own_address(self) -> str:
        try:
            return self.node_ip or socket.gethostbyname(socket.gethostname())
        except OSError:
            raise SystemExit("This machine's name has no address. Set SMARTHOME_NODE_IP.") from None

    def broker_urls(self) -> list[str]:
        return each_host(_HOSTS.sub(rf"\g<1>{self.broker_hosts}\g<3>", self.secret("amqp_url")))

    def secret(self, name: Literal["amqp_url", "database_url", "secret_key"]) -> str:
        """Return a setting that this process cannot start without."""
        value: SecretStr | None = getattr(self, name)
        if value is None:
            raise SystemExit(f"Set SMARTHOME_{name.upper()} and start again.")
        return value.get_secret_value()


def each_host(url: str) -> list[str]:
    """Make an address for each of the hosts that `url` lists between commas."""
    parts = _HOSTS.fullmatch(url)
    return [f"{parts[1]}{host}{parts[3]}" for host in parts[2].split(",")] if parts else [url]


def _is_address(text: str, schemes: tuple[str, ...]) -> bool:
    try:
        address = urlsplit(text)
        host = (address.hostname or "").encode("idna")
        return address.scheme in schemes and bool(host) and b" " not in host and address.port != 0
    except ValueError:  # A bad port or host. Its text may quote a password.
        return False


def explain_invalid(error: ValidationError, prefix: str = "SMARTHOME_") -> str:
    """One line that names each bad variable, and never its value."""
    return " ".join(
        f"{prefix}{each.field.upper()} is not valid: {each.message.rstrip('.')}."
        for each in Invalid.from_validation(error.errors()).errors
    )


def load_settings(**overrides: Any) -> Settings:
    """Read the environment, then files such as `smarthome_amqp_url` in `SMARTHOME_SECRETS_DIR`."""
    try:
        return Settings(_secrets_dir=os.environ.get("SMARTHOME_SECRETS_DIR"), **overrides)
    except ValidationError as error:
        raise SystemExit(explain_invalid(error)) from None
    except SettingsError:
        raise SystemExit("SMARTHOME_SECRETS_DIR must be a folder of readable files.") from None
