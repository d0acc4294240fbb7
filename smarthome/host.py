"""What a launcher needs from this machine: valid settings, free ports and enough open files."""

import errno
import random
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from smarthome.errors import CommandError
from smarthome_core.settings import Settings, load_settings

_MAX_OPEN_FILES = 65_536


def checked_settings() -> Settings:
    try:
        return load_settings()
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
    """Where browsers, devices and STOMP clients reach a deployment."""

    host: str = "127.0.0.1"
    port: int = 8080
    stomp_port: int = 61613

    @classmethod
    def any_free(cls) -> "PublicPorts":
        # Below the ports that Linux gives to outgoing connections, and above the clusters' own.
        for port in random.sample(range(23_000, 32_000, 3), 100):
            ports = cls(port=port, stomp_port=port + 2)
            with suppress(CommandError):
                ports.require_free()
                return ports
        raise CommandError("No free ports were found on 127.0.0.1.")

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

    def rows(self, settings: Settings) -> dict[str, object]:
        """The addresses to show, which an operator can override."""
        own_url = self.url.replace("http", "https", 1) if settings.tls_certificate else self.url
        url = (settings.public_url or own_url).rstrip("/")
        host = urlsplit(url).hostname or self.host
        host = f"[{host}]" if ":" in host else host
        if url.startswith("https:"):  # With TLS, HAProxy serves both on one port.
            gateway_url = settings.gateway_url or f"wss://{urlsplit(url).netloc}"
        else:
            gateway_url = settings.gateway_url or f"ws://{host}:{self.gateway_port}"
        return {
            "App": url,
            "API reference": f"{url}/docs",
            "Devices": f"{gateway_url.rstrip('/')}/device",
            "STOMP": f"{host}:{self.stomp_port}",
        }

    def require_free(self) -> None:
        if self.stomp_port in (self.port, self.gateway_port):
            raise CommandError(
                f"The app and the gateway take ports {self.port} and {self.gateway_port}. "
                "Choose another --stomp-port."
            )
        self._require(self.port, "--port")
        self._require(self.gateway_port, "--port (the gateway takes the port after it)")
        self._require(self.stomp_port, "--stomp-port")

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
