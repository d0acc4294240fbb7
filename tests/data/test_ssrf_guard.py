"""Nothing here opens a connection, except to a server that the test itself runs on loopback."""

import socket

import httpx
import pytest
from support.receivers import receiving

from backend_worker.notifications import sending
from backend_worker.notifications.ssrf_guard import AddressRefused, GuardedTransport, Policy
from smarthome_core.messages.notifications import NewWebhook
from smarthome_core.settings import Settings

PUBLIC, OTHER_PUBLIC = "44.1.2.3", "2a00:1::5"
NOT_PUBLIC = [
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.9", "192.168.1.20"),
    *("169.254.7.7", "100.64.0.1", "192.0.0.8", "198.18.0.1", "224.0.0.1", "255.255.255.255"),
    *("::1", "::", "fe80::7", "fe80::7%eth0", "fd12::7", "fec0::7", "ff02::1", "::10.1.2.3"),
    *("::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "64:ff9b:1::7", "2002:a01:203::", "2001::7"),
]


class FakeNetwork:
    """Each look-up gets the next of `answers`, and the last one from then on."""

    def __init__(self, *answers, allowed="", respond=lambda request: httpx.Response(200)):
        self.answers, self.sent, self._respond = list(answers), [], respond
        self.transport = GuardedTransport(
            Policy(allowed), self._resolve, httpx.MockTransport(self._handle)
        )

    async def _resolve(self, host):
        if not self.answers:
            raise socket.gaierror
        return self.answers.pop(0) if self.answers[1:] else self.answers[0]

    def _handle(self, request):
        self.sent.append(request)
        return self._respond(request)

    async def post(self, url="https://hook.test/in"):
        return await sending.attempt(self.transport, httpx.Request("POST", url))


@pytest.mark.parametrize("address", NOT_PUBLIC)
async def test_a_name_with_any_private_address_is_refused(address):
    network = FakeNetwork([PUBLIC, address])
    outcome = await network.post()
    assert outcome.permanent and "SMARTHOME_OUTBOUND_ALLOWED_NETWORKS" in outcome.error
    assert network.sent == []


@pytest.mark.parametrize("host", ["10.1.2.3", "167838211", "0xa.1.515", "[::ffff:a01:203]"])
async def test_an_address_is_known_however_it_is_spelt(host):
    url = NewWebhook(name="Hook", url=f"http://{host}/").url
    with pytest.raises(AddressRefused):
        Policy("").check_literal(url)
    network = FakeNetwork([PUBLIC])
    assert (await network.post(url)).permanent and network.sent == []


async def test_the_address_that_was_checked_is_the_one_connected_to():
    network = FakeNetwork([PUBLIC], ["10.1.2.3"])
    assert (await network.post("https://hook.test:8443/in")).error is None
    assert (await network.post()).permanent
    [request] = network.sent
    assert str(request.url) == f"https://{PUBLIC}:8443/in"
    assert request.headers["Host"] == "hook.test:8443"
    assert request.extensions["sni_hostname"] == "hook.test"


async def test_a_redirect_leads_nowhere():
    redirect = httpx.Response(302, headers={"Location": "http://10.1.2.3/"})
    network = FakeNetwork([PUBLIC], respond=lambda request: redirect)
    assert (await network.post()).permanent and len(network.sent) == 1


async def test_the_operator_allows_only_the_networks_that_are_named():
    allowed = Settings(outbound_allowed_networks=" 192.168.1.7/24, fd12::/16,")
    network = FakeNetwork(
        ["192.168.1.20"], ["fd12::7"], ["192.168.2.20"], allowed=allowed.outbound_allowed_networks
    )
    assert [(await network.post()).permanent for _ in range(3)] == [False, False, True]
    with pytest.raises(ValueError, match="the-lan"):
        Settings(outbound_allowed_networks="the-lan")


async def test_faults_of_the_network_are_tried_again():
    def refuse_ipv6(request):
        if ":" in request.url.host:
            raise httpx.ConnectError("No route.")
        return httpx.Response(204)

    assert (await FakeNetwork([OTHER_PUBLIC, PUBLIC], respond=refuse_ipv6).post()).error is None
    for network in (FakeNetwork(), FakeNetwork([OTHER_PUBLIC], respond=refuse_ipv6)):
        outcome = await network.post()
        assert outcome.error.startswith("Could not connect") and not outcome.permanent


async def test_the_real_transport_reaches_loopback_only_when_allowed():
    with receiving() as server:
        for allowed, arrivals in (("", 0), ("127.0.0.1/32", 1)):
            async with sending.guarded_transport(Policy(allowed)) as transport:
                outcome = await sending.attempt(transport, httpx.Request("POST", server.url))
            assert (len(server.requests), outcome.permanent) == (arrivals, not allowed)
