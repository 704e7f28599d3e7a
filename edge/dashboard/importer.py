"""Takes in the folder that `trusscan scan` wrote, from this disk or from the page."""

import base64
import io
import sqlite3
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image
from pydantic import BaseModel, Field, ValidationError, create_model

from edge.dashboard import intake
from edge.dashboard.digests import seal
from edge.dashboard.store import Store
from edge.errors import TrusscanError
from edge.measure.records import HeadRecord, PassSummary, Record
from edge.publish.messages import MAX_MESSAGE_BYTES, HeadMessage, MosaicMessage, PassMessage, finding_type
from edge.publish.reasons import reason
from edge.publish.task_files import FORMAT
from edge.tasks import HEADS, extra_tasks, task_kind

LARGEST_TABLE_BYTES = 32_000_000  # some 60,000 records
LARGEST_CHUNK_PX = 8_000_000  # one of a 720p mosaic has under half a million
SHRINK, JPEG_QUALITY = 2, 80  # as a robot's strips are

Read = Callable[[str, int], bytes | None]  # at most so many bytes of a file, by its path in the folder; None without it
Document = TypeVar("Document", bound=BaseModel)


class _Head(HeadRecord):
    picture: str = ""
    mosaic_xy: tuple[float, float] | None = None


class _Stretch(Record):
    file: str
    x_px: int
    y_px: int
    width_px: int
    left_m: float | None = None
    right_m: float | None = None


class _Mosaic(_Stretch):
    scale: float = Field(gt=0)
    frame_height_px: int
    chunks: list[_Stretch]

    def in_strips(self, preview_xy: tuple[float, float]) -> tuple[float, float]:
        return self.x_px + preview_xy[0] / self.scale, self.y_px + preview_xy[1] / self.scale


class _Format(BaseModel):
    format: int


class _Scan(BaseModel):
    summary: PassSummary = Field(alias="pass")
    heads: list[_Head]
    mosaic: _Mosaic | None = None


@dataclass(frozen=True)
class Imported:
    pass_id: str
    records: dict[str, int]  # by task
    new: int  # of them all
    has_mosaic: bool


def import_folder(store: Store, folder: Path) -> Imported:
    root = folder.resolve()

    def read(name: str, most_bytes: int) -> bytes | None:
        path = (root / name).resolve()
        if not (path.is_relative_to(root) and path.is_file()):
            return None
        with path.open("rb") as file:
            return file.read(min(most_bytes, path.stat().st_size))

    try:
        return import_scan(store, read, str(folder))
    except sqlite3.Error as error:
        raise TrusscanError(f"Cannot write to {store.path}: {error}.") from error


def import_scan(store: Store, read: Read, name: str) -> Imported:
    """All of the pass or none of it. What the store has already is kept, so a pass can be imported again."""
    file = f"{HEADS}.json"
    try:
        scan = _document(read, file, _Scan, name)
        summary, mosaic = _summary(scan, read), scan.mosaic
        counts: dict[str, int] = {HEADS: len(scan.heads)}
        with store.writing() as db:
            intake.close_pass(db, "", summary)
            new = intake.add_heads(db, "", (_head(head, mosaic, read) for head in _checked(scan.heads, summary)))
            for task in extra_tasks(summary.tasks):
                file, kind = f"{task}.json", finding_type(task)
                entry = create_model("Entry", __base__=task_kind(task).record, picture=(str, ""))
                table = create_model("Table", records=(list[entry], ...))  # type: ignore[valid-type]
                records = _checked(_document(read, file, table, name).records, summary)  # type: ignore[attr-defined]
                found = (kind(**dict(record), thumbnail=_picture(read, record.picture)) for record in records)
                new += intake.add_findings(db, "", task, found)
                counts[task] = len(records)
            seal(db, summary.pass_id)
            has_mosaic = False
            for strip in _strips(summary.pass_id, mosaic, read) if mosaic else ():
                intake.add_strip(db, strip)
                has_mosaic = True
    except (ValueError, OverflowError) as error:
        raise TrusscanError(f"Cannot import {file} in {name}: {reason(error)}") from None
    return Imported(summary.pass_id, {task: counts[task] for task in counts if task in summary.tasks}, new, has_mosaic)


def _document(read: Read, file: str, kind: type[Document], folder: str) -> Document:
    if (text := read(file, LARGEST_TABLE_BYTES + 1)) is None:
        raise TrusscanError(f"There is no {file} in {folder}. Choose the folder that `trusscan scan` wrote.")
    if len(text) > LARGEST_TABLE_BYTES:
        raise ValueError(f"it is larger than {LARGEST_TABLE_BYTES // 1_000_000} MB")
    text = text.removeprefix(BOM_UTF8)
    if (found := _Format.model_validate_json(text).format) > FORMAT:
        raise ValueError(f"its format {found} needs a newer trusscan")
    return kind.model_validate_json(text)


def _checked(records: list[Any], summary: PassSummary) -> list[Any]:
    if stray := next((record for record in records if record.pass_id != summary.pass_id), None):
        raise ValueError(f"the record {stray.id} is of another pass")
    if len({record.id for record in records}) < len(records):
        raise ValueError("two records have the same id")
    return records


def _head(head: _Head, mosaic: _Mosaic | None, read: Read) -> HeadMessage:
    tip_xy = mosaic.in_strips(head.mosaic_xy) if mosaic and head.mosaic_xy else None
    return HeadMessage(**dict(head) | {"mosaic_xy": tip_xy}, thumbnail=_picture(read, head.picture))


def _picture(read: Read, name: str) -> str | None:
    """An oversized one is left out, as a broken one is."""
    jpeg = read(name, MAX_MESSAGE_BYTES + 1)
    return _text(jpeg) if jpeg and len(jpeg) <= MAX_MESSAGE_BYTES else None


def _summary(scan: _Scan, read: Read) -> PassMessage:
    """The service's folders also say where the pictures came from, which may be the simulator."""
    try:
        sent = PassMessage.model_validate_json(read("pass.json", MAX_MESSAGE_BYTES) or b"")
    except ValidationError:
        return PassMessage(**dict(scan.summary), source="recording")
    return sent.model_copy(update=dict(scan.summary))


def _strips(pass_id: str, mosaic: _Mosaic, read: Read) -> Iterator[MosaicMessage]:
    """What the robot would have sent. It deletes chunks when space is short, so some may be missing."""
    for chunk in mosaic.chunks:
        left, right = max(0, mosaic.x_px - chunk.x_px), min(chunk.width_px, mosaic.x_px + mosaic.width_px - chunk.x_px)
        jpeg, shown = io.BytesIO(), (left, -chunk.y_px, right, mosaic.frame_height_px - chunk.y_px)
        try:
            picture = Image.open(io.BytesIO(read(chunk.file, MAX_MESSAGE_BYTES) or b""), formats=["JPEG"])
            if picture.width * picture.height > LARGEST_CHUNK_PX:
                continue
            picture.reduce(SHRINK, shown).save(jpeg, "JPEG", quality=JPEG_QUALITY)
        except (OSError, ValueError, Image.DecompressionBombError):
            continue
        place: dict[str, Any] = {"x_px": chunk.x_px + left, "width_px": right - left}
        place["left_m"] = mosaic.left_m if left else chunk.left_m
        place["right_m"] = mosaic.right_m if right < chunk.width_px else chunk.right_m
        yield MosaicMessage(**place, pass_id=pass_id, height_px=mosaic.frame_height_px, jpeg=_text(jpeg.getvalue()))


def _text(picture: bytes) -> str:
    return base64.b64encode(picture).decode()
