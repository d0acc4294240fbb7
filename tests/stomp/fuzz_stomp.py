"""pip install atheris && python tests/stomp/fuzz_stomp.py -max_total_time=120

Whatever the bytes, a session never raises, and how they are split changes nothing.
"""

import sys

import atheris

with atheris.instrument_imports(include=["netty_gateway"]):
    from netty_gateway.stomp.parser import COMMANDS
    from netty_gateway.stomp.session import Session
    from smarthome_core.errors import PlatformError

CONNECT_FRAMES = [
    b"",
    *(b"CONNECT\naccept-version:1.%d\nlogin:a\npasscode:b\n\n\0" % minor for minor in range(3)),
]
HEADERS = (
    *("destination:/queue/", "destination:/topic/home.", "destination:/queue/smarthome.commands"),
    *("id:", "message-id:", "ack:client", "transaction:", "receipt:", "content-length:"),
    *("reply-to:/topic/", "prefetch-count:", "heart-beat:", "accept-version:1.1"),
)
# One byte from 0xC0 on stands for a whole word, so that valid frames are a few mutations away.
WORDS = [*(f"{each}\n" for each in COMMANDS), *HEADERS, "\n\n\0"]
SPELLINGS = {0xC0 + position: word.encode() for position, word in enumerate(WORDS)}


def run_session(stream, size):
    session = Session()
    pieces = (stream[start : start + size] for start in range(0, len(stream), size))
    steps = [step for piece in pieces for step in session.receive(piece)]
    for action, receipt in steps:
        if isinstance(action, PlatformError):
            assert session.error(action, receipt).count(0) == 1
    return repr(steps)


def try_one(data):
    if len(data) > 2:
        stream = CONNECT_FRAMES[data[0] % 4] + b"".join(
            SPELLINGS.get(b, bytes([b])) for b in data[2:]
        )
        assert run_session(stream, data[1] + 1) == run_session(stream, len(stream))


if __name__ == "__main__":
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
