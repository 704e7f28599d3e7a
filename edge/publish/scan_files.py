"""Writes the folder of a pass: the records, the plants' pictures, the three mosaics and the report."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from edge.errors import UsageError
from edge.measure.records import HeadRecord, PassSummary, along_the_row
from edge.mosaic.chunks import chunk_path
from edge.mosaic.mosaic import ruler_at
from edge.mosaic.preview import Preview
from edge.publish.report import Entry, write_report
from edge.publish.spreadsheet import records_csv
from edge.publish.task_files import FORMAT, PICTURES, picture_name, table_names, task_tables, with_pictures
from edge.scan.results import Found, Plant
from edge.tasks import HEADS, extra_tasks, needs_generator

if TYPE_CHECKING:
    from edge.tasks.records import TaskRecord

MOSAICS = ("mosaic.jpg", "mosaic_depth.jpg", "mosaic_mask.png")  # in the order of Panels
CHUNKS = "mosaic"
FILES = ("heads.csv", "heads.json", "report.html", *MOSAICS)
OWN_PATTERNS = (*FILES, f"{PICTURES}/[0-9]*.jpg", f"{CHUNKS}/[+-][0-9]*", f"{CHUNKS}/index.json")


def earlier_results(out: Path, tasks: Sequence[str] = ()) -> list[Path]:
    """The files in `out` that a scan with these tasks would write, or that one has written.

    A cover.csv that no scan wrote is the user's own, and stays.
    """
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file; --out names a folder")
    with suppress(OSError, ValueError, LookupError, TypeError):
        tasks = [*tasks, *json.loads((out / "heads.json").read_bytes())["pass"]["tasks"]]
    further = {name for task in extra_tasks(tasks) for name in (*table_names(task), picture_name(task, "[0-9]*"))}
    return [path for pattern in (*OWN_PATTERNS, *sorted(further)) for path in out.glob(pattern)]


class ScanWriter:
    """Saves each picture as its plant comes, so that a long row holds none in memory."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._plants: list[tuple[HeadRecord, str, tuple[float, float]]] = []
        self._found: dict[str, list[TaskRecord]] = defaultdict(list)
        (out / PICTURES).mkdir(parents=True, exist_ok=True)

    def add(self, plants: Iterable[Plant], found: Iterable[Found] = ()) -> None:
        for plant in plants:
            picture = f"{PICTURES}/{len(self._plants) + 1}.jpg"
            (self._out / picture).write_bytes(plant.picture_jpeg)
            self._plants.append((plant.record, picture, plant.mosaic_xy))
        for one in found:
            self._found[one.task].append(one.record)
            if one.picture_jpeg:
                (self._out / picture_name(one.task, len(self._found[one.task]))).write_bytes(one.picture_jpeg)

    def finish(self, summary: PassSummary, mosaic_dir: Path | None) -> list[HeadRecord]:
        """Writes the rest, the records first, and returns those in the order of the row."""
        preview = Preview.open(mosaic_dir) if mosaic_dir else None
        self._plants.sort(key=lambda plant: along_the_row(plant[0]))
        entries = [
            Entry(record, picture, preview.place(xy) if preview else None) for record, picture, xy in self._plants
        ]
        if HEADS in summary.tasks:
            (self._out / "heads.csv").write_bytes(records_csv(entry.record for entry in entries))
        found = {task: with_pictures(self._out, task, self._found[task]) for task in extra_tasks(summary.tasks)}
        for task, pictured in found.items():
            for name, content in task_tables(task, pictured).items():
                (self._out / name).write_bytes(content)
        (self._out / "heads.json").write_bytes(heads_json(summary, entries, preview))
        mosaics = MOSAICS if needs_generator(summary.tasks) else MOSAICS[:1]
        if preview:
            for number, name in enumerate(mosaics):
                quality = [cv2.IMWRITE_JPEG_QUALITY, 88] if name.endswith(".jpg") else []
                (self._out / name).write_bytes(cv2.imencode(name[-4:], preview.panel(number), quality)[1].data)
        write_report(self._out, summary, entries, found, preview, mosaics)
        return [entry.record for entry in entries]


def heads_json(summary: PassSummary, entries: Iterable[Entry], preview: Preview | None = None) -> bytes:
    """The pass's own document, which it has whatever its tasks."""
    heads = [e.record.model_dump(mode="json") | {"picture": e.picture, "mosaic_xy": e.mosaic_xy} for e in entries]
    document = {"format": FORMAT, "pass": summary.model_dump(mode="json"), "heads": heads}
    return json.dumps(document | {"mosaic": preview and _describe(preview)}, indent=1).encode()


def _describe(preview: Preview) -> dict[str, object]:
    """Where mosaic.jpg and the colour chunks lie, in full-size pixels and in metres."""
    index = preview.index

    def stretch(file: str, left: int, right: int, top: int) -> dict[str, object]:
        left_m, right_m = ruler_at(index.ruler, [left, right]) or (None, None)
        place = {"x_px": left, "y_px": top - index.first_row, "width_px": right - left}
        return {"file": file, **place, "left_m": left_m, "right_m": right_m}

    saved = [(n * index.chunk_px, chunk_path(preview.folder, n, 0)) for n in index.chunks]
    chunks = [stretch(f"{CHUNKS}/{path.name}", x, x + index.chunk_px, 0) for x, path in saved if path.exists()]
    size = {"height_px": index.bottom - index.top, "frame_height_px": index.frame_height_px, "scale": preview.scale}
    return stretch(MOSAICS[0], index.left, index.right, index.top) | size | {"chunks": chunks}
