"""The language of automations: triggers, conditions and actions."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from smarthome_core.fields import Flag, Id, Input, Key, Number, Scalar, Value, matching
from smarthome_core.messages.commands import NewCommand
from smarthome_core.messages.notifications import Message, Title

MAX_WAIT_S = 7 * 86400
MAX_SUN_OFFSET_S = 6 * 3600

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEK: tuple[Day, ...] = get_args(Day)
Days = Annotated[
    list[Day],
    Field(min_length=1, max_length=7),
    AfterValidator(lambda days: [day for day in WEEK if day in days]),
]
TimeOfDay = Annotated[
    str,
    matching(r"^([01][0-9]|2[0-3]):[0-5][0-9]$", "must be a time of day, such as 07:30"),
    Field(description="HH:MM in the home's zone."),
]
Hold = Annotated[
    Number, Field(ge=0, le=MAX_WAIT_S, description="Fire only once it has lasted this long.")
]


class Comparison(Input):
    device_id: Id
    property: Key
    equals: Value | None = None
    above: Number | None = None
    below: Number | None = None

    @model_validator(mode="after")
    def _can_be_true(self) -> Self:
        if (self.equals is None) == (self.above is None and self.below is None):
            raise ValueError("needs either equals, or one or both of above and below")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("must have a lower number for “above” than for “below”")
        return self

    def matches(self, value: Scalar | None) -> bool:
        if self.equals is not None:
            return value == self.equals
        if value is None or isinstance(value, str):
            return False
        return (self.above is None or value > self.above) and (
            self.below is None or value < self.below
        )


class StateTrigger(Comparison):
    """Fires when the comparison becomes true, and not again until it has been false."""

    type: Literal["state"]
    for_s: Hold = 0


class EventTrigger(Input):
    """Fires at each event, such as a button press."""

    type: Literal["event"]
    device_id: Id
    property: Key
    equals: Value | None = Field(None, description="Default: any event.")


class OfflineTrigger(Input):
    type: Literal["offline"]
    device_id: Id
    for_s: Hold = 0


class TimeTrigger(Input):
    type: Literal["time"]
    at: TimeOfDay
    days: Days = Field(list(WEEK))


class SunTrigger(Input):
    type: Literal["sun"]
    event: Literal["sunrise", "sunset"]
    offset_s: Number = Field(
        0, ge=-MAX_SUN_OFFSET_S, le=MAX_SUN_OFFSET_S, description="Negative is before."
    )
    days: Days = Field(list(WEEK))


class StateCondition(Comparison):
    type: Literal["state"]


class TimeCondition(Input):
    """From `after` up to, but not including, `before`. It may span midnight."""

    type: Literal["time"]
    after: TimeOfDay
    before: TimeOfDay

    @model_validator(mode="after")
    def _is_a_window(self) -> Self:
        if self.after == self.before:
            raise ValueError("must end at another time than it starts")
        return self


class DayCondition(Input):
    type: Literal["day"]
    days: Days


class SunCondition(Input):
    type: Literal["sun"]
    up: Flag


class CommandAction(NewCommand):
    type: Literal["command"]
    device_id: Id


class SceneAction(Input):
    type: Literal["scene"]
    scene_id: Id


class DelayAction(Input):
    type: Literal["delay"]
    for_s: Number = Field(gt=0, le=MAX_WAIT_S)


class NotificationAction(Input):
    type: Literal["notification"]
    title: Title | None = Field(None, description="Default: the automation's name.")
    message: Message


class WebhookAction(Input):
    type: Literal["webhook"]
    webhook_id: Id


def _name_real_fields(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Pydantic would say `triggers.0.state.for_s`, and the sender wrote no field `state`."""
    try:
        return validate(value)
    except ValidationError as error:
        problems = [
            InitErrorDetails(
                type=PydanticCustomError(each["type"], each["msg"], each.get("ctx")),
                loc=("type",) if each["type"].startswith("union_tag") else each["loc"][1:],
                input=None,
            )
            for each in error.errors()
        ]
        raise ValidationError.from_exception_data(error.title, problems) from None


Trigger = Annotated[
    StateTrigger | EventTrigger | OfflineTrigger | TimeTrigger | SunTrigger,
    Field(discriminator="type"),
    WrapValidator(_name_real_fields),
]
Condition = Annotated[
    StateCondition | TimeCondition | DayCondition | SunCondition,
    Field(discriminator="type"),
    WrapValidator(_name_real_fields),
]
Action = Annotated[
    CommandAction | SceneAction | DelayAction | NotificationAction | WebhookAction,
    Field(discriminator="type"),
    WrapValidator(_name_real_fields),
]
