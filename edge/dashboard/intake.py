"""Puts passes, heads, findings and strips into the store. Whatever comes twice is stored once."""

import base64
import binascii
import json
import re
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any

from edge.dashboard.corrections import moved_to
from edge.dashboard.digests import seal
from edge.dashboard.row_weeks import refresh
from edge.measure.records import PassInfo, iso_week
from edge.publish.messages import HeadMessage, MosaicMessage, PassMessage, SourceKind
from edge.publish.spreadsheet import COLUMNS
from edge.tasks import HEADS, TASKS, task_kind

JPEG_START = b"\xff\xd8\xff"
WEEK = re.compile(r"\d{4}-W(0[1-9]|[1-4]\d|5[0-3])", re.ASCII)
LARGEST = 1e9  # no measurement comes near this, and sums of such numbers stay finite
INSERT_HEAD = (
    f"INSERT INTO heads ({', '.join(COLUMNS)}, mosaic_x, mosaic_y, picture) "
    f"VALUES ({', '.join(f':{name}' for name in COLUMNS)}, :mosaic_x, :mosaic_y, :picture)"
)


def open_pass(db: Connection, robot: str, info: PassInfo, source: SourceKind) -> None:
    _place_pass(db, robot, info, source, True)
    tasks = [(info.pass_id, task, iso_week(info.time)) for task in TASKS if task in info.tasks]
    db.executemany("INSERT OR IGNORE INTO pass_tasks VALUES (?, ?, ?, NULL)", tasks)


def _place_pass(db: Connection, robot: str, info: Any, source: SourceKind, time_trusted: bool) -> None:
    """Makes a pass known from whichever of its messages comes first, and places it by the first that says where."""
    place = (info.pass_id, robot, info.greenhouse, info.row, info.side)
    db.execute(
        "INSERT INTO passes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT (pass_id) DO UPDATE "
        "SET (greenhouse, row, side, time, unix_s) = "
        "(excluded.greenhouse, excluded.row, excluded.side, excluded.time, excluded.unix_s) "
        "WHERE greenhouse || row || side = '' AND json_extract(summary, '$.moved') IS NULL "
        "AND excluded.greenhouse || excluded.row || excluded.side != ''",
        (*place, info.time.isoformat(timespec="seconds"), info.time.timestamp(), source, time_trusted),
    )


def close_pass(db: Connection, robot: str, summary: PassMessage) -> None:
    open_pass(db, robot, summary, summary.source)
    db.execute(
        "UPDATE passes SET summary = ?, time_trusted = ? WHERE pass_id = ? AND summary IS NULL",
        (summary.encode().decode(), summary.time_trusted, summary.pass_id),
    )
    seal(db, summary.pass_id)


def add_heads(db: Connection, robot: str, heads: Iterable[HeadMessage]) -> int:
    """How many were new."""
    changed, added = set(), 0
    for head in heads:
        x, y = head.mosaic_xy or (None, None)
        values: dict[str, Any] = {name: getattr(head, name) for name in COLUMNS} | {"mosaic_x": x, "mosaic_y": y}
        _check_sizes(values)
        if not _known(db, "heads", {"pass_id": head.pass_id, "id": head.id}, head.thumbnail):
            values |= _enter(db, robot, HEADS, head)
            db.execute(INSERT_HEAD, values | {"picture": _add_picture(db, head.thumbnail)})
            changed.add((values["greenhouse"], values["row"], values["iso_week"]))
            added += 1
    for place in changed:
        refresh(db, *place)
    return added


def add_findings(db: Connection, robot: str, task: str, findings: Iterable[Any]) -> int:
    """How many of these messages of a further task were new."""
    added, columns = 0, task_kind(task).columns
    for finding in findings:
        values = {name: getattr(finding, name) for name in columns}
        _check_sizes(values)
        name = {"pass_id": finding.pass_id, "task": task, "id": finding.id}
        if not _known(db, "findings", name, finding.thumbnail):
            record = json.dumps(values | _enter(db, robot, task, finding), separators=(",", ":"))
            entry = (*name.values(), record, _add_picture(db, finding.thumbnail))
            db.execute("INSERT INTO findings VALUES (NULL, ?, ?, ?, ?, ?)", entry)
            added += 1
    return added


def _known(db: Connection, table: str, name: dict[str, str], thumbnail: str | None) -> bool:
    """A record that is known keeps its numbers, and gains its picture if it has none."""
    where = " AND ".join(f"{column} = :{column}" for column in name)
    query = f"SELECT {table}.key, pictures.key FROM {table} LEFT JOIN pictures ON pictures.key = picture WHERE {where}"
    known = db.execute(query, name).fetchone()
    if known and known[1] is None and (picture := _add_picture(db, thumbnail)):
        db.execute(f"UPDATE {table} SET picture = ? WHERE key = ?", (picture, known[0]))
    return known is not None


def _enter(db: Connection, robot: str, task: str, record: Any) -> dict[str, str]:
    """Notes a new record with its pass, and returns the columns that are not stored as they came."""
    week = record.iso_week if WEEK.fullmatch(record.iso_week) else iso_week(record.time)
    _place_pass(db, robot, record, record.source, record.time_trusted)
    db.execute("INSERT OR REPLACE INTO pass_tasks VALUES (?, ?, ?, NULL)", (record.pass_id, task, week))
    return {"time": record.time.isoformat(timespec="seconds"), "iso_week": week} | moved_to(db, record.pass_id)


def add_strip(db: Connection, strip: MosaicMessage) -> None:
    _check_sizes(dict(strip))
    picture = _add_picture(db, strip.jpeg)
    if picture is None or strip.width_px <= 0 or strip.height_px <= 0:
        raise ValueError("the strip has no JPEG picture")
    place = (strip.pass_id, strip.x_px)
    db.execute("DELETE FROM pictures WHERE key = (SELECT picture FROM strips WHERE pass_id = ? AND x_px = ?)", place)
    db.execute(
        "INSERT OR REPLACE INTO strips VALUES (?, ?, ?, ?, ?, ?, ?)",
        (*place, strip.width_px, strip.height_px, strip.left_m, strip.right_m, picture),
    )


def _check_sizes(values: dict[str, object]) -> None:
    for name, value in values.items():
        if isinstance(value, int | float) and abs(value) > LARGEST:
            raise ValueError(f"{name} is too large")


def _add_picture(db: Connection, text: str | None) -> int | None:
    """A broken picture is left out, since the numbers beside it are still worth keeping."""
    try:
        jpeg = base64.b64decode((text or "").encode())
    except binascii.Error:
        return None
    if not jpeg.startswith(JPEG_START):
        return None
    return db.execute("INSERT INTO pictures VALUES (NULL, ?)", (jpeg,)).lastrowid
