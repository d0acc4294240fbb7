"""A block holds consecutive readings of one device, without loss.

Its data is zlib over JSON: `[times, numbers, states]`. The first two are differences from the
reading before, times in microseconds.
"""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

HOUR_S = 3600
MAX_READINGS = 1000
MAX_JSON_BYTES = 2**17

Reading = tuple[float, int, dict[str, Any]]
"""Its time, its number and its values. `None` is a value that the device could not read."""
Position = tuple[float, int]
"""A reading's time and number, by which a device's readings are ordered."""


def hour_of(ts: float) -> float:
    return ts // HOUR_S * HOUR_S


def pack(document: object) -> bytes:
    return zlib.compress(orjson.dumps(document))


def unpack(data: bytes) -> Any:
    return orjson.loads(zlib.decompress(data))


def split(readings: Sequence[Reading]) -> Iterator[Sequence[Reading]]:
    """Divide an hour's readings into as few blocks as the limits allow."""
    for start in range(0, len(readings), MAX_READINGS):
        some = readings[start : start + MAX_READINGS]
        if len(some) > 1 and len(orjson.dumps(some)) > MAX_JSON_BYTES:
            yield from split(some[: len(some) // 2])
            yield from split(some[len(some) // 2 :])
        else:
            yield some


def encode(device_id: str, readings: Sequence[Reading]) -> dict[str, Any]:
    """Return a row of `reading_blocks`."""
    times, numbers, states = zip(*readings, strict=True)
    microseconds = [round(ts * 1e6) for ts in times]
    return {
        "device_id": device_id,
        "ts": times[0],
        "number": numbers[0],
        "last_ts": times[-1],
        "last_number": numbers[-1],
        "size": len(readings),
        "properties": dict.fromkeys(itertools.chain.from_iterable(states), True),
        "data": pack([_differences(microseconds), _differences(numbers), states]),
    }


def decode(data: bytes) -> list[Reading]:
    microseconds, numbers, states = unpack(data)
    times = [each / 1_000_000 for each in itertools.accumulate(microseconds)]
    return list(zip(times, itertools.accumulate(numbers), states, strict=True))


def _differences(numbers: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in itertools.pairwise([0, *numbers])]
