"""Takes in the folder that `trusscan scan` wrote, from this disk or from the page."""

import base64
import io
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from edge.dashboard import intake
from edge.dashboard.reasons import reason
from edge.dashboard.store import Store
from edge.errors import TrusscanError
from edge.measure.records import HeadRecord, PassSummary, Record
from edge.publish.messages import HeadMessage, MosaicMessage, PassMessage

RECORDS, NEWEST_FORMAT = "heads.json", 1
SHRINK, JPEG_QUALITY = 2, 80  # as a robot's strips are

Read = Callable[[str], bytes | None]  # a file of the folder by its path there, or None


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
    heads: int
    new: int
    has_mosaic: bool


def import_folder(store: Store, folder: Path) -> Imported:
    def read(name: str) -> bytes | None:
        path = (folder / name).resolve()
        return path.read_bytes() if path.is_relative_to(folder.resolve()) and path.is_file() else None

    try:
        return import_scan(store, read, str(folder))
    except sqlite3.Error as error:
        raise TrusscanError(f"Cannot write to {store.path}: {error}.") from error


def import_scan(store: Store, read: Read, name: str) -> Imported:
    """All of the pass or none of it. What the store has already is kept, so a pass can be imported again."""
    if (text := read(RECORDS)) is None:
        raise TrusscanError(f"There is no {RECORDS} in {name}. Choose the folder that `trusscan scan` wrote.")
    try:
        text = text.decode("utf-8-sig").encode()
        if (found := _Format.model_validate_json(text).format) > NEWEST_FORMAT:
            raise ValueError(f"its format {found} needs a newer trusscan")
        return _store(store, _Scan.model_validate_json(text), read)
    except (ValueError, OverflowError) as error:
        raise TrusscanError(f"Cannot import {RECORDS} in {name}: {reason(error)}") from None


def _store(store: Store, scan: _Scan, read: Read) -> Imported:
    pass_id = scan.summary.pass_id
    if stray := next((head for head in scan.heads if head.pass_id != pass_id), None):
        raise ValueError(f"the head {stray.id} is of another pass")
    if len({head.id for head in scan.heads}) < len(scan.heads):
        raise ValueError("two heads have the same id")
    summary = _summary(scan, read)
    strips = list(_strips(pass_id, scan.mosaic, read)) if scan.mosaic else []
    heads = []
    for head in scan.heads:
        tip_xy = scan.mosaic.in_strips(head.mosaic_xy) if scan.mosaic and head.mosaic_xy else None
        heads.append(HeadMessage(**dict(head) | {"mosaic_xy": tip_xy}, thumbnail=_text(read(head.picture) or b"")))
    with store.writing() as db:
        intake.close_pass(db, "", summary)
        new = intake.add_heads(db, "", heads)
        for strip in strips:
            intake.add_strip(db, strip)
    return Imported(pass_id, len(heads), new, bool(strips))


def _summary(scan: _Scan, read: Read) -> PassMessage:
    """The service's folders also say where the pictures came from, which may be the simulator."""
    try:
        return PassMessage.model_validate_json(read("pass.json") or b"").model_copy(update=dict(scan.summary))
    except ValidationError:
        return PassMessage(**dict(scan.summary), source="recording")


def _strips(pass_id: str, mosaic: _Mosaic, read: Read) -> Iterator[MosaicMessage]:
    """What the robot would have sent. It deletes chunks when space is short, so some may be missing."""
    for chunk in mosaic.chunks:
        jpeg, shown = io.BytesIO(), (0, -chunk.y_px, chunk.width_px, mosaic.frame_height_px - chunk.y_px)
        try:
            picture = Image.open(io.BytesIO(read(chunk.file) or b""), formats=["JPEG"])
            picture.reduce(SHRINK, shown).save(jpeg, "JPEG", quality=JPEG_QUALITY)
        except (OSError, ValueError, Image.DecompressionBombError):
            continue
        yield MosaicMessage(
            **dict(chunk), pass_id=pass_id, height_px=mosaic.frame_height_px, jpeg=_text(jpeg.getvalue())
        )


def _text(picture: bytes) -> str:
    return base64.b64encode(picture).decode()
