"""The mosaic on disk: full-size chunks of each panel, and an index."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from edge.imaging.canvas import Panels

CHUNK_PX = 512
INDEX = "index.json"
SUFFIXES = (".jpg", ".depth.jpg", ".mask.png")  # in the order of Panels
ENCODINGS = {".jpg": [cv2.IMWRITE_JPEG_QUALITY, 90], ".png": [cv2.IMWRITE_PNG_BILEVEL, 1]}  # a bit a pixel is quicker


class MosaicIndex(BaseModel):
    """Chunk n holds columns n * chunk_px onwards. Columns count from the first frame's left edge."""

    format: int = 1
    chunk_px: int = CHUNK_PX
    left: int
    top: int  # the rows worth showing
    right: int
    bottom: int
    first_row: int  # where the first frame's top lies
    frame_height_px: int
    ruler: list[tuple[int, float]]  # columns in rising order, each with its position along the row in metres

    @property
    def chunks(self) -> range:
        return range(self.left // self.chunk_px, (self.right - 1) // self.chunk_px + 1)


def chunk_path(folder: Path, number: int, panel: int) -> Path:
    return folder / f"{number:+05}{SUFFIXES[panel]}"


def save_chunk(folder: Path, number: int, panels: Panels) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for panel, pixels in enumerate(panels):
        path = chunk_path(folder, number, panel)
        path.write_bytes(cv2.imencode(path.suffix, pixels, ENCODINGS[path.suffix])[1].data)


def load_chunk(folder: Path | None, number: int, panel: int) -> NDArray[np.uint8] | None:
    """None for a chunk that was never written, or was deleted to make room."""
    path = chunk_path(folder, number, panel) if folder else None
    if path is None or not path.is_file() or not path.stat().st_size:
        return None
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)  # type: ignore[return-value]
