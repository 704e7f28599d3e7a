"""Reads messages as any sender of the contract may spell them, not only as the service does."""

from datetime import datetime
from typing import Any

from pydantic import ConfigDict, Field, field_validator, model_validator

from edge.publish import messages as m
from edge.publish.orders import Ack, Number
from edge.tasks import EXTRA_TASKS

UNUSED = ("mask",)  # no view shows it, so its form must not cost a plant


class _Lenient(m.Message):
    """A name may be a number, and a null or an empty cell is a field that was not given."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _given(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value not in (None, "") and name not in UNUSED}


class _Dated(_Lenient):
    @field_validator("time", check_fields=False)
    @classmethod
    def _with_zone(cls, time: datetime) -> datetime:
        """A time without an offset is the greenhouse's, where the dashboard runs too."""
        return time if time.tzinfo else time.astimezone()


class Head(_Dated, m.HeadMessage):
    time: datetime
    iso_week: str = ""
    position_m: Number | None = None
    distance_m: Number | None = Field(None, ge=0)
    tip_height_m: Number | None = None
    stem_diameter_mm: Number | None = Field(None, ge=0)
    flowering_height_mm: Number | None = None
    open_flowers: int | None = Field(None, ge=0)
    leaf_area_cm2: Number | None = Field(None, ge=0)
    confidence: Number | None = Field(None, ge=0, le=1)  # type: ignore[assignment]


class Pass(_Dated, m.PassMessage):
    pass_id: str
    time: datetime = Field(default_factory=lambda: datetime.now().astimezone())
    ending: str = ""  # type: ignore[assignment]


class State(_Lenient, m.StateMessage):
    @field_validator("current_pass", mode="before")
    @classmethod
    def _described(cls, running: Any) -> Any:
        """A pass that is only named is learnt from its heads."""
        return running if isinstance(running, dict) and "pass_id" in running else None


class Stats(_Lenient, m.StatsMessage):
    time: float = 0  # its age comes from the dashboard's own clock


class Finding(_Dated, m.FindingMessage):
    time: datetime
    iso_week: str = ""


def _finding_reader(task: str) -> type[m.Message]:
    return type(task.capitalize(), (Finding, m.finding_type(task)), {"leaf": task, "__module__": __name__})


_KINDS: list[type[m.Message]] = [Head, Pass, State, Stats, m.PreviewMessage, m.MosaicMessage, Ack]
READERS = {kind.leaf: kind for kind in _KINDS} | {task: _finding_reader(task) for task in EXTRA_TASKS}
