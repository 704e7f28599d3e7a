"""Joins the chunks into one picture of each panel, shrunk when the row is long, above a ruler in metres."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.mosaic.chunks import INDEX, MosaicIndex, load_chunk
from edge.mosaic.mosaic import ruler_at

MAX_PIXELS = 8_000_000  # 8 m of row at full size; this bounds the memory that any row takes
MAX_WIDTH_PX = 32_000  # what browsers still draw
RULER_PX = 36
LABEL_STEPS_M = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
MIN_LABEL_GAP_PX = 200
MASK = 2


@dataclass(frozen=True)
class Preview:
    """The layout that the three panels share."""

    folder: Path
    index: MosaicIndex
    scale: float

    @classmethod
    def open(cls, folder: Path) -> "Preview | None":
        """None when no mosaic was saved."""
        try:
            index = MosaicIndex.model_validate_json((folder / INDEX).read_bytes())
        except (OSError, ValueError):
            return None
        width, height = index.right - index.left, index.bottom - index.top
        return cls(folder, index, min(1, math.sqrt(MAX_PIXELS / (width * height)), MAX_WIDTH_PX / width))

    @property
    def size_wh(self) -> tuple[int, int]:
        """With the ruler."""
        return max(1, self._column(self.index.right)), self._height + RULER_PX * self.has_ruler

    @property
    def has_ruler(self) -> bool:
        return len(self.index.ruler) > 1

    @property
    def _height(self) -> int:
        return max(1, round((self.index.bottom - self.index.top) * self.scale))

    def _column(self, x: float) -> int:
        return round((x - self.index.left) * self.scale)

    def place(self, mosaic_xy: tuple[float, float]) -> tuple[int, int]:
        """A point of the full-size strips, in the preview."""
        return self._column(mosaic_xy[0]), round((mosaic_xy[1] + self.index.first_row - self.index.top) * self.scale)

    def columns_at(self, metres: list[float]) -> list[int]:
        """The preview's columns at these positions along the row."""
        inverse = sorted((at, x) for x, at in self.index.ruler)
        return [self._column(x) for x in ruler_at(inverse, metres)]

    def panel(self, number: int) -> NDArray[np.uint8]:
        """One of Panels, by its place. The mask's ruler is left blank, so that it stays a mask."""
        index, (width, height) = self.index, self.size_wh
        picture = np.zeros((height, width, 3) if number == 0 else (height, width), np.uint8)
        for chunk in index.chunks:
            start = chunk * index.chunk_px
            left, right = max(start, index.left), min(start + index.chunk_px, index.right)
            pixels = load_chunk(self.folder, chunk, number)
            columns = self._column(right) - self._column(left)
            if pixels is not None and columns > 0:
                part = pixels[index.top : index.bottom, left - start : right - start]
                how = cv2.INTER_NEAREST if number == MASK else cv2.INTER_AREA
                picture[: self._height, self._column(left) : self._column(right)] = cv2.resize(
                    part, (columns, self._height), interpolation=how
                )
        if self.has_ruler and number != MASK:
            self._draw_ruler(picture[self._height :])
        return picture

    def _draw_ruler(self, band: NDArray[np.uint8]) -> None:
        band[:] = 255
        low, high = sorted(ruler_at(self.index.ruler, [self.index.left, self.index.right]))
        least_m = MIN_LABEL_GAP_PX * (high - low) / band.shape[1]
        step_m = next((step for step in LABEL_STEPS_M if step >= least_m), least_m) / 5
        ticks = range(math.ceil(low / step_m), math.floor(high / step_m) + 1)
        for tick, x in zip(ticks, self.columns_at([tick * step_m for tick in ticks]), strict=False):
            cv2.line(band, (x, 0), (x, 5 if tick % 5 else 10), (0, 0, 0), 2)
            if tick % 5 == 0:
                text = f"{round(tick * step_m, 1):g} m"
                (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.8, 2)
                cv2.putText(band, text, (x - width // 2, 33), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2, cv2.LINE_AA)
