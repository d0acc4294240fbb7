"""The kinds of message. A subclass declares an operation; nothing else lists them."""

import functools
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from smarthome_core.fields import Output, matching, unless_default

Scope = Literal["read", "control", "admin"]
Result = TypeVar("Result")
Item = TypeVar("Item")


class Call(BaseModel, Generic[Result]):
    """A request that one worker answers with a `Result`. It may be delivered twice."""

    op: ClassVar[str]
    """The name on the wire and in dead letters: the class's own, unless it sets another."""
    scope: ClassVar[Scope | None] = None
    """What the user's token must allow. `None`: the call needs no user."""
    operator_only: ClassVar[bool] = False
    heeds_limits: ClassVar[bool] = False
    """It names no home, and yet a token that is limited to some homes or devices may make it:
    its handler leaves out whatever lies beyond those."""
    grants_access: ClassVar[bool] = False
    """It lets someone in beyond the token's own life, so an API token that has limits or expires
    may not make it."""
    deduplicated: ClassVar[bool] = False
    """Commit the result with the request's key, so that a repeat gets it and does nothing."""
    repeats_briefly: ClassVar[bool] = False
    """Its result signs someone in, so it is kept only for retries, also under a client's key."""
    queue: ClassVar[Literal["rpc", "telemetry"]] = "rpc"
    lane: ClassVar[Literal["shared", "own", "slow", "passwords", "control"]] = "shared"
    """Where a worker runs it. `shared`: in a batch with calls of other kinds, if it is a read or
    changes one home. `own`: apart, because it would hold up such a batch or undo it. `slow` and
    `passwords`: a few at a time, so that they leave room for the rest. `control`: never behind
    other kinds of call."""
    needs_space: ClassVar[bool] = False
    """It is refused while the database's disk is full. Signing in and deleting are not."""
    resend_after_s: ClassVar[float] = 1.0
    replayable: ClassVar[bool] = False
    """It holds no secret and cannot go stale, so its dead letter keeps the body for a replay."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.op = vars(cls).get("op", cls.__name__)

    @classmethod
    @functools.cache
    def result_type(cls) -> Any:
        return next(
            arguments[0]
            for base in cls.__mro__
            if issubclass(base, Call) and (arguments := base.__pydantic_generic_metadata__["args"])
        )

    @property
    def weight(self) -> int:
        """Roughly how many rows it touches. Batches are bounded by weight."""
        return 1

    @property
    def is_slow(self) -> bool:
        return self.lane in ("slow", "passwords")

    @property
    def sender_home_id(self) -> str | None:
        """For a call on behalf of a device: the home that it changes."""
        return None

    @property
    def claimed_identity(self) -> str:
        """Stands in for the token when an idempotency key is scoped before sign-in."""
        return ""


class Read(Call[Result], Generic[Result]):
    scope: ClassVar[Scope | None] = "read"


class Write(Call[Result], Generic[Result]):
    scope: ClassVar[Scope | None] = "admin"
    deduplicated = True
    needs_space = True


class Deletion(Write[Result], Generic[Result]):
    """Frees space or takes access away, so it is served with a full disk too."""

    needs_space = False


class Notice(BaseModel):
    """A one-way message. It may be lost, so its receivers also have a slower way to find out."""


class ActingToken(Output):
    id: str
    name: str


class Cause(Output):
    """Who or what is behind a change."""

    kind: Literal["user", "device", "automation", "scene", "system"]
    id: str | None = None
    name: str | None = None
    token: ActingToken | None = unless_default(
        None, description="The API token with which the user acted, if they used one."
    )


class Event(Output):
    """A committed change in a home, as the live socket shows it. Subclasses fix `type`."""


class InternalEvent(Event):
    """Only for a transaction's event handlers. No live view and no queue gets it."""


Cursor = Annotated[str, matching(r"^[0-9A-Za-z_.-]{1,100}$", "is not a `next` that this list gave")]


class PageQuery(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: Cursor | None = None


class Page(Output, Generic[Item]):
    items: list[Item]
    next: str | None = None
