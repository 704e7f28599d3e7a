"""/heads.csv: the stored heads, filtered, as a stream."""

import re
from collections.abc import Iterator
from sqlite3 import Connection
from typing import Annotated, Any, Literal

from natsort import natsorted
from pydantic import AfterValidator, BaseModel, ConfigDict

from edge.dashboard.store import Store
from edge.publish.spreadsheet import COLUMNS, csv_pieces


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


class Selection(BaseModel):
    """The query of /heads.csv. A misspelt filter is refused, since ignoring it would export the wrong plants."""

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


def count(db: Connection, selection: Selection) -> int:
    where, values = selection.where()
    return int(db.execute(f"SELECT count(*) FROM heads WHERE {where}", values).fetchone()[0])


def heads_csv(store: Store, selection: Selection) -> Iterator[str]:
    return csv_pieces(_rows(store, selection), decimal_comma=selection.decimal == "comma")


def _rows(store: Store, selection: Selection) -> Iterator[tuple[Any, ...]]:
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
