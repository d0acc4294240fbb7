"""The address that devices are given."""

from urllib.parse import urlsplit

from smarthome_core.settings import Settings


def gateway_url(
    settings: Settings, app_url: str, *, has_proxy: bool, port: int | None = None
) -> str:
    """`port` is the gateway's own, if that is known. Else it is the one after the app's."""
    if settings.gateway_url:
        return settings.gateway_url.rstrip("/")
    app = urlsplit(app_url)
    is_https, has_own_tls = app.scheme == "https", settings.tls_certificate and not has_proxy
    if is_https and not has_own_tls:  # The proxy that adds TLS serves both on one port.
        return f"wss://{app.netloc}"
    scheme = "wss" if has_own_tls and settings.devices_use_tls else "ws"
    host = app.netloc.removesuffix(f":{app.port}")
    return f"{scheme}://{host}:{port or (app.port or (443 if is_https else 80)) + 1}"
