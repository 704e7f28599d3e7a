"""What the Fruit, Net and Cover views show of the store: one pass's records, and the weeks of a greenhouse."""

import json
from collections import defaultdict
from sqlite3 import Connection
from typing import Any

from natsort import natsorted

from edge.dashboard.crop import FIRST_WEEK, SHOWN_WEEKS
from edge.dashboard.digests import Digest, digest_of, each_stretch_once, totals
from edge.tasks import task_kind
from edge.tasks.labels import label

NEWEST = 12  # records of each task in the Live view


def describe(task: str) -> dict[str, Any]:
    kind = task_kind(task)
    return {"title": kind.title, "measures": [{"key": name} | label(name)._asdict() for name in kind.summarised]}


def records(db: Connection, pass_id: str, task: str, limit: int = -1) -> list[dict[str, Any]]:
    """The newest first, with only what the page shows. `picture` is None where there is none any more."""
    kind = task_kind(task)
    rows = db.execute(
        "SELECT record, pictures.key FROM findings LEFT JOIN pictures ON pictures.key = picture "
        "WHERE pass_id = ? AND task = ? ORDER BY findings.key DESC LIMIT ?",
        (pass_id, task, limit),
    )
    shown = "id", "position_m", "note", *kind.summarised
    return [
        {name: record.get(name) for name in shown} | {"word": record.get(kind.counted_by) or "", "picture": picture}
        for record, picture in ((json.loads(text), picture) for text, picture in rows)
    ]


def so_far(db: Connection, pass_id: str, task: str) -> dict[str, Any]:
    count = db.execute("SELECT count(*) FROM findings WHERE pass_id = ? AND task = ?", (pass_id, task)).fetchone()[0]
    return {"count": count, "newest": records(db, pass_id, task, NEWEST)}


def of_pass(db: Connection, pass_id: str, task: str) -> dict[str, Any]:
    query = "SELECT iso_week, digest FROM pass_tasks WHERE pass_id = ? AND task = ?"
    week, stored = db.execute(query, (pass_id, task)).fetchone()
    return {
        "week": week,
        "totals": totals([digest_of(db, pass_id, task, stored)]),
        "records": records(db, pass_id, task),
    }


def weeks_view(db: Connection, task: str, greenhouse: str) -> dict[str, Any]:
    """The totals of each recent week, for the greenhouse and for each of its rows."""
    found = db.execute(
        "SELECT iso_week, row, side, pass_id, digest FROM passes JOIN pass_tasks USING (pass_id) "
        "WHERE greenhouse = ? AND task = ? AND iso_week >= ? ORDER BY unix_s DESC, key DESC",
        (greenhouse, task, FIRST_WEEK),
    ).fetchall()
    weeks: dict[str, list[Digest]] = {week: [] for week in sorted({entry[0] for entry in found})[-SHOWN_WEEKS:]}
    sides: dict[tuple[str, str, str], list[Digest]] = defaultdict(list)
    for week, row, side, pass_id, stored in found:
        if week in weeks:
            sides[week, row, side].append(digest_of(db, pass_id, task, stored))
    rows: dict[str, dict[str, list[Digest]]] = defaultdict(lambda: defaultdict(list))
    for (week, row, _), digests in sides.items():
        counted = each_stretch_once(digests) if row else digests  # passes with no row name may be of any row
        rows[row][week] += counted
        weeks[week] += counted
    return {
        "weeks": _by_week(weeks),
        "rows": [{"row": row, "weeks": _by_week(rows[row])} for row in natsorted(rows)],
    }


def _by_week(weeks: dict[str, list[Digest]]) -> list[dict[str, Any]]:
    return [{"week": week} | totals(weeks[week]) for week in sorted(weeks)]
