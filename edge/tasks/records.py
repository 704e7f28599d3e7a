"""How a task declares itself and its records."""

from dataclasses import dataclass

from pydantic import Field

from edge.measure.records import Record, Stamp


class Measures(Record):
    """What a task found. Its subclass adds the task's own columns, each a number, a word or None."""

    position_m: float | None = Field(None, description="Along the row, on the same scale as a head's")
    note: str = Field("", description="Why a value is empty")


class TaskRecord(Measures, Stamp):
    """One row of a task's CSV, and one message on its topic."""


@dataclass(frozen=True)
class TaskKind:
    """All that files, topics, schemas and the dashboard's store need to know of a task."""

    name: str  # as in --task; also its topic, and its files NAME.csv and NAME.json
    title: str  # for people
    record: type[TaskRecord]
    opener: str  # "module:name" of a callable that takes the Config and gives a Task
    needs_mask: bool  # it needs the nearest row's mask, and so the generator and a camera that looks sideways
    summarised: tuple[str, ...]  # numeric columns whose median and quartiles go into the pass's summary
    counted_by: str  # a column of words; the summary counts the records of each
    tolerates: tuple[str, ...] = ()  # the faults of a frame that leave no gap in this task's records

    @property
    def columns(self) -> tuple[str, ...]:
        return (*(name for name in self.record.model_fields if name != "note"), "note")
