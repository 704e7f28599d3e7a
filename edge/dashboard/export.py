"""/heads.csv and each further task's CSV: the stored records, filtered, as a stream."""

import json
import re
from collections.abc import Iterator
from sqlite3 import Connection
from typing import Annotated, Any, Literal

from natsort import natsorted
from pydantic import AfterValidator, BaseModel, ConfigDict

from edge.dashboard.digests import digest_of
from edge.dashboard.store import Store
from edge.publish.spreadsheet import COLUMNS, csv_pieces
from edge.tasks import HEADS, task_kind


def _week(text: str) -> str:
    parts = re.fullmatch(r"(\d{4})-?W(\d\d?)", text.strip(), re.ASCII | re.IGNORECASE)
    if not parts or not 1 <= int(parts[2]) <= 53:
        raise ValueError("must be a week such as 2026-W07")
    return f"{parts[1]}-W{int(parts[2]):02}"


Week = Annotated[str, AfterValidator(_week)]
CONDITIONS = {
    "greenhouse": "greenhouse = :greenhouse",
    "row": "row = :row",
    "side": "side = :side",
    "iso_week": "iso_week = :iso_week",
    "from_week": "iso_week >= :from_week",
    "to_week": "iso_week <= :to_week",
    "pass_id": "pass_id = :pass_id",
    "robot": "pass_id IN (SELECT pass_id FROM passes WHERE robot = :robot)",
}
TASK_PASSES = "FROM passes JOIN pass_tasks USING (pass_id) WHERE task = :task"


class Selection(BaseModel):
    """The query of an export. A misspelt filter is refused, since ignoring it would export the wrong plants."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    greenhouse: str | None = None
    row: str | None = None
    side: str | None = None
    iso_week: Week | None = None
    from_week: Week | None = None
    to_week: Week | None = None
    pass_id: str | None = None
    robot: str | None = None
    decimal: Literal["point", "comma"] = "point"

    def where(self) -> tuple[str, dict[str, Any]]:
        values = self.model_dump(include=set(CONDITIONS), exclude_none=True)
        return " AND ".join(CONDITIONS[name] for name in values) or "1", values


def count(db: Connection, selection: Selection, task: str) -> int:
    where, values = selection.where()
    if task == HEADS:
        return int(db.execute(f"SELECT count(*) FROM heads WHERE {where}", values).fetchone()[0])
    passes = db.execute(f"SELECT pass_id, digest {TASK_PASSES} AND {where}", values | {"task": task}).fetchall()
    return sum(sum(digest_of(db, pass_id, task, stored).counts.values()) for pass_id, stored in passes)


def table(store: Store, selection: Selection, task: str) -> Iterator[str]:
    rows = _heads(store, selection) if task == HEADS else _findings(store, selection, task)
    return csv_pieces(rows, COLUMNS if task == HEADS else task_kind(task).columns, selection.decimal == "comma")


def _findings(store: Store, selection: Selection, task: str) -> Iterator[list[Any]]:
    """In the same order as heads. A pass is taken whole, by its week."""
    (where, values), columns = selection.where(), task_kind(task).columns
    passes = f"SELECT iso_week, greenhouse, row, side, pass_id {TASK_PASSES} AND {where}"
    one_pass = (
        "SELECT record FROM findings WHERE pass_id = ? AND task = ? ORDER BY json_extract(record, '$.position_m'), id"
    )
    with store.reading() as db:
        db.row_factory = None
        for *_, pass_id in natsorted(db.execute(passes, values | {"task": task})):
            for (text,) in db.execute(one_pass, (pass_id, task)):
                yield list(map(json.loads(text).get, columns))


def _heads(store: Store, selection: Selection) -> Iterator[tuple[Any, ...]]:
    """By week, greenhouse and row (2 before 10), then by side, pass and position."""
    where, values = selection.where()
    one_row = (
        f"SELECT {', '.join(COLUMNS)} FROM heads WHERE iso_week = :w AND greenhouse = :g AND row = :r AND {where} "
        "ORDER BY side, pass_id, position_m, id"
    )
    with store.reading() as db:
        db.row_factory = None
        places = db.execute(f"SELECT DISTINCT iso_week, greenhouse, row FROM heads WHERE {where}", values)
        for week, greenhouse, row in natsorted(places):
            yield from db.execute(one_row, values | {"w": week, "g": greenhouse, "r": row})
