"""Mends the grower's slips: a pass that was started under the wrong name, or should not have been driven."""

from sqlite3 import Connection
from typing import Annotated

from pydantic import BaseModel, ConfigDict

from edge.config.runtime import AnyCase
from edge.dashboard.row_weeks import refresh
from edge.errors import TrusscanError
from edge.publish.orders import Label


class Place(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    greenhouse: Label
    row: Label
    side: Annotated[Label, AnyCase]


def move_pass(db: Connection, pass_id: str, place: Place) -> None:
    """The summary keeps the names that the robot gave, and notes that records still to come must follow."""
    found = db.execute("SELECT summary FROM passes WHERE pass_id = ?", (pass_id,)).fetchone()
    if found is None or found[0] is None:
        raise TrusscanError("Only a pass that is stored and has ended can be renamed.")
    before, values = _row_weeks(db, pass_id), place.model_dump() | {"pass_id": pass_id}
    names = "(greenhouse, row, side) = (:greenhouse, :row, :side)"
    changes = {
        "passes": f"{names}, summary = json_set(summary, '$.moved', json('true'))",
        "heads": names,
        "findings": "record = json_set(record, '$.greenhouse', :greenhouse, '$.row', :row, '$.side', :side)",
    }
    for table, change in changes.items():
        db.execute(f"UPDATE {table} SET {change} WHERE pass_id = :pass_id", values)
    for row_week in before | _row_weeks(db, pass_id):
        refresh(db, *row_week)


def moved_to(db: Connection, pass_id: str) -> dict[str, str]:
    """The names that the grower gave this pass, if any."""
    query = "SELECT greenhouse, row, side FROM passes WHERE pass_id = ? AND json_extract(summary, '$.moved')"
    return dict(db.execute(query, (pass_id,)).fetchone() or {})


def remove_pass(db: Connection, pass_id: str) -> None:
    """Importing its folder brings it back."""
    before = _row_weeks(db, pass_id)
    for table in ("heads", "findings", "strips"):
        db.execute(f"DELETE FROM pictures WHERE key IN (SELECT picture FROM {table} WHERE pass_id = ?)", (pass_id,))
    for table in ("heads", "findings", "strips", "pass_tasks", "passes"):
        db.execute(f"DELETE FROM {table} WHERE pass_id = ?", (pass_id,))
    for row_week in before:
        refresh(db, *row_week)


def _row_weeks(db: Connection, pass_id: str) -> set[tuple[str, str, str]]:
    return set(map(tuple, db.execute("SELECT greenhouse, row, iso_week FROM heads WHERE pass_id = ?", (pass_id,))))
