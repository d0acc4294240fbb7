"""Bytes in, frames out. However the bytes are split, the frames and the error are the same."""

import re

from netty_gateway.stomp.frames import ESCAPES, NEVER_ESCAPED, VERSIONS, Frame, Version
from smarthome_core.errors import Malformed, TooLarge, printable

MAX_BODY_BYTES = 2**20
MAX_HEAD_BYTES = 16 * 2**10
MAX_HEADERS = 128
MAX_COMMAND_LINE_BYTES = 32

COMMANDS = (
    *("CONNECT", "STOMP", "SEND", "SUBSCRIBE", "UNSUBSCRIBE", "ACK", "NACK"),
    *("BEGIN", "COMMIT", "ABORT", "DISCONNECT"),
)

_BY_LINE = {f"{name}{end}".encode(): name for name in COMMANDS for end in ("\n", "\r\n")}
_FRAME_START = re.compile(rb"[^\r\n]")
_COMMAND_END = re.compile(rb"[\n\0]")
_HEAD_END = re.compile(rb"\n\r?\n|\0")
_ESCAPE = re.compile(r"\\.?")
_UNESCAPES = {version: {v: k for k, v in ESCAPES[version].items()} for version in VERSIONS}


class Parser:
    """After it has raised, the stream is lost: nothing says where the next frame begins."""

    def __init__(self) -> None:
        self.version: Version = "1.0"
        """May be changed between two frames."""
        self.unfinished: Frame | None = None
        """The frame whose body is being read."""
        self._buffer = bytearray()
        self._length: int | None = None
        self._searched = 0  # So that a frame that trickles in is not searched again and again.

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_frame(self) -> Frame | None:
        """Return `None` until a frame is complete. Raises `Malformed` or `TooLarge`."""
        frame = self.unfinished
        if frame is None:
            if (frame := self._read_head()) is None:
                return None
            self.unfinished = frame
            self._length = _declared_length(frame)
        if (end := self._find_body_end()) is None:
            return None
        frame.body = self._take(end)
        del self._buffer[:1]
        self.unfinished = None
        return frame

    def _read_head(self) -> Frame | None:
        buffer = self._buffer
        start = _FRAME_START.search(buffer)
        del buffer[: start.start() if start else len(buffer)]
        line_end = _COMMAND_END.search(buffer, 0, MAX_COMMAND_LINE_BYTES)
        if line_end is None and len(buffer) < MAX_COMMAND_LINE_BYTES:
            return None
        line = bytes(buffer[: line_end.end() if line_end else MAX_COMMAND_LINE_BYTES])
        if (command := _BY_LINE.get(line)) is None:
            shown = printable(line.rstrip(b"\r\n").decode("ascii", "replace"))
            reason = f'"{shown}" is not a command. Use one of {", ".join(COMMANDS)}.'
            raise Malformed(reason, code="unknown_command")
        end = _HEAD_END.search(buffer, self._searched, MAX_HEAD_BYTES)
        if end is None:
            if len(buffer) >= MAX_HEAD_BYTES:
                reason = f"A frame's headers may take {MAX_HEAD_BYTES:,} bytes."
                raise TooLarge(reason, code="headers_too_large")
            self._searched = max(len(buffer) - 2, 0)
            return None
        if buffer[end.start()] == 0:
            raise _malformed("A frame needs an empty line after its headers, and no NUL in them.")
        version = "1.0" if command in NEVER_ESCAPED else self.version
        # Before 1.2 a CR belongs to the value, unless the command shows that lines end in CRLF.
        crlf = version != "1.1" or line.endswith(b"\r\n")
        return Frame(command, _read_headers(self._take(end.end()), version, crlf))

    def _find_body_end(self) -> int | None:
        buffer = self._buffer
        if self._length is not None:
            if len(buffer) <= self._length:
                return None
            if buffer[self._length] != 0:
                raise _malformed("content-length: no NUL follows that many bytes of the body")
            return self._length
        end = buffer.find(0, self._searched, MAX_BODY_BYTES + 1)
        if end < 0 and len(buffer) > MAX_BODY_BYTES:
            raise _body_too_large()
        self._searched = len(buffer)
        return end if end >= 0 else None

    def _take(self, count: int) -> bytes:
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        self._searched = 0
        return taken


def _read_headers(head: bytes, version: Version, crlf: bool) -> dict[str, str]:
    try:
        lines = head.decode().split("\n")[1:-2]
    except UnicodeDecodeError:
        raise _malformed("Headers must be UTF-8.") from None
    if len(lines) > MAX_HEADERS:
        raise TooLarge(f"A frame may have {MAX_HEADERS} headers.", code="too_many_headers")
    headers: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        name, colon, value = (line.removesuffix("\r") if crlf else line).partition(":")
        if version == "1.0":
            name, value = name.strip(" "), value.strip(" ")
        elif "\\" in line:
            name, value = _unescape(name, version), _unescape(value, version)
        if not name or not colon:
            raise _malformed(f"Header {number} must be a name, a colon and a value.")
        headers.setdefault(name, value)
    return headers


def _unescape(text: str, version: Version) -> str:
    try:
        return _ESCAPE.sub(lambda found: _UNESCAPES[version][found[0]], text)
    except KeyError as unknown:
        escape = printable(unknown.args[0])
        raise _malformed(f"{escape} is not an escape in a header of STOMP {version}.") from None


def _declared_length(frame: Frame) -> int | None:
    if (text := frame.headers.get("content-length")) is None:
        return None
    if (length := whole_number(text, "content-length")) > MAX_BODY_BYTES:
        raise _body_too_large()
    return length


def whole_number(text: str, header: str) -> int:
    digits = text.strip(" ")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 20):
        raise Malformed("must be a whole number, 0 or more", code="malformed_frame", field=header)
    return int(digits)


def _malformed(reason: str) -> Malformed:
    return Malformed(reason, code="malformed_frame")


def _body_too_large() -> TooLarge:
    return TooLarge(f"A frame's body may take {MAX_BODY_BYTES:,} bytes.", code="frame_too_large")
