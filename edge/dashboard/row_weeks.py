"""The plants that count for one row in one week, kept ready so that no view reads a season's heads."""

import json
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

MEASURES = ("stem_diameter_mm", "flowering_height_mm")
PLANT = np.dtype([("pass_key", "<i8"), ("position_m", "<f8"), *((name, "<f8") for name in MEASURES)])
SAME_PLACE_M = 0.25  # half of the widest usual spacing, so a stretch that is scanned again is replaced whole

Plants = NDArray[np.void]


def refresh(db: Connection, greenhouse: str, row: str, week: str) -> None:
    """A stretch that was scanned twice in the week counts once, by its later pass."""
    found = db.execute(
        f"SELECT heads.side, passes.key, position_m, {', '.join(MEASURES)} FROM heads JOIN passes USING (pass_id) "
        "WHERE iso_week = ? AND heads.greenhouse = ? AND heads.row = ? ORDER BY unix_s DESC, passes.key DESC",
        (week, greenhouse, row),
    )
    passes: dict[tuple[str, int], list[tuple[Any, ...]]] = {}
    for side, key, *values in found:
        passes.setdefault((side, key), []).append((key, *values))
    counted: dict[str, Plants] = {}
    for (side, _), rows in passes.items():
        older, newer = np.array(rows, PLANT), counted.get(side, np.empty(0, PLANT))
        if row:  # passes with no row name may be of any row
            older = older[~_near(older["position_m"], newer["position_m"])]
        counted[side] = np.concatenate([newer, older])
    if not counted:
        db.execute("DELETE FROM row_weeks WHERE greenhouse = ? AND row = ? AND iso_week = ?", (greenhouse, row, week))
        return
    plants = np.concatenate(list(counted.values()))
    db.execute(
        "INSERT OR REPLACE INTO row_weeks VALUES (?, ?, ?, ?, ?)",
        (greenhouse, row, week, json.dumps(summary(plants)), plants.tobytes()),
    )


def unpack(blobs: Iterable[bytes]) -> Plants:
    return np.frombuffer(b"".join(blobs), PLANT)


def summary(plants: Plants) -> dict[str, Any]:
    return {"plants": len(plants)} | {name: spread(plants[name]) for name in MEASURES}


def spread(values: NDArray[np.float64]) -> dict[str, float] | None:
    """The median and quartiles of the values that were measured."""
    measured = values[~np.isnan(values)]
    if not measured.size:
        return None
    q1, median, q3 = np.percentile(measured, [25, 50, 75]).round(3).tolist()
    return {"count": measured.size, "q1": q1, "median": median, "q3": q3}


def _near(positions_m: NDArray[np.float64], others_m: NDArray[np.float64]) -> NDArray[np.bool_]:
    others_m = np.sort(others_m[~np.isnan(others_m)])
    first = np.searchsorted(others_m, positions_m - SAME_PLACE_M)
    return first < np.searchsorted(others_m, positions_m + SAME_PLACE_M, "right")
