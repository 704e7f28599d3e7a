"""A further task's files in a pass's folder: TASK.csv, TASK.json and one picture a record."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge.measure.records import along_the_row
from edge.publish.spreadsheet import records_csv
from edge.tasks import task_kind

if TYPE_CHECKING:
    from edge.tasks.records import TaskRecord

FORMAT = 1  # of heads.json and of each TASK.json
PICTURES = "plants"


def table_names(task: str) -> tuple[str, str]:
    return f"{task}.csv", f"{task}.json"


def picture_name(task: str, number: int | str) -> str:
    """Records are numbered from 1, in the order in which they came."""
    return f"{PICTURES}/{task}-{number}.jpg"


def with_pictures(folder: Path, task: str, records: Sequence["TaskRecord"]) -> list[tuple["TaskRecord", str]]:
    """From the order in which they came to that of the row, each with its picture's path, or "" without one."""
    kept = {f"{PICTURES}/{path.name}" for path in folder.glob(picture_name(task, "*"))}
    names = (picture_name(task, number) for number in range(1, len(records) + 1))
    pairs = [(record, name if name in kept else "") for record, name in zip(records, names, strict=True)]
    return sorted(pairs, key=lambda pair: along_the_row(pair[0]))


def task_tables(task: str, pictured: Sequence[tuple["TaskRecord", str]]) -> dict[str, bytes]:
    """The content of both tables, by name."""
    table = records_csv((record for record, _ in pictured), task_kind(task).columns)
    entries = [record.model_dump(mode="json") | {"picture": picture} for record, picture in pictured]
    document = json.dumps({"format": FORMAT, "records": entries}, indent=1).encode()
    return dict(zip(table_names(task), (table, document), strict=True))
