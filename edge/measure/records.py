"""What a pass reports: one record a plant, and a summary."""

import secrets
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, Literal

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

ScaleSource = Literal["depth", "motion", "configured", "none"]
Direction = Literal["up", "down"]
Ending = Literal["completed", "stopped", "aborted", "interrupted", "fault"]

EARLIEST_TRUSTED_YEAR = 2024  # a board without a clock battery boots in 1970
LONGEST_PASS_S = 86_400  # a longer time since the first frame is a wrong time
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
    tasks: tuple[str, ...] = Field(("heads",), description="What it measures: heads, fruit, net or cover")


def stamp(info: PassInfo, number: str, elapsed_s: float, notes: Iterable[str]) -> dict[str, Any]:
    """The columns that every record of a pass has, but for its position."""
    time = (info.time + timedelta(seconds=elapsed_s if 0 < elapsed_s < LONGEST_PASS_S else 0)).replace(microsecond=0)
    unset = "the clock was not set, so the time is wrong" if time.year < EARLIEST_TRUSTED_YEAR else ""
    return info.model_dump(include={"greenhouse", "row", "side", "pass_id"}) | {
        "id": f"{info.pass_id}-{number}",
        "time": time,
        "iso_week": iso_week(time),
        "note": "; ".join(filter(None, [*notes, unset])),
    }


def along_the_row(record: Any) -> tuple[bool, float]:
    """Sorts records by position, and those without one last."""
    return record.position_m is None, record.position_m or 0


class Stamp(Record):
    """The first columns of every record. The pass fills them in."""

    id: str
    greenhouse: str = ""
    row: str = ""
    side: str = ""
    pass_id: str
    time: AwareDatetime
    iso_week: str = Field(description="Such as 2026-W07")


class HeadRecord(Stamp):
    """One plant. The fields are the columns of heads.csv, in order; what is not measured is None, with a note."""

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


class TaskSummary(Record):
    """What one further task found in a pass."""

    count: int = Field(description="Of its records")
    counts: dict[str, int] = Field(default={}, description="By a fruit's stage, a net's grade or cover's subject")
    spreads: dict[str, Spread] = Field(default={}, description="By column of its CSV")


class PassSummary(PassInfo):
    """One whole pass."""

    ending: Ending
    heads: int
    frames: int = 0
    frames_registered: int = 0
    length_m: float | None = None
    spreads: dict[str, Spread] = Field(default={}, description="By column of heads.csv")
    findings: dict[str, TaskSummary] = Field(default={}, description="By task, for each but heads")
    gaps: list[Gap] = []
    notes: list[str] = []


def spread_of(values: Sequence[float]) -> Spread:
    q1, median, q3 = np.percentile(values, [25, 50, 75]).round(3)
    return Spread(count=len(values), median=median, q1=q1, q3=q3)


def spreads(records: Sequence[HeadRecord]) -> dict[str, Spread]:
    """The median and quartiles of each measured column."""
    result = {}
    for column in SUMMARISED:
        values = [value for record in records if (value := getattr(record, column)) is not None]
        if values:
            result[column] = spread_of(values)
    return result


def summarise(info: PassInfo, records: Sequence[HeadRecord], ending: Ending, **details: object) -> PassSummary:
    """The summary of these records; `details` are further fields of PassSummary."""
    fields = {name: getattr(info, name) for name in PassInfo.model_fields}
    return PassSummary.model_validate(
        fields | {"ending": ending, "heads": len(records), "spreads": spreads(records)} | details
    )
