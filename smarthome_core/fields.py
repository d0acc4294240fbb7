"""Field types and base models that keep bad input out, whichever protocol brings it."""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
)

from smarthome_core.ids import ID_PATTERN
from smarthome_core.wording import PATTERN_MESSAGES

MAX_TEXT_LENGTH = 1024
MAX_NUMBER = 2**53  # Beyond this, JSON readers round integers.
BINARY_AS_BASE64 = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def _one_line(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("must not contain a line break, a tab or another control character")
    return text


def as_name(text: str, longest: int = 100) -> str:
    """Make a name from another system fit, changing only what a `Name` cannot hold."""
    return _UNSTORABLE.sub("?", _CONTROL.sub(" ", text))[:longest].strip()


def _storable(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise ValueError("must not contain NUL or half of a surrogate pair")
    return text


def scalar(value: object) -> bool | int | float | str:
    if isinstance(value, str):
        if len(value) > MAX_TEXT_LENGTH:
            raise ValueError(f"must be at most {MAX_TEXT_LENGTH} characters long")
        return _storable(value)
    if not isinstance(value, int | float):
        raise ValueError("must be a boolean, a number or a text")
    if not abs(value) <= MAX_NUMBER:  # NaN fails every comparison.
        raise ValueError("must be a finite number between -2^53 and 2^53")
    return value


def _written_time(value: object) -> object:
    # Pydantic takes any number for Unix time, also in a query: `from=2030` would mean 1970.
    if isinstance(value, int | float) or (isinstance(value, str) and not _DATE.match(value)):
        raise ValueError("must be an RFC 3339 time, such as 2030-01-31T18:00:00Z")
    return value


def matching(pattern: str, message: str) -> StringConstraints:
    """A text that does not match gets the message, since a pattern means nothing to a person."""
    PATTERN_MESSAGES[pattern] = message
    return StringConstraints(pattern=pattern)


OneLine = AfterValidator(_one_line)
Storable = AfterValidator(_storable)

Id = Annotated[str, matching(ID_PATTERN, "is not a valid id")]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), OneLine
]
Key = Annotated[
    str,
    matching(
        r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$",
        "must be 1 to 64 letters (a to z), digits, _ or -, with no spaces and no - at the start",
    ),
]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]
Time = AwareDatetime
"""A time in an answer. Stored Unix seconds convert to it."""
GivenTime = Annotated[AwareDatetime, BeforeValidator(_written_time)]

Scalar = bool | int | float | str
# Not a `PlainValidator`, which also calls Python for each value that is serialized.
Value = Annotated[Scalar, BeforeValidator(scalar)]
Values = Annotated[dict[Key, Value], Field(min_length=1, max_length=256)]
State = dict[str, Scalar]


class Input(BaseModel):
    """What a user sends. A misspelt field is an error, so that it is never silently lost."""

    model_config = ConfigDict(extra="forbid")


class Output(BaseModel):
    """What a user gets. Every field is always present."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class Patch(Input):
    """A partial update: a field that is left out stays as it is, also across the bus."""

    @model_serializer(mode="wrap")
    def _only_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {
            name: value for name, value in serialize(self).items() if name in self.model_fields_set
        }


def unless_default(default: Any, **options: Any) -> Any:
    """A field that is written out only when it is used, so what does not use it stays the same.

    ETags and idempotency keys from before the field existed then still match.
    """
    return Field(default, exclude_if=lambda value: value == default, **options)


def omitted() -> Any:
    """The default of a `Patch` field: it may be left out, yet `null` must still fit its type."""
    return Field(default_factory=lambda: None)
