"""Takes in the folder that `trusscan scan` wrote, from this disk or from the page."""

import base64
import io
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from edge.dashboard import intake
from edge.dashboard.reasons import reason
from edge.dashboard.store import Store
from edge.errors import TrusscanError
from edge.measure.records import HeadRecord, PassSummary, Record
from edge.mosaic.chunks import INDEX, MosaicIndex, chunk_path
from edge.mosaic.mosaic import ruler_at
from edge.publish.messages import HeadMessage, MosaicMessage, PassMessage
from edge.publish.scan_files import CHUNKS, FORMAT

RECORDS = "heads.json"
MOST_CHUNKS = 10_000  # kilometres of row
SHRINK, JPEG_QUALITY = 2, 80  # as a robot's strips are

Read = Callable[[str], bytes | None]  # a file of the folder by its path there, or None


class _Head(HeadRecord):
    picture: str = ""
    mosaic_xy: tuple[float, float] | None = None


class _Preview(Record):
    scale: float = Field(gt=0)


class _Format(BaseModel):
    format: int


class _Scan(BaseModel):
    summary: PassSummary = Field(alias="pass")
    heads: list[_Head]
    mosaic: _Preview | None = None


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
        if (found := _Format.model_validate_json(text).format) > FORMAT:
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
    left_px, strips = _mosaic(pass_id, read) if scan.mosaic else (0, [])
    heads = []
    for head in scan.heads:
        tip_xy = None
        if strips and scan.mosaic and head.mosaic_xy:
            tip_xy = left_px + head.mosaic_xy[0] / scan.mosaic.scale, head.mosaic_xy[1] / scan.mosaic.scale
        heads.append(HeadMessage(**dict(head) | {"mosaic_xy": tip_xy}, thumbnail=_text(read(head.picture) or b"")))
    with store.writing() as db:
        intake.close_pass(db, "", summary)
        new = intake.add_heads(db, "", heads)
        if strips:
            intake.replace_mosaic(db, strips, heads)
    return Imported(pass_id, len(heads), new, bool(strips))


def _summary(scan: _Scan, read: Read) -> PassMessage:
    """The service's folders also say where the pictures came from, which may be the simulator."""
    try:
        return PassMessage.model_validate_json(read("pass.json") or b"").model_copy(update=dict(scan.summary))
    except ValidationError:
        return PassMessage(**dict(scan.summary), source="recording")


def _mosaic(pass_id: str, read: Read) -> tuple[int, list[MosaicMessage]]:
    """Its left column, and a strip for each chunk that can be read. A robot deletes chunks when space is short."""
    try:
        index = MosaicIndex.model_validate_json(read(f"{CHUNKS}/{INDEX}") or b"")
    except ValidationError:
        return 0, []
    strips = []
    for number in index.chunks[:MOST_CHUNKS] if index.chunk_px > 0 else ():
        start = number * index.chunk_px
        left, right = max(start, index.left), min(start + index.chunk_px, index.right)
        jpeg = io.BytesIO()
        try:
            chunk = Image.open(
                io.BytesIO(read(chunk_path(Path(CHUNKS), number, 0).as_posix()) or b""), formats=["JPEG"]
            )
            shown = chunk.reduce(SHRINK, (left - start, index.top, right - start, index.bottom))
            shown.save(jpeg, "JPEG", quality=JPEG_QUALITY)
        except (OSError, ValueError, Image.DecompressionBombError):
            continue
        left_m, right_m = ruler_at(index.ruler, [left, right]) if len(index.ruler) > 1 else (None, None)
        size = {"x_px": left, "width_px": right - left, "height_px": index.bottom - index.top}
        strips.append(
            MosaicMessage(pass_id=pass_id, left_m=left_m, right_m=right_m, jpeg=_text(jpeg.getvalue()), **size)
        )
    return index.left, strips


def _text(picture: bytes) -> str:
    return base64.b64encode(picture).decode()
