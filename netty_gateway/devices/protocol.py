"""The device protocol, JSON-RPC 2.0, as pure functions: text and time in, messages out."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

import orjson
import pydantic_core
from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from netty_gateway.devices.uplink import Entry
from smarthome_core.errors import (
    Failure,
    Invalid,
    Malformed,
    NotFound,
    PlatformError,
    TooLarge,
    printable,
)
from smarthome_core.fields import Flag, Id, Key, Number, State, Value
from smarthome_core.ids import new_id
from smarthome_core.messages.commands import DeliverCommand
from smarthome_core.messages.firmware_reports import FirmwareReport, Offer
from smarthome_core.messages.sessions import (
    MAX_PROPERTIES,
    Answer,
    Description,
    OwnKey,
    Presence,
    Report,
    SessionOpened,
)

PROTOCOL = 1
MAX_MESSAGE_BYTES = 256 * 2**10
# Unset clocks count from 1970, from 2000, or from the last boot.
MIN_PLAUSIBLE_TS = 1262304000  # 2010

_ERROR_CODES = {"malformed_json": -32700, "malformed_request": -32600, "unknown_method": -32601}
_INVALID_PARAMS, _OTHER_ERROR = -32602, -32000

RequestId = int | float | str | None


_VALUES: TypeAdapter[State] = TypeAdapter(dict[Key, Value])
_Unchecked = Annotated[dict[str, Any], Field(min_length=1, max_length=MAX_PROPERTIES)]


class _ReportParams(BaseModel):
    state: _Unchecked
    ts: Number | None = None
    boot: Annotated[str, StringConstraints(max_length=100)] | None = None
    seq: Annotated[int, Field(strict=True, ge=0, lt=2**63)] | None = None
    child: OwnKey | None = None
    restored: Flag = False
    synced: Flag = False


class _SetResult(BaseModel):
    state: _Unchecked | None = None
    ts: Number | None = None


class _Response(BaseModel):
    id: Id
    result: _SetResult | None = None


@dataclass(frozen=True, slots=True)
class Incoming:
    """A device's message. With no `content` there is nothing to do."""

    id: RequestId
    content: Entry | PlatformError | None


def read(text: str | bytes, now: float) -> Incoming:
    try:
        # NaN is let through here, so that the error can name the field that holds it.
        message = pydantic_core.from_json(text, allow_inf_nan=True)
    except ValueError as error:
        return Incoming(None, Malformed(f"This is not JSON: {error}.", code="malformed_json"))
    if not isinstance(message, dict):
        return Incoming(None, Malformed("Send one JSON object a message; there are no batches."))
    request_id = message.get("id")
    if not _is_usable_id(request_id):
        return Incoming(None, Malformed("must be a short text or a number", field="id"))
    if len(text) > MAX_MESSAGE_BYTES:
        limit = f"must be at most {MAX_MESSAGE_BYTES} bytes"
        return Incoming(request_id, TooLarge(limit, field="message"))
    try:
        if "method" not in message and ("result" in message or "error" in message):
            request_id = None  # It is our id. An error under it would look like a new command's.
            return Incoming(None, _read_answer(message, now))
        return Incoming(request_id, _read_request(message, now))
    except ValidationError as error:
        return Incoming(request_id, Invalid.from_validation(error.errors()))


def _is_usable_id(request_id: object) -> bool:
    if isinstance(request_id, str):
        return len(request_id) <= 200
    return request_id is None or (isinstance(request_id, int | float) and abs(request_id) < 2**63)


def _read_request(message: dict[str, Any], now: float) -> Entry | PlatformError | None:
    method, params = message.get("method"), message.get("params")
    if not isinstance(method, str):
        return Malformed("is required, as a text", field="method")
    if method not in ("report", "describe", "presence", "firmware"):
        unknown = NotFound(
            f"{printable(method)} is not known", code="unknown_method", field="method"
        )
        return unknown if "id" in message else None
    if not isinstance(params, dict):
        return Invalid("must be an object", field="params")
    if method == "describe":
        return Description.model_validate(params | {"kind": "description"})
    if method == "presence":
        return Presence.model_validate(params | {"kind": "presence"})
    if method == "firmware":
        return FirmwareReport.model_validate(params | {"kind": "firmware"})
    report = _ReportParams.model_validate(params)
    values = _sort_out(report.state)
    identity = _identity(report, values["state"])
    return Report(
        identity=identity if report.child is None else f"{identity} {report.child}",
        ts=plausible_time(report.ts, now),
        received_at=None if report.synced else round(now, 6),
        child=report.child,
        restored=report.restored,
        boot=None if report.boot is None else quote(report.boot),  # Any text, NUL included.
        seq=report.seq,
        clock_offset_s=_clock_offset(report, now),
        **values,
    )


