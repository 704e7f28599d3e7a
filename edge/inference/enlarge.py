"""The generator knows plants at the size that a 1280x720 camera gives them, so it is shown other frames resized."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.inference.contract import DEPTH_STRIDE
from edge.inference.tiles import steps

KNOWN_SIDES_PX = 720, 1280
MAX_ENLARGEMENT = 1.5  # takes in a camera's 480 rows; a still smaller picture is more likely a crop
MAX_OVERSIZE = 1.6  # 1920x1080 is left as it is; at three times the size, it finds extra heads and too thin stems


def shrunk_wh(hw: tuple[int, ...]) -> tuple[int, int] | None:
    """The size to which a large frame is shrunk, or None. Both sides must be large, so a panorama stays as it is."""
    height, width = hw[:2]
    oversize = min(min(height, width) / KNOWN_SIDES_PX[0], max(height, width) / KNOWN_SIDES_PX[1])
    return (round(width / oversize), round(height / oversize)) if oversize > MAX_OVERSIZE else None


def at_known_size(bgr: NDArray[np.uint8]) -> NDArray[Any]:
    """The very same array, if its size suits the generator."""
    if size_wh := shrunk_wh(bgr.shape):
        return cv2.resize(bgr, size_wh, interpolation=cv2.INTER_AREA)
    height, width = bgr.shape[:2]
    scale = min(KNOWN_SIDES_PX[0] / height, MAX_ENLARGEMENT)
    if scale <= 1:
        return bgr
    return cv2.resize(bgr, (round(width * scale), round(height * scale)), interpolation=cv2.INTER_CUBIC)


def depth_for(depth: NDArray[np.uint8], frame_hw: tuple[int, ...]) -> NDArray[Any]:
    """Generated depth at the size that goes with the frame itself."""
    rows, columns = (steps(side, DEPTH_STRIDE) for side in frame_hw[:2])
    return depth if depth.shape == (rows, columns) else cv2.resize(depth, (columns, rows))
