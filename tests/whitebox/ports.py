"""Ports for a launcher that a test starts."""

from support.deployments import free_ports

from smarthome.host import PublicPorts


def free_public_ports():
    """From this pytest worker's own. Two workers could draw the same `PublicPorts.any_free()`."""
    first = free_ports()
    return PublicPorts(port=first, stomp_port=first + 2, mqtt_port=first + 3)
