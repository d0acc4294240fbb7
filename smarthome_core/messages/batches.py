"""A maker's batches of units, and a buyer's claim of one."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from smarthome_core.fields import Id, Input, Key, Name, OneLine, Output, Time
from smarthome_core.messages.base import Deletion, Page, PageQuery, Read, Write
from smarthome_core.messages.devices import Device, Serial
from smarthome_core.messages.jobs import Job

MAX_UNITS_PER_BATCH = 10_000
LABELS_PER_SHEET = 21
LABELS_PER_PAGE = 10 * LABELS_PER_SHEET

BatchStatus = Literal["making", "ready", "failed", "revoked"]
ClaimCode = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500),
    OneLine,
    Field(description="As on the label, or the QR code's link. Case, spaces and dashes are free."),
]


class NewBatch(Input):
    type: Key = Field(
        description="Yours, or a built-in one but `shelly`, `mqtt`, `flag`, `counter` and `mode`."
    )
    count: int = Field(strict=True, ge=1, le=MAX_UNITS_PER_BATCH)


class Batch(Output):
    id: str = Field(description="Also that of the job that makes it.")
    type: str
    type_name: str
    status: BatchStatus
    count: int
    made: int = Field(description="How many of its units exist so far.")
    claimed: int
    first_serial: str
    last_serial: str
    label_pages: int
    file_expires_at: Time | None = Field(
        description="Until when its job's result, with the tokens, can be had. Null: it cannot."
    )
    created_at: Time
    revoked_at: Time | None
    testing_ended_at: Time | None = Field(description="Since then no unit comes onto the line.")


class LabelQuery(BaseModel):
    page: int = Field(1, ge=1, le=MAX_UNITS_PER_BATCH, description=f"Of {LABELS_PER_PAGE} labels.")
    serial: Serial | None = Field(None, description="Only this unit's label.")


class Label(BaseModel):
    serial: str
    code: str


class Labels(BaseModel):
    type_name: str
    pages: int
    labels: list[Label]


class CodeToCheck(Input):
    code: ClaimCode


class NewClaim(Input):
    code: ClaimCode
    room_id: Id | None = None
    name: Name | None = Field(None, description="Default: its type's, numbered if that is taken.")


class ClaimPreview(Output):
    serial: str
    type: str
    type_name: str
    device_id: str | None = Field(description="Set if it is in one of your homes already.")
    home_id: str | None


class CreateBatch(Write[Job]):
    lane = "own"
    batch: NewBatch


class ListBatches(Read[Page[Batch]]):
    lane = "slow"
    page: PageQuery


class GetBatch(Read[Batch]):
    id: Id


class GetLabels(Read[Labels]):
    scope = "admin"
    lane = "slow"
    id: Id
    query: LabelQuery


class RevokeBatch(Deletion[Batch]):
    lane = "slow"
    id: Id


class EndTesting(Deletion[Batch]):
    lane = "slow"
    id: Id


class DeleteBatch(Deletion[None]):
    lane = "slow"
    id: Id


class PreviewClaim(Read[ClaimPreview]):
    scope = "admin"
    lane = "own"
    claim: CodeToCheck


class ClaimUnit(Write[Device]):
    lane = "own"
    home_id: Id
    claim: NewClaim


class ReleaseUnit(Deletion[None]):
    lane = "own"
    device_id: Id
