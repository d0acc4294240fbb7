import ssl
from pathlib import Path
from typing import Annotated

import typer

from smarthome.errors import CommandError

_BROKER, _CLOUD = "The home's MQTT broker", "The cloud"


def register(app: typer.Typer) -> None:
    bridges = typer.Typer(no_args_is_help=True, help="Join another system's devices, as a hub.")
    bridges.command()(zigbee2mqtt)
    app.add_typer(bridges, name="bridge")


def _option(panel: str, variable: str, explanation: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        envvar=f"SMARTHOME_{variable}", help=explanation, rich_help_panel=panel
    )
    return option


def zigbee2mqtt(
    token: Annotated[str, _option(_CLOUD, "DEVICE_TOKEN", "The token of a device of type hub.")],
    url: Annotated[
        str, _option(_CLOUD, "GATEWAY_URL", "The gateway's ws:// or wss:// address.")
    ] = "ws://127.0.0.1:8081/device",
    ca: Annotated[
        Path | None, _option(_CLOUD, "CA", "A PEM file to trust in place of the system's CAs.")
    ] = None,
    buffer: Annotated[
        int, _option(_CLOUD, "BUFFER", "How many reports are kept while the cloud is away.")
    ] = 10_000,
    mqtt: Annotated[
        str, _option(_BROKER, "MQTT_URL", "Its mqtt:// address, or mqtts:// for TLS.")
    ] = "mqtt://127.0.0.1:1883",
    base_topic: Annotated[
        str, _option(_BROKER, "MQTT_BASE_TOPIC", "Zigbee2MQTT's base topic.")
    ] = "zigbee2mqtt",
    mqtt_username: Annotated[str | None, _option(_BROKER, "MQTT_USERNAME", "Who signs in.")] = None,
    mqtt_password: Annotated[
        str | None, _option(_BROKER, "MQTT_PASSWORD", "Safer in the environment than here.")
    ] = None,
    mqtt_ca: Annotated[
        Path | None,
        _option(_BROKER, "MQTT_CA", "A PEM file to trust in place of the system's CAs."),
    ] = None,
    mqtt_cert: Annotated[
        Path | None,
        _option(_BROKER, "MQTT_CERT", "A PEM file with a client certificate and its key."),
    ] = None,
) -> None:
    """Join the devices of a Zigbee2MQTT network. Run it in the home, beside the broker."""
    from smarthome.bridges.zigbee2mqtt.bridge import run
    from smarthome.bridges.zigbee2mqtt.broker import Broker

    if ca and not url.startswith("wss:"):
        raise CommandError("--ca needs a wss:// address in --url.")
    broker = Broker.at(mqtt, base_topic, mqtt_username, mqtt_password, _tls(mqtt_ca, mqtt_cert))
    run(broker, url, token, buffer, _tls(ca))


def _tls(authority: Path | None, certificate: Path | None = None) -> ssl.SSLContext | None:
    if not (authority or certificate):
        return None
    reading = authority
    try:
        context = ssl.create_default_context(cafile=authority)
        if reading := certificate:
            context.load_cert_chain(reading)
    except OSError as error:
        raise CommandError(f"Cannot use {reading} as a PEM file: {error.strerror}.") from None
    return context
