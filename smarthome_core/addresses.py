"""Clients' addresses, as limits count them."""

import ipaddress


def origin_of(client_ip: str | None) -> str:
    """Name one subscriber: an IPv4 address, or the IPv6 /64 in which they may pick any."""
    try:
        address = ipaddress.IPv6Address(client_ip)
    except ValueError:
        return client_ip or ""
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
