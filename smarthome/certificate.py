"""The operator's TLS certificate."""

import ssl
from pathlib import Path

from smarthome.errors import CommandError


def checked_certificate(path: Path) -> Path:
    """Return its absolute path, once it is known to hold a certificate and the matching key."""
    try:
        # Without a password, OpenSSL would stop to ask for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path, password="")
    except ssl.SSLError:
        raise CommandError(
            f"SMARTHOME_TLS_CERTIFICATE: {path} must hold the certificate chain and its "
            "unencrypted private key, as PEM. Join them with `cat fullchain.pem privkey.pem`."
        ) from None
    except OSError as error:
        raise CommandError(
            f"SMARTHOME_TLS_CERTIFICATE: cannot read {path} ({error.strerror})."
        ) from None
    return path.absolute()
