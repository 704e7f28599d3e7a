"""What a pass reports: one record a plant, and a summary."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Literal

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

ScaleSource = Literal["depth", "motion", "configured", "none"]
Direction = Literal["up", "down"]
Ending = Literal["completed", "stopped", "aborted", "interrupted", "fault"]

EARLIEST_TRUSTED_YEAR = 2024  # a board without a clock battery boots in 1970
SUMMARISED = ("stem_diameter_mm", "flowering_height_mm", "open_flowers", "leaf_area_cm2", "tip_height_m")


class Record(BaseModel):
    """Frozen and finite. Unknown keys are ignored, so that a newer release's records still open."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def local_now() -> datetime:
    """Now, in the local time zone, which decides the grower's week."""
    return datetime.now(timezone.utc).astimezone()


def new_pass_id() -> str:
    """Sorts by time, and stays unique when the clock is wrong."""
    return f"{local_now():%Y%m%dT%H%M%S}-{secrets.token_hex(4)}"


def iso_week(time: datetime) -> str:
    """Such as 2026-W07."""
    return f"{time:%G-W%V}"


class PassInfo(Record):
    """Where and when a pass is driven."""

    greenhouse: str = ""
    row: str = ""
    side: str = ""
    pass_id: str = Field(default_factory=new_pass_id)
    time: AwareDatetime = Field(default_factory=local_now, description="Of the first frame")
    start_position_m: float | None = Field(
        None, description="Of the first frame's camera; none keeps the odometry's own scale, as a recording does"
    )
    direction: Direction = "up"


class HeadRecord(Record):
    """One plant. The fields are the columns of heads.csv, in order; what is not measured is None, with a note."""

    id: str
    greenhouse: str = ""
    row: str = ""
    side: str = ""
    pass_id: str
    time: AwareDatetime
    iso_week: str = Field(description="Such as 2026-W07")
    position_m: float | None = None
    distance_m: float | None = None
    tip_height_m: float | None = None
    stem_diameter_mm: float | None = None
    flowering_height_mm: float | None = None
    open_flowers: int | None = None
    leaf_area_cm2: float | None = None
    scale_source: ScaleSource = "none"
    confidence: float = Field(ge=0, le=1)
    note: str = ""


class Spread(Record):
    """The median and quartiles of one column, over the plants that have it."""

    count: int
    median: float
    q1: float
    q3: float


class Gap(Record):
    """A stretch of the row that was not seen well."""

    reason: str = Field(description="missing, blur, glare, dark or lost (the frames could not be registered)")
    from_m: float | None = None
    to_m: float | None = None
    first_frame: str = ""
    last_frame: str = ""


class PassSummary(PassInfo):
    """One whole pass."""

    ending: Ending
    heads: int
    frames: int = 0
    frames_registered: int = 0
    length_m: float | None = None
    spreads: dict[str, Spread] = Field(default={}, description="By column of heads.csv")
    gaps: list[Gap] = []
    notes: list[str] = []


def spreads(records: Sequence[HeadRecord]) -> dict[str, Spread]:
    """The median and quartiles of each measured column."""
    result = {}
    for column in SUMMARISED:
        values = [value for record in records if (value := getattr(record, column)) is not None]
        if values:
            q1, median, q3 = np.percentile(values, [25, 50, 75]).round(3)
            result[column] = Spread(count=len(values), median=median, q1=q1, q3=q3)
    return result


def summarise(info: PassInfo, records: Sequence[HeadRecord], ending: Ending, **details: object) -> PassSummary:
    """The summary of these records; `details` are further fields of PassSummary."""
    fields = {name: getattr(info, name) for name in PassInfo.model_fields}
    return PassSummary.model_validate(
        fields | {"ending": ending, "heads": len(records), "spreads": spreads(records)} | details
    )
