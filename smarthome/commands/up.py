from pathlib import Path
from typing import Annotated

import typer

from smarthome.options import DataDir, Demo, DemoBuilding, Host, MqttPort, Port, StompPort


def register(app: typer.Typer) -> None:
    app.command()(up)


def up(
    host: Host = "127.0.0.1",
    port: Port = 8080,
    stomp_port: StompPort = 61613,
    mqtt_port: MqttPort = None,
    demo: Demo = False,
    demo_building: DemoBuilding = False,
    data_dir: DataDir = None,
    tls_certificate: Annotated[
        Path | None,
        typer.Option(
            envvar="SMARTHOME_TLS_CERTIFICATE",
            help="A PEM file with the certificate chain, and its key unless --tls-key has that. "
            "Every port then speaks TLS.",
        ),
    ] = None,
    tls_key: Annotated[
        Path | None,
        typer.Option(envvar="SMARTHOME_TLS_KEY", help="A PEM file with the certificate's key."),
    ] = None,
    plain_devices: Annotated[
        bool,
        typer.Option(
            envvar="SMARTHOME_PLAIN_DEVICES",
            help="With a certificate, keep the ports of devices, STOMP and MQTT without TLS.",
        ),
    ] = False,
) -> None:
    """Run everything in this process, on SQLite. Ctrl-C stops it."""
    from smarthome import embedded
    from smarthome.datadir import default_data_dir
    from smarthome.errors import CommandError
    from smarthome.host import PublicPorts, checked_settings

    if tls_key and not tls_certificate:
        raise CommandError("--tls-key needs --tls-certificate.")
    settings = checked_settings(tls_certificate=tls_certificate, plain_devices=plain_devices)
    embedded.run(
        settings,
        data_dir or default_data_dir("embedded"),
        PublicPorts(host, port, stomp_port, mqtt_port, settings.mqtt_plain_port),
        tls_key=tls_key,
        demo=demo,
        demo_building=demo_building,
    )
