"""The parser and the encoder, bytes in and frames out."""

from itertools import pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from netty_gateway.stomp.frames import VERSIONS, Frame, encode
from netty_gateway.stomp.parser import MAX_BODY_BYTES, MAX_HEAD_BYTES, MAX_HEADERS, Parser
from smarthome_core.errors import PlatformError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

PIECES = [
    *(b"SEND\n", b"SEND\r\n", b"CONNECT\n", b"SEND\na:b\n\nbody\0", b"SEND\ncontent-length:2\n"),
    *(b"\n", b"\r", b"\r\n", b"\0", b":", b"\\", b"\\n", b"\\r", b"a:b\n", b"x", b"\xc3", b"\xa9"),
]
texts = st.text(st.sampled_from("ab:\\nrc\n\r é😀"), max_size=6)
headers = st.dictionaries(texts.filter(bool), texts, max_size=4)


def parse(*chunks, version="1.2"):
    """The frames, followed by the error's code and message if there is one."""
    parser, found = Parser(), []
    parser.version = version
    try:
        for chunk in chunks:
            parser.feed(chunk)
            found.extend(iter(parser.next_frame, None))
    except PlatformError as error:
        found.append((error.code, error.message))
    return found


def split(stream, cuts):
    return [stream[start:end] for start, end in pairwise([0, *sorted(cuts), len(stream)])]


@seeded
@given(st.lists(st.sampled_from(PIECES)), st.sets(st.integers(0, 80)), st.sampled_from(VERSIONS))
def test_any_split_gives_the_same_frames_and_the_same_error(pieces, cuts, version):
    stream = b"SEND\n" + b"".join(pieces)
    whole = parse(stream, version=version)
    assert parse(*split(stream, cuts), version=version) == whole
    assert parse(*split(stream, range(len(stream))), version=version) == whole


@seeded
@given(
    st.lists(st.tuples(headers, st.binary(max_size=20), st.sampled_from([b"", b"\n", b"\r\n\n"]))),
    st.sets(st.integers(0, 200)),
    st.sampled_from(["1.1", "1.2"]),
)
def test_what_is_encoded_is_read_back(parts, cuts, version):
    frames, stream = [], b""
    for given_headers, body, gap in parts:
        length = {"content-length": str(len(body))} if 0 in body else {}
        frames.append(Frame("SEND", given_headers | length, body))
        stream += encode(frames[-1], version) + gap
    assert parse(*split(stream, cuts), version=version) == frames


@seeded
@given(headers, st.sampled_from(VERSIONS))
@example({"\r": "a", "\\r": "b"}, "1.0")
def test_no_header_can_pass_for_two(given_headers, version):
    head = encode(Frame("MESSAGE", given_headers), version).decode()
    assert head.count("\n") == len(given_headers) + 2


@pytest.mark.parametrize(
    ("version", "stream", "expected"),
    [
        ("1.0", b"SEND\na: \\n \n\n\0", "\\n"),
        ("1.1", b"SEND\na: \\n\\c\\\\n \n\n\0", " \n:\\n "),
        ("1.1", b"SEND\na:b\r\n\n\0", "b\r"),
        ("1.1", b"SEND\r\na:b\r\n\r\n\0", "b"),
        ("1.2", b"SEND\na:\\r\r\n\n\0", "\r"),
        ("1.2", b"CONNECT\na:\\t\n\n\0", "\\t"),
        ("1.2", b"SEND\na:first:more\na:second\n\n\0", "first:more"),
        ("1.2", b"SEND\na:\n\n\0", ""),
    ],
)
def test_headers_by_version(version, stream, expected):
    assert parse(stream, version=version)[0].headers == {"a": expected}


def test_frames_at_the_limits_pass():
    body, filler = b"x" * MAX_BODY_BYTES, b"x" * (MAX_HEAD_BYTES - len(b"SEND\na:\n\n"))
    assert parse(b"SEND\na:" + filler + b"\n\n" + body + b"\0")[0].body == body
    assert parse(b"SEND\n" + b"a:b\n" * MAX_HEADERS + b"\n\0") == [Frame("SEND", {"a": "b"})]


BAD = {
    "lower case": (b"send\n", "unknown_command"),
    "HTTP": (b"GET / HTTP/1.1\r\n", "unknown_command"),
    "endless command": (b"\x16" * 40, "unknown_command"),
    "no colon": (b"SEND\nnonsense\n\n\0", "malformed_frame"),
    "no name": (b"SEND\n:b\n\n\0", "malformed_frame"),
    "no empty line": (b"SEND\na:b\n\0", "malformed_frame"),
    "not UTF-8": (b"SEND\na:\xff\n\n\0", "malformed_frame"),
    "1.2's escape": (b"SEND\na:\\r\n\n\0", "malformed_frame"),
    "half an escape": (b"SEND\na:\\\n\n\0", "malformed_frame"),
    "negative length": (b"SEND\ncontent-length:-1\n\n\0", "malformed_frame"),
    "odd digits": ("SEND\ncontent-length:²\n\n\0".encode(), "malformed_frame"),
    "endless number": (b"SEND\ncontent-length:" + b"9" * 5000 + b"\n\n", "malformed_frame"),
    "short length": (b"SEND\ncontent-length:1\n\nab\0", "malformed_frame"),
    "announced size": (b"SEND\ncontent-length:%d\n\n" % (MAX_BODY_BYTES + 1), "frame_too_large"),
    "endless body": (b"SEND\n\n" + b"x" * (MAX_BODY_BYTES + 1), "frame_too_large"),
    "endless header": (b"SEND\na:" + b"x" * MAX_HEAD_BYTES, "headers_too_large"),
    "many headers": (b"SEND\n" + b"a:b\n" * (MAX_HEADERS + 1) + b"\n", "too_many_headers"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_frames_are_named(name):
    stream, code = BAD[name]
    assert [each[0] for each in parse(stream, version="1.1")] == [code]
