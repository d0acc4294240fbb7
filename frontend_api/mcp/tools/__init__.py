"""The tools, a module per feature. A tool's docstring is the description that a model reads."""

import contextlib
import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from frontend_api.mcp.lookup import Lookup
from smarthome_core.fields import Input, OneLine, Storable
from smarthome_core.messages.base import Cause

Answer = dict[str, Any]
"""One that has an `error` is marked as a failure."""
Effect = Literal["reads", "records", "switches"]

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def _in_range(given: object, parse: ValidatorFunctionWrapHandler) -> datetime:
    """The API's own message would ask for an offset."""
    with contextlib.suppress(ValidationError):
        moment: datetime = parse(given)
        if 1971 <= moment.year <= 2999:
            return moment
    raise ValueError("must be a time such as 2030-01-31T18:00")


def _through_the_day(given: object) -> object:
    return f"{given}T23:59:59.999" if isinstance(given, str) and _DAY.fullmatch(given) else given


Said = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300), Storable, OneLine
]
DeviceName = Annotated[
    Said, Field(description="Its name, with its room if need be (“kitchen lamp”), or its id.")
]
LocalTime = Annotated[datetime, WrapValidator(_in_range)]
LocalEnd = Annotated[LocalTime, BeforeValidator(_through_the_day)]


class InHome(Input):
    home: Said | None = Field(None, description="A home's name or id, if there are several.")


Arguments = TypeVar("Arguments", bound=Input)
Run = Callable[[Lookup, Arguments], Awaitable[Answer]]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Input]
    effect: Effect
    run: Run[Any]


TOOLS: dict[str, Tool] = {}


def tool(effect: Effect) -> Callable[[Run[Arguments]], Run[Arguments]]:
    def register(run: Run[Arguments]) -> Run[Arguments]:
        arguments = inspect.signature(run).parameters["given"].annotation
        TOOLS[run.__name__] = Tool(run.__name__, inspect.getdoc(run) or "", arguments, effect, run)
        return run

    return register


def present(**fields: Any) -> Answer:
    """Leaves out what is not there, since a model pays for every word."""
    return {name: value for name, value in fields.items() if value is not None}


def who(cause: Cause | None) -> Answer | None:
    if cause is None:
        return None
    return present(kind=cause.kind, name=cause.name, token=cause.token and cause.token.name)
