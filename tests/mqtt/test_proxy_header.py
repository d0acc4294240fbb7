import pytest
from support.mqtt_wire import connect_packet

from netty_gateway.addresses import ProxyHeader

CONNECT = connect_packet("pass\r\nword")


@pytest.mark.parametrize(
    ("line", "address"),
    [
        (b"PROXY TCP4 203.0.113.9 10.0.0.1 5000 1884\r\n", "203.0.113.9"),
        (b"PROXY TCP6 2001:db8::9 2001:db8::1 5000 1884\r\n", "2001:db8::9"),
        (b"PROXY TCP6 ::ffff:203.0.113.9 ::ffff:10.0.0.1 5000 1884\r\n", "203.0.113.9"),
        (b"PROXY TCP4 \xff<b> 10.0.0.1 5000 1884\r\n", None),
        (b"PROXY UNKNOWN\r\n", None),
        (b"", None),
    ],
)
def test_the_line_is_taken_off_wherever_the_stream_is_split(line, address):
    stream = line + CONNECT
    for at in range(1, len(stream)):
        header = ProxyHeader()
        passed = header.feed(stream[:at])
        passed = header.feed(stream[at:]) if passed is None else passed + stream[at:]
        assert (passed, header.address) == (CONNECT, address)


def test_a_line_without_an_end_is_not_held_for_long():
    endless = b"PROXY " + b"x" * 200
    assert ProxyHeader().feed(endless) == endless
