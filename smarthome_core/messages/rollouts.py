"""Roll-outs: bringing a firmware image to its devices, a stage at a time."""

import itertools
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from smarthome_core.fields import Flag, Id, Input, Key, Number, Output, Patch, Time, omitted
from smarthome_core.messages.base import Deletion, Event, Page, PageQuery, Read, Write

RolloutStatus = Literal["running", "paused", "halted", "finished", "cancelled"]
UpdateStatus = Literal["offered", "downloading", "installing", "succeeded", "failed", "cancelled"]
FailureKind = Literal["reported", "rolled_back", "timed_out"]

WEEK_S = 7 * 86400


def _rising_to_all(stages: list[float]) -> list[float]:
    if any(later <= earlier for earlier, later in itertools.pairwise(stages)) or stages[-1] != 100:
        raise ValueError("must be rising percentages that end with 100, such as 5, 25, 100")
    return stages


class NewRollout(Input):
    firmware_id: Id
    stages: Annotated[
        list[Annotated[Number, Field(gt=0, le=100)]],
        Field(min_length=1, max_length=10),
        AfterValidator(_rising_to_all),
    ] = Field([5, 25, 100], description="The percentage of devices reached by the end of each.")
    per_minute: Number = Field(
        120, ge=0.01, le=30_000, description="The pace: how many devices are offered the update."
    )
    max_failure_percent: Number = Field(10, ge=0, le=100, description="Past this share it halts.")
    timeout_s: Number = Field(
        900, ge=1, le=WEEK_S, description="A device's time to download, and again to come back."
    )
    soak_s: Number = Field(
        60,
        ge=0,
        le=WEEK_S,
        description="The wait from a stage's last result to the next.",
    )


class RolloutCounts(Output):
    """Each device is in one of `waiting` to `cancelled`, which add up to `total`."""

    total: int = 0
    waiting: int = Field(0, description="Not offered the update yet.")
    offered: int = 0
    downloading: int = 0
    installing: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    offline: int = Field(0, description="Those of `waiting` that are not connected.")
    in_stock: int = Field(0, description="Those of `offline` that nobody has claimed.")
    needs_approval: int = Field(0, description="Those of `waiting` whose owners have yet to agree.")


class Rollout(Output):
    id: str
    home_id: str = Field(description="The maker's fleet.")
    firmware_id: str | None = Field(description="Null once the image has been deleted.")
    type: str
    version: str
    status: RolloutStatus
    reason: str | None = Field(description="Why it is halted, or was paused for you.")
    stages: list[float]
    stage: int = Field(description="The current one's position in `stages`, from 0.")
    stage_size: int = Field(description="How many devices it reaches, with the earlier stages.")
    next_stage_at: Time | None = Field(description="Set while a complete stage soaks.")
    per_minute: float
    max_failure_percent: float
    timeout_s: float
    soak_s: float
    counts: RolloutCounts
    takes_latecomers: bool = Field(
        description="It is finished, and still updates devices that turn up on a replaced version."
    )
    created_at: Time
    ended_at: Time | None = Field(description="When it finished or was cancelled.")


class RolloutChanged(Event):
    type: Literal["rollout"] = "rollout"
    rollout: Rollout


class FirmwareUpdate(Output):
    """One device's part in a roll-out, from the offer on."""

    id: str
    rollout_id: str
    serial: str | None = Field(description="Of a unit.")
    device_id: str | None = Field(description="Of a device of your own that is not a unit.")
    from_version: str
    status: UpdateStatus
    failure: FailureKind | None
    message: str | None = Field(description="Why it failed.")
    offered_at: Time
    ended_at: Time | None


class RolloutQuery(PageQuery):
    type: Key | None = None


class UpdateQuery(PageQuery):
    status: UpdateStatus | None = None


class StartRollout(Write[Rollout]):
    lane = "slow"
    rollout: NewRollout


class ListRollouts(Read[Page[Rollout]]):
    query: RolloutQuery


class GetRollout(Read[Rollout]):
    rollout_id: Id


class ListFirmwareUpdates(Read[Page[FirmwareUpdate]]):
    rollout_id: Id
    query: UpdateQuery


class PauseRollout(Deletion[Rollout]):
    lane = "own"
    rollout_id: Id


class ResumeRollout(Write[Rollout]):
    lane = "own"
    rollout_id: Id


class CancelRollout(Deletion[Rollout]):
    lane = "own"
    rollout_id: Id


class DeviceUpdate(Output):
    """An update as the device's home sees it."""

    firmware_id: str | None
    version: str
    notes: str
    status: Literal["needs_approval", "waiting", "on_hold"] | UpdateStatus
    message: str | None = Field(None, description="Why it failed.")
    ended_at: Time | None = None


class DeviceFirmware(Output):
    version: str | None = Field(description="Null if it has never reported one.")
    ask_first: bool = Field(description="It is offered an update only after an approval.")
    update: DeviceUpdate | None = Field(description="The one that is coming, or else the last.")


class FirmwareSettings(Output):
    """In a let home, the household and the owner each have their own."""

    ask_first: bool = Field(description="For the devices for which nobody has chosen otherwise.")


class FirmwareSettingsPatch(Patch):
    ask_first: Flag = omitted()


class Approval(Input):
    firmware_id: Id = Field(description="So that no other image is approved than the one you saw.")


class GetDeviceFirmware(Read[DeviceFirmware]):
    device_id: Id


class UpdateDeviceFirmware(Write[DeviceFirmware]):
    lane = "own"
    device_id: Id
    patch: FirmwareSettingsPatch


class ApproveUpdate(Write[DeviceFirmware]):
    lane = "own"
    device_id: Id
    approval: Approval


class GetFirmwareSettings(Read[FirmwareSettings]):
    home_id: Id


class UpdateFirmwareSettings(Write[FirmwareSettings]):
    lane = "own"
    home_id: Id
    patch: FirmwareSettingsPatch
