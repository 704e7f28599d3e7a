"""What the views show of the store: places, passes, and one pass with its odd plants and gaps."""

import json
from collections import defaultdict
from itertools import pairwise
from sqlite3 import Connection
from typing import Any

import numpy as np
from natsort import natsorted

from edge.dashboard import findings
from edge.dashboard.crop import target_of
from edge.dashboard.row_weeks import spread
from edge.measure.records import SUMMARISED
from edge.tasks import EXTRA_TASKS, HEADS, TASKS, extra_tasks, needs_generator

# An outlier lies past Tukey's fences. The least spread keeps measuring noise in a very even row from counting.
FENCE = 1.5
LEAST_SPREAD = {"stem_diameter_mm": 1.0, "flowering_height_mm": 20.0}
ENOUGH_PLANTS = 5
HOLE_SPACINGS = 2.5  # one missing plant leaves two spacings, which leaning stems also do
LISTED = "pass_id, robot, greenhouse, row, side, time, source, time_trusted"
MEASURES_TASK = "(SELECT ifnull(max(task = :task), :task = 'heads') FROM pass_tasks WHERE pass_id = passes.pass_id)"


def places(db: Connection) -> dict[str, Any]:
    """Every name that a filter can take, and the pass that came in last: of all passes, and of each task's."""
    weeks = "SELECT iso_week FROM row_weeks UNION SELECT iso_week FROM pass_tasks WHERE task != 'heads' ORDER BY 1"
    about = {task: findings.describe(task) for task in EXTRA_TASKS} | {HEADS: {"title": "Tomato heads"}}
    return _rows_and_latest(db, None) | {
        "sides": [side for (side,) in db.execute("SELECT DISTINCT side FROM passes ORDER BY 1")],
        "weeks": [week for (week,) in db.execute(weeks)],
        "tasks": {task: about[task] | _rows_and_latest(db, task) for task in TASKS},
    }


def _rows_and_latest(db: Connection, task: str | None) -> dict[str, Any]:
    where, rows = MEASURES_TASK if task else "1", defaultdict(list)
    for greenhouse, row in db.execute(f"SELECT DISTINCT greenhouse, row FROM passes WHERE {where}", {"task": task}):
        rows[greenhouse].append(row)
    query = f"SELECT {LISTED} FROM passes WHERE {where} ORDER BY key DESC LIMIT 1"
    latest = db.execute(query, {"task": task}).fetchone() if rows else None
    greenhouses = [{"name": name, "rows": natsorted(rows[name])} for name in natsorted(rows)]
    return {"greenhouses": greenhouses, "latest": latest and dict(latest)}


def passes_of_row(db: Connection, greenhouse: str, row: str, task: str) -> list[dict[str, Any]]:
    """The newest first."""
    query = (
        f"SELECT {LISTED} FROM passes WHERE greenhouse = :greenhouse AND row = :row AND {MEASURES_TASK} "
        "ORDER BY unix_s DESC, key DESC"
    )
    return [dict(entry) for entry in db.execute(query, {"greenhouse": greenhouse, "row": row, "task": task})]


def latest_of_robot(db: Connection, robot: str) -> dict[str, Any] | None:
    found = db.execute(f"SELECT {LISTED} FROM passes WHERE robot = ? ORDER BY key DESC LIMIT 1", (robot,)).fetchone()
    return found and dict(found)


def pass_view(db: Connection, pass_id: str, task: str = HEADS) -> dict[str, Any] | None:
    """With the records of `task`. The view of heads serves Live too, so it has the newest of every further task."""
    found = db.execute(f"SELECT {LISTED}, summary FROM passes WHERE pass_id = ?", (pass_id,)).fetchone()
    noted = {name for (name,) in db.execute("SELECT task FROM pass_tasks WHERE pass_id = ?", (pass_id,))}
    if found is None or task not in {HEADS, *noted}:
        return None
    summary, tasks = json.loads(found["summary"] or "{}"), [name for name in TASKS if name in noted] or [HEADS]
    view: dict[str, Any] = dict(found) | {
        "summary": summary or None,
        "tasks": tasks,
        "masks": needs_generator(tasks),
        "strips": _with_pictures(db, "strips", pass_id, "x_px"),
        "gaps": summary.get("gaps", []),
        "others": passes_of_row(db, found["greenhouse"], found["row"], task),
    }
    if task != HEADS:
        view |= findings.of_pass(db, pass_id, task)
        sent = summary.get("findings", {}).get(task, {}).get("count", 0)
        return view | {"not_received": max(0, sent - len(view["records"]))}
    heads = _with_pictures(db, "heads", pass_id, "heads.key")
    spreads = {name: spread(np.array([head[name] for head in heads], float)) for name in SUMMARISED}
    for head in heads:
        head["odd"] = {name: way for name in LEAST_SPREAD if (way := _oddness(name, head[name], spreads[name]))}
    return view | {
        "heads": heads,
        "spreads": spreads,
        "gaps": view["gaps"] + _holes(heads, view["gaps"]),
        "not_received": max(0, summary.get("heads", 0) - len(heads)),
        "target": target_of(db, found["greenhouse"]),
        "findings": {name: findings.so_far(db, pass_id, name) for name in extra_tasks(tasks)},
    }


def _with_pictures(db: Connection, table: str, pass_id: str, order: str) -> list[dict[str, Any]]:
    """`picture` is None where there never was one, or it has gone to make room."""
    query = (
        f"SELECT {table}.*, pictures.key AS kept FROM {table} LEFT JOIN pictures ON pictures.key = picture "
        f"WHERE pass_id = ? ORDER BY {order}"
    )
    entries = [dict(entry) for entry in db.execute(query, (pass_id,))]
    for entry in entries:
        entry["picture"] = entry.pop("kept")
    return entries


def _oddness(name: str, value: float | None, quartiles: dict[str, float] | None) -> str:
    if value is None or quartiles is None or quartiles["count"] < ENOUGH_PLANTS:
        return ""
    reach = FENCE * max(quartiles["q3"] - quartiles["q1"], LEAST_SPREAD[name])
    return "low" if value < quartiles["q1"] - reach else "high" if value > quartiles["q3"] + reach else ""


def _holes(heads: list[dict[str, Any]], gaps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Stretches without a plant that no reported gap explains."""
    positions_m = sorted(head["position_m"] for head in heads if head["position_m"] is not None)
    if len(positions_m) < ENOUGH_PLANTS:
        return []
    spacing_m = float(np.median(np.diff(positions_m)))
    reported = [sorted(ends) for gap in gaps if None not in (ends := (gap["from_m"], gap["to_m"]))]
    return [
        {"reason": "empty", "from_m": start_m + spacing_m / 2, "to_m": end_m - spacing_m / 2}
        for start_m, end_m in pairwise(positions_m)
        if end_m - start_m > HOLE_SPACINGS * spacing_m > 0
        and not any(low_m < end_m and start_m < high_m for low_m, high_m in reported)
    ]
