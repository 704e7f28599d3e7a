"""The stretch of the row mosaic that is being worked on, and how a frame is laid on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Panels(NamedTuple):
    """The paper's three pictures of a frame or of a stretch of the mosaic."""

    bgr: NDArray[np.uint8]  # [h, w, 3]
    depth: NDArray[np.uint8]  # generated; a frame's is [ceil(h/2), ceil(w/2)], the mosaic's [h, w]
    mask: NDArray[np.uint8]  # [h, w], 0 or 255


@dataclass(frozen=True)
class Placement:
    """Where a frame goes, and the seam at which it takes over from what was laid before."""

    x: int  # its top left corner; rows above or below the canvas are left out
    y: int
    seam_x: NDArray[np.int32]  # a column of the frame for each of its rows
    rightwards: bool = True  # the columns from the seam on are laid; else those before it
    feather_px: int = 0  # colour and depth fade in over this many of them; the mask is cut at the seam
    gain: float = 1.0  # of the colour

    def extent(self, frame: Panels, canvas_hw: tuple[int, int]) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the frame's pixels that may be laid."""
        height, width = frame.mask.shape
        check_fit(width, canvas_hw[1])
        if len(self.seam_x) != height:
            raise ValueError(f"The seam has {len(self.seam_x)} rows and the frame {height}")
        left = max(int(self.seam_x.min()), 0) if self.rightwards else 0
        right = width if self.rightwards else min(int(self.seam_x.max()), width)
        return left, max(-self.y, 0), right, min(height, canvas_hw[0] - self.y)


class Canvas(Protocol):
    """A ring of columns, black at first, on the back end's device: column x of the mosaic lives at x % width."""

    def lay(self, frame: Panels, place: Placement) -> None:
        """Blends the frame in. One that was just segmented is still on the GPU, and is known there by its mask."""

    def read(self, x: int, columns: int) -> Panels:
        """A copy of these columns."""

    def write(self, x: int, panels: Panels) -> None:
        """Replaces the columns from x on."""


def check_fit(columns: int, width: int) -> None:
    if columns > width:
        raise ValueError(f"{columns} columns do not fit a ring of {width}")


def ring_spans(x: int, columns: int, width: int) -> Iterator[tuple[slice, slice]]:
    """Columns from x on, as one or two pairs: their place in the ring, and their place counted from x."""
    check_fit(columns, width)
    start = x % width
    first = min(columns, width - start)
    yield slice(start, start + first), slice(0, first)
    if first < columns:
        yield slice(0, columns - first), slice(first, columns)
