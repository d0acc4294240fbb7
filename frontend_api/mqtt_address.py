"""The address that MQTT clients are given."""

from starlette.datastructures import URL
from starlette.requests import HTTPConnection

from smarthome_core.messages.mqtt_address import MqttAddress
from smarthome_core.settings import Settings


def mqtt_address(settings: Settings, connection: HTTPConnection) -> MqttAddress:
    url = URL(settings.gateway_url or settings.public_url or str(connection.base_url))
    port = settings.mqtt_port if settings.public_mqtt_port is None else settings.public_mqtt_port
    return MqttAddress(
        host=url.hostname or settings.listen_host,
        port=port or None,
        # Not the app's scheme: a proxy of the operator's own that adds HTTPS leaves MQTT plain.
        tls=settings.devices_use_tls,
        plain_port=settings.mqtt_plain_port,
    )
