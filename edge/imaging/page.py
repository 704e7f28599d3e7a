"""A page of the row mosaic, and how a strip of a frame is laid on it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Panels:
    """The paper's three pictures of one frame or one page. Nothing was laid where a page is black in all three."""

    bgr: NDArray[np.uint8]  # [h, w, 3]
    depth: NDArray[np.uint8]  # generated; a frame's is [ceil(h/2), ceil(w/2)], a page's [h, w]
    mask: NDArray[np.uint8]  # [h, w], 0 or 255


@dataclass(frozen=True)
class Strip:
    """Where a frame lies on a page and which columns it fills, in page pixels. What falls off either is left out."""

    frame_xy: tuple[int, int]  # the frame's top left corner
    left: int
    right: int  # one past the last column
    fade_left_px: int = 0  # over this many columns at each side, the strip fades into what was laid before
    fade_right_px: int = 0

    def weights(self, left: int, right: int) -> NDArray[np.float32]:
        """The strip's share of each of these columns, where the page is not blank."""
        x = np.arange(left, right, dtype=np.float32)
        rising, falling = (x - self.left + 1) / (self.fade_left_px + 1), (self.right - x) / (self.fade_right_px + 1)
        return np.minimum(np.minimum(rising, falling), 1).astype(np.float32)

    def clipped(self, frame: Panels, page_wh: tuple[int, int], shrink: int) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the part that lies on both the frame and the page."""
        (x, y), (height, width) = self.frame_xy, frame.mask.shape
        right, bottom = min(self.right, x + width // shrink, page_wh[0]), min(y + height // shrink, page_wh[1])
        return max(self.left, x, 0), max(y, 0), right, bottom


class Page(Protocol):
    """A fixed stretch of the mosaic, which stays on the back end's device until it is read.

    One of its pixels is `shrink` x `shrink` of a frame's: their mean colour, and the first one's depth and mask.
    """

    def lay(self, frame: Panels, strip: Strip) -> None:
        """Blends the strip in. A frame that was segmented a moment ago is still on the GPU, and is not sent again."""

    def read(self, left: int = 0, right: int | None = None) -> Panels:
        """A copy of these columns."""

    def clear(self) -> None:
        """Makes the page blank, to be used again."""
