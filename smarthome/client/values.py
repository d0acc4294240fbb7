"""What a device sends, checked at once so that a mistake is raised where it is made."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

Value = bool | int | float | str
State = dict[str, Value]
Properties = Sequence[Mapping[str, Any]]


def checked(state: Mapping[str, Value | None]) -> State:
    for key, value in state.items():
        is_finite = not isinstance(value, float) or math.isfinite(value)
        if not (is_finite and isinstance(value, Value | None)):
            raise ValueError(f"{key} is {value!r}; it must be a boolean, a finite number or text.")
    copy: State = as_json(dict(state))
    return copy


def as_json(content: object) -> Any:
    """A copy, which later changes to `content` do not reach."""
    try:
        return orjson.loads(orjson.dumps(content))
    except orjson.JSONEncodeError as error:
        raise ValueError(f"This cannot be sent as JSON: {error}") from None
