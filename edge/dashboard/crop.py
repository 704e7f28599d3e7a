"""What the Crop view shows: the weeks of a greenhouse, its rows, its map and the grower's target."""

import json
from collections import defaultdict
from sqlite3 import Connection
from typing import Any

import numpy as np
from natsort import natsorted
from pydantic import BaseModel, ConfigDict, Field, model_validator

from edge.dashboard.row_weeks import MEASURES, Plants, summary, unpack
from edge.measure.records import EARLIEST_TRUSTED_YEAR

SHOWN_WEEKS = 52
MAP_COLUMNS = 60  # at most; a cell is then large enough for a finger
CELL_STEPS_M = (0.5, 1, 2, 2.5)  # and their tenfolds; a smaller cell would often fall between two plants
MOST_DOTS = 1500  # more plants than this only fill the balance chart in
FIRST_WEEK = f"{EARLIEST_TRUSTED_YEAR}-W01"


class Target(BaseModel):
    """The box in which the grower wants the crop: the least and the most of each measure."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    stem_diameter_mm: tuple[float, float] = Field((9, 11))
    flowering_height_mm: tuple[float, float] = Field((100, 150))

    @model_validator(mode="after")
    def _ordered(self) -> "Target":
        if not all(0 <= low < high <= 1000 for _, (low, high) in self):
            raise ValueError("each range must run from a lower to a higher number, between 0 and 1000 mm")
        return self


def target_of(db: Connection, greenhouse: str) -> dict[str, Any]:
    found = db.execute("SELECT box FROM targets WHERE greenhouse = ?", (greenhouse,)).fetchone()
    return (Target.model_validate_json(found[0]) if found else Target()).model_dump()


def set_target(db: Connection, greenhouse: str, target: Target) -> None:
    db.execute("INSERT OR REPLACE INTO targets VALUES (?, ?)", (greenhouse, target.model_dump_json()))


def crop_view(db: Connection, greenhouse: str, row: str | None, week: str | None) -> dict[str, Any]:
    """The chosen week (the latest if none) and those before it, of one row or of all."""
    found = db.execute("SELECT * FROM row_weeks WHERE greenhouse = ?", (greenhouse,)).fetchall()
    dated = [entry for entry in found if entry["iso_week"] >= FIRST_WEEK]
    weeks = sorted({entry["iso_week"] for entry in dated})
    chosen = week if week and week in weeks else max(weeks, default="")
    shown = [name for name in weeks if name <= chosen][-SHOWN_WEEKS:]
    blobs: dict[str, list[bytes]] = {name: [] for name in shown}
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for entry in dated:
        if entry["iso_week"] in blobs:
            rows[entry["row"]][entry["iso_week"]] = json.loads(entry["summary"])
            if row in (None, entry["row"]):
                blobs[entry["iso_week"]].append(entry["plants"])
    target, plants = target_of(db, greenhouse), unpack(blobs.get(chosen, []))
    return {
        "greenhouse": greenhouse,
        "row": row,
        "week": chosen,
        "weeks": weeks,
        "target": target,
        "trail": [{"week": name} | summary(unpack(parts)) for name, parts in blobs.items() if parts],
        "rows": [{"row": name, "weeks": rows[name]} for name in natsorted(rows)],
        "map": _map(db, unpack(entry["plants"] for entry in dated if entry["iso_week"] == chosen)),
        "undated": len(unpack(entry["plants"] for entry in found if entry["iso_week"] < FIRST_WEEK)),
    } | _balance(plants, target)


def _balance(plants: Plants, target: dict[str, Any]) -> dict[str, Any]:
    pairs = np.column_stack([plants[name] for name in MEASURES])
    pairs = pairs[~np.isnan(pairs).any(axis=1)]
    low, high = np.transpose([target[name] for name in MEASURES])
    inside = ((pairs >= low) & (pairs <= high)).all(axis=1)
    dots = pairs[:: -(-len(pairs) // MOST_DOTS) or 1]
    return {"measured": len(pairs), "on_target": int(inside.sum()), "dots": dots.round(2).tolist()}


def _map(db: Connection, plants: Plants) -> dict[str, Any] | None:
    """One lane for each side of a row; a cell is [column, pass_id, plants, median of each measure]."""
    plants = plants[~np.isnan(plants["position_m"])]
    if not plants.size:
        return None
    cell_m = _cell_size(float(np.ptp(plants["position_m"])))
    columns = np.floor(plants["position_m"] / cell_m).astype(int)
    first = int(columns.min())
    keys, pass_index = np.unique(plants["pass_key"], return_inverse=True)
    query = "SELECT pass_id, row, side FROM passes WHERE key = ?"
    passes = [db.execute(query, (key,)).fetchone() for key in keys.tolist()]
    places = natsorted({(entry["row"], entry["side"]) for entry in passes})
    lane_of_pass = np.array([places.index((entry["row"], entry["side"])) for entry in passes])
    width = int(columns.max()) - first + 1
    codes, one, cell, counts = np.unique(
        lane_of_pass[pass_index] * width + columns - first, return_index=True, return_inverse=True, return_counts=True
    )
    medians = [_medians(plants[name], cell, counts) for name in MEASURES]
    lanes: list[dict[str, Any]] = [{"row": row, "side": side, "cells": []} for row, side in places]
    for code, source, *values in zip(codes.tolist(), pass_index[one].tolist(), counts.tolist(), *medians, strict=True):
        lanes[code // width]["cells"].append([code % width, passes[source]["pass_id"], *values])
    return {"from_m": first * cell_m, "cell_m": cell_m, "columns": width, "lanes": lanes}


def _cell_size(length_m: float) -> float:
    sizes = (step * 10**power for power in range(10) for step in CELL_STEPS_M)
    return min(size for size in sizes if length_m / size < MAP_COLUMNS - 1)


def _medians(values: np.ndarray, cell: np.ndarray, counts: np.ndarray) -> list[float | None]:
    """Of each cell at once. Sorting puts a cell's unmeasured plants last."""
    ordered = values[np.lexsort((values, cell))]
    starts, measured = np.cumsum(counts) - counts, np.bincount(cell, ~np.isnan(values)).astype(int)
    middle = (ordered[starts + np.maximum(measured - 1, 0) // 2] + ordered[starts + measured // 2]) / 2
    return [value if count else None for value, count in zip(middle.round(2).tolist(), measured, strict=True)]
