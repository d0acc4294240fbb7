"""What a launcher needs from this machine: valid settings, free ports and enough open files."""

import errno
import random
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from smarthome.errors import CommandError
from smarthome_core import gateway_address
from smarthome_core.settings import Settings, load_settings

# Not 1883, which a household's Mosquitto may need at its next start.
DEFAULT_MQTT_PORT = 1884
_MAX_OPEN_FILES = 65_536


def checked_settings(**overrides: object) -> Settings:
    try:
        return load_settings(**overrides)
    except SystemExit as refusal:
        raise CommandError(str(refusal)) from None


def raise_open_file_limit() -> int:
    """Raise the limit for this process and its children, and return it."""
    if sys.platform == "win32":
        return _MAX_OPEN_FILES
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS calls its limit infinite, and refuses more than this.
    limit = 10_240 if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    return limit


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family)


@dataclass(frozen=True)
class PublicPorts:
    """Where browsers, devices, STOMP and MQTT clients reach a deployment."""

    host: str = "127.0.0.1"
    port: int = 8080
    stomp_port: int = 61613
    # 0 for none. None until `with_default_mqtt_port`, and after it if the default is taken.
    mqtt_port: int | None = None
    mqtt_plain_port: int | None = None

    @classmethod
    def any_free(cls) -> "PublicPorts":
        # Below the ports that Linux gives to outgoing connections, and above the clusters' own.
        for port in random.sample(range(23_000, 32_000, 4), 100):
            ports = cls(port=port, stomp_port=port + 2, mqtt_port=port + 3)
            with suppress(CommandError):
                ports.require_free()
                return ports
        raise CommandError("No free ports were found on 127.0.0.1.")

    def with_default_mqtt_port(self) -> "PublicPorts":
        """Take the default if it is free. One who never asked for MQTT can start without it."""
        if self.mqtt_port is None and DEFAULT_MQTT_PORT not in self.numbers:
            with suppress(OSError):
                listen(self.host, DEFAULT_MQTT_PORT).close()
                return replace(self, mqtt_port=DEFAULT_MQTT_PORT)
        return self

    @property
    def numbers(self) -> set[int]:
        return {port for port, _, _ in self._uses()}

    def _uses(self) -> list[tuple[int, str, str]]:
        """Each port, what takes it, and the option that moves it."""
        uses = [
            (self.port, "the app", "--port"),
            (self.gateway_port, "the gateway", "--port (the gateway takes the port after it)"),
            (self.stomp_port, "STOMP", "--stomp-port"),
            (self.mqtt_port, "MQTT", "--mqtt-port"),
            (self.mqtt_plain_port, "plain MQTT", "SMARTHOME_MQTT_PLAIN_PORT"),
        ]
        return [(port, user, option) for port, user, option in uses if port]

    @property
    def gateway_port(self) -> int:
        return self.port + 1

    @property
    def url(self) -> str:
        return f"http://{self._local_host}:{self.port}"

    @property
    def gateway_url(self) -> str:
        return f"ws://{self._local_host}:{self.gateway_port}"

    @property
    def _local_host(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"[{host}]" if ":" in host else host

    def rows(self, settings: Settings, *, has_proxy: bool = True) -> dict[str, object]:
        """The addresses to show, which an operator can override."""
        own_url = self.url.replace("http", "https", 1) if settings.tls_certificate else self.url
        url = (settings.public_url or own_url).rstrip("/")
        gateway_url = gateway_address.gateway_url(
            settings, url, has_proxy=has_proxy, port=self.gateway_port
        )
        tls = bool(settings.tls_certificate) if has_proxy else settings.devices_use_tls
        return {
            "App": url,
            "API reference": f"{url}/docs",
            "Devices": f"{gateway_url}/device",
            "STOMP": f"{self._host_in(url)}:{self.stomp_port}{' (TLS)' if tls else ''}",
        } | self._mqtt_rows(gateway_url, tls=tls)

    def _mqtt_rows(self, gateway_url: str, *, tls: bool) -> dict[str, object]:
        host, shown = self._host_in(gateway_url), f"only {gateway_url}/mqtt"
        if self.mqtt_port:
            shown = f"{host}:{self.mqtt_port}{' (TLS)' if tls else ''}"
        elif self.mqtt_port is None:
            shown += f", because port {DEFAULT_MQTT_PORT} is in use. Choose another --mqtt-port."
        rows: dict[str, object] = {"MQTT": shown}
        if self.mqtt_plain_port:
            warning = "Warning: its passwords and messages can be read on the way."
            rows["MQTT without TLS"] = f"{host}:{self.mqtt_plain_port}  {warning}"
        return rows

    def _host_in(self, url: str) -> str:
        host = urlsplit(url).hostname or self.host
        return f"[{host}]" if ":" in host else host

    def require_free(self) -> None:
        users: dict[int, str] = {}
        for port, user, option in self._uses():
            if users.setdefault(port, user) != user:
                raise CommandError(f"Port {port} is for {users[port]}. Choose another {option}.")
            self._require(port, option)

    def _require(self, port: int, option: str) -> None:
        try:
            listen(self.host, port).close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                advice = f"Port {port} is in use. Stop what uses it, or choose another {option}."
            elif error.errno == errno.EACCES:
                advice = f"This user may not listen on port {port}. Choose another {option}."
            else:
                advice = f"{self.host} is not an address of this machine. Choose another --host."
            raise CommandError(advice) from None
