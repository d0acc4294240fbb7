"""Keeps users' addresses from reaching into the network that the server stands in."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from smarthome_core.errors import Invalid
from smarthome_core.settings import Settings

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Awaitable[Sequence[str]]]

MAX_ADDRESSES_TRIED = 4

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not public, though some versions of Python say that they are. The last two tunnel to IPv4.
_SPECIAL = [ip_network(each) for each in ("192.0.0.0/24", "3fff::/20", "2001::/23", "2002::/16")]


class AddressRefused(Exception):
    def __init__(self) -> None:
        # It does not say which address: that would map the private network for a stranger.
        super().__init__(
            "leads to a private, loopback or link-local address. The operator can allow it "
            "with SMARTHOME_OUTBOUND_ALLOWED_NETWORKS"
        )


class Policy:
    """Public addresses pass, and those in `allowed`, a list of networks with commas between."""

    def __init__(self, allowed: str) -> None:
        self._allowed = [ip_network(each) for each in allowed.split(",") if each]

    def check(self, address: Address) -> None:
        address = _unwrapped(address)
        if not (_is_public(address) or any(address in each for each in self._allowed)):
            raise AddressRefused

    def check_literal(self, url: str) -> None:
        """Refuse early what needs no look-up. A name is judged each time that it is used."""
        if literal := _literal(httpx.URL(url).host):
            self.check(literal)


def require_allowed(settings: Settings, url: str, *, field: str) -> None:
    """For an address that is being saved."""
    try:
        Policy(settings.outbound_allowed_networks).check_literal(url)
    except AddressRefused as refusal:
        raise Invalid(str(refusal), code="address_not_allowed", field=field) from None
    except (httpx.InvalidURL, UnicodeError):
        raise Invalid("does not have a valid host name", field=field) from None


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: Address) -> bool:
    if address.is_multicast or any(address in each for each in _SPECIAL):
        return False
    return address.is_global and (address.version == 4 or address in _GLOBAL_UNICAST)


def _literal(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


class GuardedTransport(httpx.AsyncBaseTransport):
    """Looks a name up once, checks every address, and connects to one that it checked.

    A second look-up, by the transport underneath, could be given another answer.
    """

    def __init__(self, policy: Policy, resolver: Resolver, inner: httpx.AsyncBaseTransport) -> None:
        self._policy = policy
        self._resolver = resolver
        self._inner = inner

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode("ascii")
        addresses = await self._addresses_of(host)
        for address in addresses:
            self._policy.check(address)
        failure: httpx.TransportError = httpx.ConnectError("The name has no address.")
        for address in addresses[:MAX_ADDRESSES_TRIED]:
            pinned = httpx.Request(
                request.method,
                request.url.copy_with(host=str(address)),
                headers=request.headers,
                stream=request.stream,
                extensions={**request.extensions, "sni_hostname": host},
            )
            try:
                return await self._inner.handle_async_request(pinned)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = error
        raise failure

    async def _addresses_of(self, host: str) -> list[Address]:
        if literal := _literal(host):
            return [literal]
        try:
            return [ip_address(each) for each in await self._resolver(host)]
        except (OSError, UnicodeError):
            raise httpx.ConnectError("The name was not found.") from None

    async def aclose(self) -> None:
        await self._inner.aclose()