def _clock_offset(report: _ReportParams, now: float) -> float | None:
    if report.ts is None:
        return None
    return 0 if report.synced else round(report.ts - now, 3)


def _sort_out(given: dict[str, Any]) -> dict[str, Any]:
    """The fields `state`, `unread` and `refused`: one bad value must not cost the others."""
    try:
        return {"state": _VALUES.validate_python(given)}
    except ValidationError as error:
        problems = {str(each["loc"][0]): each for each in error.errors()}
    unread = [key for key in problems if given.get(key, "") is None]
    named = [each | {"loc": ("state", key)} for key, each in problems.items() if key not in unread]
    return {
        "state": {key: value for key, value in given.items() if key not in problems},
        "unread": [printable(key) for key in unread],
        "refused": Invalid.from_validation(named).errors,
    }


def _identity(report: _ReportParams, state: State) -> str:
    if report.boot is not None and report.seq is not None:
        return f"seq {report.boot} {report.seq}"
    if report.ts is not None and report.ts >= MIN_PLAUSIBLE_TS:
        # 21 and 21.0 are one value.
        values = {k: float(v) if type(v) is int else v for k, v in state.items()}
        return f"ts {report.ts} {orjson.dumps(values, option=orjson.OPT_SORT_KEYS).decode()}"
    # A clock that is stuck must not make "open, shut, open" look like a repeat.
    return new_id()


def _read_answer(message: dict[str, Any], now: float) -> Answer | None:
    if message.get("id") is None:
        return None  # The device could not read something of ours.
    error, result = message.get("error"), message.get("result")
    # Any result confirms. Only an object can also carry a state, and that may be empty.
    usable = {k: v for k, v in result.items() if v != {}} if isinstance(result, dict) else None
    response = _Response.model_validate({"id": message["id"], "result": usable})
    if error is not None:
        reason = error.get("message") if isinstance(error, dict) else error
        refusal = printable(reason, 200) if isinstance(reason, str) else ""
        return Answer(command_id=response.id, ts=now, refusal=refusal or "The device refused.")
    outcome = response.result or _SetResult()
    values = _sort_out(outcome.state or {})
    values["state"] = values["state"] or None
    ts = plausible_time(outcome.ts, now)
    return Answer(command_id=response.id, ts=ts, received_at=round(now, 6), **values)


def plausible_time(ts: float | None, now: float) -> float:
    return round(ts if ts is not None and MIN_PLAUSIBLE_TS <= ts <= now else now, 6)


def hello(device_id: str, welcome: SessionOpened, now: float) -> str:
    params = {"protocol": PROTOCOL, "device_id": device_id, "time": now, **welcome.model_dump()}
    return _encode(method="hello", params=params)


def command(delivery: DeliverCommand) -> str:
    params = delivery.model_dump(include={"state", "seq", "expires_at", "request_id"})
    if delivery.child is not None:
        params |= {"child": delivery.child, "device_id": delivery.device_id}
    return _encode(id=delivery.command_id, method="set", params=params)


def update(offer: Offer) -> str:
    return _encode(method="update", params=offer.model_dump())


def acknowledgement(request_id: RequestId) -> str:
    return _encode(id=request_id, result={})


def error_response(request_id: RequestId, failure: Failure) -> str:
    number = _INVALID_PARAMS if failure.kind == "invalid" else _OTHER_ERROR
    data = {
        "code": failure.code,
        "retry": failure.kind in ("unavailable", "too_many"),
        "errors": [each.model_dump() for each in failure.errors],
    }
    if failure.kept is not None:
        data["kept"] = failure.kept
    number = _ERROR_CODES.get(failure.code, number)
    return _encode(id=request_id, error={"code": number, "message": failure.message, "data": data})


def _encode(**fields: Any) -> str:
    return orjson.dumps({"jsonrpc": "2.0", **fields}).decode()
