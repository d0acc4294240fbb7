"""The operator's TLS certificate."""

import asyncio
import ipaddress
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509

from smarthome.errors import CommandError
from smarthome_core.logs import get_logger

RENEWAL_CHECK_S = 2

log = get_logger(__name__)


def checked_certificate(path: Path) -> Path:
    """Return its absolute path, once it is known to hold a certificate and the matching key."""
    _load(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), path)
    return path.absolute()


def _load(context: ssl.SSLContext, path: Path, key: Path | None = None) -> None:
    try:
        for file in filter(None, (path, key)):
            file.open("rb").close()  # OpenSSL does not say which of the two it cannot read.
        # Without a password, OpenSSL would stop to ask for one.
        context.load_cert_chain(path, key, password="")
    except ssl.SSLError:
        if key:
            raise CommandError(
                f"{path} must hold the certificate chain, and {key} its unencrypted private key, "
                "both as PEM."
            ) from None
        raise CommandError(
            f"SMARTHOME_TLS_CERTIFICATE: {path} must hold the certificate chain and its "
            "unencrypted private key, as PEM. Join them with `cat fullchain.pem privkey.pem`."
        ) from None
    except OSError as error:
        raise CommandError(
            f"The TLS certificate: cannot read {error.filename or path} ({error.strerror})."
        ) from None


class Certificate:
    """What `smarthome up` shows on its ports, which has no proxy to do it."""

    def __init__(self, path: Path, key: Path | None = None) -> None:
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._path, self._key = path, key
        self._stamps = self._read_stamps()
        _load(self.context, path, key)
        self._leaf = x509.load_pem_x509_certificates(path.read_bytes())[0]

    @property
    def names(self) -> list[str]:
        """Host names first, then addresses. Browsers ignore the common name."""
        try:
            found = self._leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except x509.ExtensionNotFound:
            return []
        addresses = map(str, found.get_values_for_type(x509.IPAddress))
        return [*(name.lower() for name in found.get_values_for_type(x509.DNSName)), *addresses]

    def covers(self, host: str) -> bool:
        with suppress(ValueError):
            return str(ipaddress.ip_address(host)) in self.names
        return not {host, f"*.{host.partition('.')[2]}"}.isdisjoint(self.names)

    def warning(self, host: str) -> str | None:
        """Why a browser that trusts its issuer would still refuse it at this host."""
        if (end := self._leaf.not_valid_after_utc) < datetime.now(UTC):
            return f"The certificate expired on {end:%Y-%m-%d}, so browsers will refuse it."
        if not self.covers(host):
            names = ", ".join(self.names) or "no name"
            return f"The certificate is for {names}, so browsers will refuse it at {host}."
        return None

    async def follow_renewals(self) -> None:
        while True:
            await asyncio.sleep(RENEWAL_CHECK_S)
            self.renew()

    def renew(self) -> None:
        """Take changed files for new connections. Open ones stay."""
        before, self._stamps = self._stamps, self._read_stamps()
        if self._stamps == before:
            return
        try:
            # On a spare one first: a load that fails halfway leaves a context without its key.
            _load(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self._path, self._key)
            _load(self.context, self._path, self._key)
        except CommandError as error:
            log.warning("kept the earlier certificate", reason=str(error))
        else:
            log.info("took the renewed certificate")

    def _read_stamps(self) -> list[tuple[int, int, int]] | None:
        try:
            stats = [file.stat() for file in (self._path, self._key) if file]
        except OSError:
            return None
        return [(each.st_ino, each.st_size, each.st_ctime_ns) for each in stats]


def context_for_own_ports() -> ssl.SSLContext:
    """For calls to a port that this very process holds, where there is nobody else to rule out.

    The certificate is seldom for the loopback address, and this machine may not know its issuer.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
